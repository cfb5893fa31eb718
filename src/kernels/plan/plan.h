// What the Python extension calls: the kernels of each instruction set, and the binder and runner of a plan.
#pragma once

#include "kernel.h"

enum { ANN_MAX_THREADS = 64 };

typedef struct {
    const char *name;
    ptrdiff_t vector_bytes;
    const ann_kernel *const *files;  // ends with NULL; each file's list ends with a NULL name
} ann_variant;

// The variants that this CPU can run, slowest first. Returns NULL past the last.
const ann_variant *ann_supported_variant(int index);

// Bytes of data cache at level 1 or 2 of one core.
ptrdiff_t ann_cache_bytes(int level);

// The declaration of a struct or enum that Python reads by name, or NULL.
const char *ann_shared_layout(const char *name);

typedef struct {
    const char *name;
    ptrdiff_t value;
} ann_constant;

// The numbers that Python must agree on with the kernels. The list ends with a NULL name.
const ann_constant *ann_shared_constants(void);

// A plan is one block of memory, its image, that starts with this header. Each `_at` is an offset in the image.
// The dimensions are those of the inputs and then of the outputs, end to end.
ANN_ARGUMENTS(ann_plan, {
    ptrdiff_t threads, tensor_bytes, scratch_bytes;  // the scratch is per thread, after the tensors in the arena
    ptrdiff_t step_count, steps_at, grid_count, grids_at, dimensions_at;
});

// `tasks` is the number of pieces that the units are handed out in; 1 keeps the step on the caller's thread, and 0
// skips it.
ANN_ARGUMENTS(ann_step, {
    uintptr_t function;
    ptrdiff_t arguments_at, units, tasks;
    int64_t cycles;
});

// A table of `rows * width` offsets, whose address goes to `pointer_at`. A `twin` other than -1 is an earlier equal
// grid.
ANN_ARGUMENTS(ann_grid, { ptrdiff_t rows, width, row_stride, pixel_stride, pointer_at, twin; });

// Instruction `i` of a tape makes value `i`. The operands of a constant and a variable are a number and a position;
// those of the rest are earlier values. The last two are guards.
ANN_ENUM(tape_operation, {
                             TAPE_CONSTANT,
                             TAPE_VARIABLE,
                             TAPE_SUM,
                             TAPE_PRODUCT,
                             TAPE_QUOTIENT,
                             TAPE_REMAINDER,
                             TAPE_SMALLER,
                             TAPE_LARGER,
                             TAPE_AT_MOST,
                             TAPE_DIFFERS,
                         });

typedef struct {
    int64_t operation, first, second;
} ann_instruction;

// Writes `scale * value + offset` into the signed field of `bytes` at `at`, or into an address.
enum { PATCH_ADDRESS = 0 };  // in place of `bytes`

typedef struct {
    int64_t at, bytes, value, scale, offset;
} ann_patch;

// Fills `values`. Returns false if a guard fails or a value overflows.
bool ann_evaluate(const ann_instruction *tape, ptrdiff_t length, const int64_t *variables, int64_t *values);

// Returns false if a number does not fit its field.
bool ann_apply_patches(ann_plan *image, const ann_patch *patches, ptrdiff_t count, const int64_t *values);

// Returns memory with the image's grids, for the caller to free, or NULL if there is none to be had.
void *ann_make_grids(ann_plan *image);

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
