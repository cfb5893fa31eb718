// What the Python extension calls: the kernels of each instruction set, and the runner of a flat list of steps.
#pragma once

#include "kernel.h"

enum { ANN_MAX_THREADS = 64 };

typedef struct {
    const char *name;
    const ann_kernel *const *files;  // ends with NULL; each file's list ends with a NULL name
} ann_variant;

// The variants that this CPU can run, slowest first. Returns NULL past the last.
const ann_variant *ann_supported_variant(int index);

// Bytes of data cache at level 1 or 2 of one core.
ptrdiff_t ann_cache_bytes(int level);

// The declaration of a struct that other arguments contain, or NULL.
const char *ann_shared_layout(const char *name);

typedef struct {
    ann_function *run;
    const void *arguments;
    ptrdiff_t units;
    int tasks;        // the pieces that the units are handed out in; 1 keeps the step on the caller's thread
    bool checkpoint;  // enough work has passed to look at the clock
} ann_step;

typedef struct {
    const ann_step *steps;
    ptrdiff_t step_count;
    int threads;
    ptrdiff_t scratch_bytes;  // per thread
} ann_plan;

typedef struct {
    const uintptr_t *bases;
    char *scratch;
    double *seconds;  // receives each step's time, unless NULL
    ptrdiff_t next;   // the step to run next
} ann_call;

typedef enum {
    ANN_FINISHED,
    ANN_PAUSED,    // a while has passed: check for signals and call again
    ANN_REJECTED,  // step `next` met bad data
} ann_outcome;

ann_outcome ann_run(const ann_plan *plan, ann_call *call);
