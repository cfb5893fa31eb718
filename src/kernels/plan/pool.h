// The process's one pool of worker threads.
#pragma once

#include <time.h>

#include "plan/plan.h"

// Does task `index` of `context`'s step on thread `thread`, the caller being thread 0.
typedef void ann_job(void *context, int index, int thread, bool continues);

// Takes the pool and returns how many threads, up to `wanted`, it offers. If that is 1, nothing was taken.
int ann_pool_acquire(int wanted);
void ann_pool_release(void);

// Returns when all tasks are done.
void ann_pool_run(ann_job *job, void *context, int tasks, int threads);

// The same, for a kernel that has small parts of its own. Unless its step left the pool's threads idle, it works alone.
void ann_pool_share(ann_job *job, void *context, int tasks);

static inline double ann_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}
