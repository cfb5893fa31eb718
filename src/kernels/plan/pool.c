// Each thread gets a run of neighbouring tasks, so that it finds the last step's rows in its own cache. It takes them
// from the front and then steals from the back of the others' runs, so a slow or sleeping thread holds nobody up.
#include "plan/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include "plan/float_mode.h"

static const double SPIN_SECONDS = 300e-6;  // bridges serial steps and back-to-back calls
enum { SPINS_PER_CHECK = 128, SPINS_PER_YIELD = 4 * SPINS_PER_CHECK, CACHE_LINE = 128 };

// A run of tasks in one word. It says how many threads its step admits, because a worker may arrive a step late.
typedef struct {
    uint32_t begin : 24, threads : 8, end;
} task_run;

typedef struct {
    _Alignas(CACHE_LINE) _Atomic task_run run;
    atomic_uint steps_offered;
    atomic_bool parked;
    _Alignas(CACHE_LINE) pthread_mutex_t mutex;
    pthread_cond_t wake;
} seat;

static struct {
    seat seats[ANN_MAX_THREADS];
    _Alignas(CACHE_LINE) atomic_int unfinished;
    ann_job *job;  // read only while holding a task, which keeps its step current
    void *context;
    _Alignas(CACHE_LINE) atomic_bool taken;
    int workers;
} pool;

static _Thread_local int idle_threads;  // that this thread has taken, and has given no step

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__) || __ARM_ARCH >= 7
    __asm__ volatile("isb");  // unlike yield, this really waits
#endif
}

// Takes a task from `owner`'s run for `thread`, and learns how many threads the step has. Returns -1 if none is left.
static int claim(int owner, int thread, int *threads) {
    _Atomic task_run *shared = &pool.seats[owner].run;
    task_run run = atomic_load(shared), rest;
    do {
        if (run.begin == run.end || thread >= run.threads) return -1;
        rest = run;
        if (owner == thread)
            rest.begin++;
        else
            rest.end--;
    } while (!atomic_compare_exchange_weak(shared, &run, rest));
    *threads = run.threads;
    return (int)(owner == thread ? run.begin : rest.end);
}

static void work(int thread) {
    int threads = 0, done = 0;
    for (int index, last = -2; (index = claim(thread, thread, &threads)) >= 0; last = index, done++) {
        pool.job(pool.context, index, thread, index == last + 1);
    }
    for (int distance = 1; distance < threads; distance++) {
        for (int index; (index = claim((thread + distance) % threads, thread, &threads)) >= 0; done++) {
            pool.job(pool.context, index, thread, false);
        }
    }
    if (done > 0) atomic_fetch_sub(&pool.unfinished, done);
}

static void await_step(seat *own, unsigned seen) {
    double deadline = 0;
    for (int spins = 1; atomic_load(&own->steps_offered) == seen; spins++) {
        relax();
        if (spins % SPINS_PER_CHECK != 0) continue;
        const double now = ann_now();
        if (deadline == 0) deadline = now + SPIN_SECONDS;
        if (now < deadline) {
            if (spins % SPINS_PER_YIELD == 0) sched_yield();  // the caller may need this core
            continue;
        }
        pthread_mutex_lock(&own->mutex);
        for (;;) {
            atomic_store(&own->parked, true);  // each time, since a late offer of a finished step clears it
            if (atomic_load(&own->steps_offered) != seen) break;
            pthread_cond_wait(&own->wake, &own->mutex);
        }
        atomic_store(&own->parked, false);
        pthread_mutex_unlock(&own->mutex);
    }
}

static void *worker(void *argument) {
    seat *own = argument;
    set_float_mode(KERNEL_FLOAT_MODE);
    for (;;) {
        const unsigned seen = atomic_load(&own->steps_offered);
        work((int)(own - pool.seats));
        await_step(own, seen);
    }
    return NULL;
}

static void offer(seat *other) {
    atomic_fetch_add(&other->steps_offered, 1);
    if (atomic_load(&other->parked) && atomic_exchange(&other->parked, false)) {
        pthread_mutex_lock(&other->mutex);
        pthread_cond_signal(&other->wake);
        pthread_mutex_unlock(&other->mutex);
    }
}

static void forget_workers(void) { memset(&pool, 0, sizeof pool); }
static void watch_for_forks(void) { pthread_atfork(NULL, NULL, forget_workers); }

static bool start_worker(seat *own) {
    pthread_mutex_init(&own->mutex, NULL);
    pthread_cond_init(&own->wake, NULL);
    sigset_t all, callers;  // signals belong to Python's threads
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    pthread_t thread;
    const bool started = pthread_create(&thread, NULL, worker, own) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (started) pthread_detach(thread);
    return started;
}

int ann_pool_acquire(int wanted) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (wanted < 2) return 1;
    pthread_once(&once, watch_for_forks);
    if (atomic_exchange(&pool.taken, true)) return 1;
    while (pool.workers + 1 < wanted && start_worker(&pool.seats[pool.workers + 1])) pool.workers++;
    const int threads = (int)ann_min(wanted, pool.workers + 1);
    idle_threads = threads;
    if (threads == 1) ann_pool_release();
    return threads;
}

void ann_pool_release(void) {
    idle_threads = 0;
    atomic_store(&pool.taken, false);
}

void ann_pool_run(ann_job *job, void *context, int tasks, int threads) {
    const int taken = idle_threads;
    idle_threads = 0, threads = (int)ann_min(threads, tasks);
    pool.job = job, pool.context = context;
    atomic_store_explicit(&pool.unfinished, tasks, memory_order_relaxed);
    for (int thread = 0; thread < threads; thread++) {
        const task_run run = {(uint32_t)(tasks * thread / threads), (uint32_t)threads,
                              (uint32_t)(tasks * (thread + 1) / threads)};
        atomic_store_explicit(&pool.seats[thread].run, run, memory_order_release);
        if (thread > 0) offer(&pool.seats[thread]);
    }
    work(0);
    for (unsigned spins = 1; atomic_load(&pool.unfinished) > 0; spins++) {
        relax();
        if (spins % SPINS_PER_YIELD == 0) sched_yield();  // the holder of the last task may need this core
    }
    idle_threads = taken;
}

void ann_pool_share(ann_job *job, void *context, int tasks) {
    if (tasks > 1 && idle_threads > 1)
        ann_pool_run(job, context, tasks, idle_threads);
    else
        for (int index = 0; index < tasks; index++) job(context, index, 0, index > 0);
}
