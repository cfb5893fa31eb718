// Drives the thread pool alone. The argument names a scenario; a failed check aborts.
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plan/pool.h"

enum { TASKS = 64, THREADS = 4 };

// Plain memory, so that ThreadSanitizer checks that the pool orders each step after the last.
typedef struct {
    int runs[TASKS], last_task[THREADS], threads;
} tally;

static void count(void *context, int index, int thread, bool continues) {
    tally *seen = context;
    assert(thread < seen->threads);
    assert(!continues || seen->last_task[thread] == index - 1);
    seen->runs[index]++;
    seen->last_task[thread] = index;
}

static void run_steps(int steps) {
    for (int step = 0; step < steps; step++) {
        const int tasks = 1 + step * 7 % TASKS;
        tally seen = {.threads = ann_pool_acquire(2 + step % (THREADS - 1))};
        if (seen.threads == 1) continue;  // another caller has the pool
        for (int repeat = 0; repeat < 3; repeat++) ann_pool_run(count, &seen, tasks, seen.threads);
        ann_pool_release();
        for (int index = 0; index < TASKS; index++) assert(seen.runs[index] == (index < tasks ? 3 : 0));
        if (step % 100 == 0) usleep(1000);  // lets the workers park
    }
}

static void *call(void *unused) {
    run_steps(1000);
    return unused;
}

static void every_task_runs_once(void) {
    run_steps(1000);
    pthread_t callers[3];
    for (int index = 0; index < 3; index++) assert(pthread_create(&callers[index], NULL, call, NULL) == 0);
    for (int index = 0; index < 3; index++) pthread_join(callers[index], NULL);
}

typedef struct {
    atomic_int started[THREADS], finished;
    float tiny_products[THREADS];
} race;

// Everybody takes a task. Then thread 1 is so slow that it finishes last.
static void dawdle(void *context, int index, int thread, bool continues) {
    (void)index, (void)continues;
    race *state = context;
    volatile float tiny = 1e-20f;
    state->tiny_products[thread] = tiny * tiny;
    state->started[thread]++;
    for (int other = 0; other < THREADS; other++) {
        while (state->started[other] == 0) sched_yield();
    }
    while (thread == 1 && state->finished < TASKS - 1) sched_yield();
    state->finished++;
}

static void run_race(race *state) {
    assert(ann_pool_acquire(THREADS) == THREADS);
    ann_pool_run(dawdle, state, TASKS, THREADS);
    ann_pool_release();
    assert(state->finished == TASKS);
}

static void a_slow_worker_takes_fewer_tasks(void) {
    race state = {0};
    run_race(&state);
    assert(state.started[1] == 1);
}

static void workers_keep_denormals(void) {
    race state = {0};
    run_race(&state);
    for (int thread = 1; thread < THREADS; thread++) assert(state.tiny_products[thread] > 0);
}

static void a_child_gets_workers_of_its_own(void) {
    assert(ann_pool_acquire(THREADS) == THREADS);
    if (fork() == 0) {
        a_slow_worker_takes_fewer_tasks();
        _exit(0);
    }
    int status;
    assert(wait(&status) > 0 && status == 0);
}

static bool is_preempted;

void maybe_preempt(void) {
    if (is_preempted) usleep(10000);  // long enough for a spinning worker to do the step and park
}

static void idle(void *context, int index, int thread, bool continues) {
    (void)context, (void)index, (void)thread, (void)continues;
}

// A race ends only if every worker takes part, so the alarm reports a lost one.
static void a_preempted_caller_loses_no_worker(void) {
    alarm(60);
    for (int round = 0; round < 8; round++) {
        run_race(&(race){0});
        assert(ann_pool_acquire(THREADS) == THREADS);
        is_preempted = true;
        ann_pool_run(idle, NULL, TASKS, THREADS);
        is_preempted = false;
        ann_pool_release();
        usleep(10000);
    }
}

int main(int argc, char **argv) {
#define SCENARIO(name) \
    if (argc == 2 && strcmp(argv[1], #name) == 0) return name(), 0
    SCENARIO(every_task_runs_once);
    SCENARIO(a_slow_worker_takes_fewer_tasks);
    SCENARIO(workers_keep_denormals);
    SCENARIO(a_child_gets_workers_of_its_own);
    SCENARIO(a_preempted_caller_loses_no_worker);
    fputs("no such scenario\n", stderr);
    return 2;
}
