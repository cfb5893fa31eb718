// Walks a plan's steps.
#include "plan/float_mode.h"
#include "plan/pool.h"

static const double SECONDS_BETWEEN_PAUSES = 0.1;
static const int64_t CYCLES_BETWEEN_CLOCKS = 20000000;

typedef struct {
    const char *image;
    const ann_step *step;
    const uintptr_t *bases;
    char *scratch;
    ptrdiff_t scratch_bytes;
    atomic_bool rejected;
} running_step;

static void run_task(void *context, int index, int thread, bool continues) {
    running_step *running = context;
    const ann_step *step = running->step;
    const ann_task task = {
        .begin = (ptrdiff_t)((int64_t)step->units * index / step->tasks),
        .end = (ptrdiff_t)((int64_t)step->units * (index + 1) / step->tasks),
        .continues = continues,
        .scratch = running->scratch + thread * running->scratch_bytes,
        .bases = running->bases,
        .rejected = &running->rejected,
    };
    ((ann_function *)step->function)(running->image + step->arguments_at, &task);
}

static ann_outcome run_steps(const ann_plan *plan, ann_call *call, int threads) {
    const char *image = (const char *)plan;
    const ann_step *steps = (const ann_step *)(image + plan->steps_at);
    running_step running = {
        .image = image, .bases = call->bases, .scratch = call->scratch, .scratch_bytes = plan->scratch_bytes};
    double pause_at = 0;
    int64_t cycles = 0;
    while (call->next < plan->step_count) {
        const ann_step *step = running.step = &steps[call->next];
        const double began = call->seconds ? ann_now() : 0;
        if (threads > 1 && step->tasks > 1) {
            ann_pool_run(run_task, &running, (int)step->tasks, threads);
        } else {
            for (int index = 0; index < step->tasks; index++) run_task(&running, index, 0, index > 0);
        }
        if (call->seconds) call->seconds[call->next] = ann_now() - began;
        if (atomic_load_explicit(&running.rejected, memory_order_relaxed)) return ANN_REJECTED;
        call->next++;
        if ((cycles += step->cycles) > CYCLES_BETWEEN_CLOCKS) {
            cycles = 0;
            const double now = ann_now();
            if (pause_at == 0) pause_at = now + SECONDS_BETWEEN_PAUSES;
            if (now > pause_at) return ANN_PAUSED;
        }
    }
    return ANN_FINISHED;
}

ann_outcome ann_run(const ann_plan *plan, ann_call *call) {
    const uint64_t callers_mode = get_float_mode();
    set_float_mode(KERNEL_FLOAT_MODE);
    const int threads = ann_pool_acquire((int)plan->threads);
    const ann_outcome outcome = run_steps(plan, call, threads);
    if (threads > 1) ann_pool_release();
    set_float_mode(callers_mode);
    return outcome;
}
