// Visits strided tensors of one shape together, a two-dimensional patch at a time. A unit is one element.
#pragma once

#include "kernel.h"

ANN_ARGUMENTS(operand_args, {
    ann_tensor tensor;
    ptrdiff_t element_bytes;
    ptrdiff_t strides[16];
});

// Axis 0 is the columns and axis 1 the rows; there are at least those two. Operand 0 is the output.
ANN_ARGUMENTS(walk_args, {
    ptrdiff_t rank, operand_count;
    ptrdiff_t sizes[16];
    operand_args operands[4];
});

enum { MAX_AXES = 16, MAX_OPERANDS = 4 };

typedef struct {
    char *start;
    ptrdiff_t row_stride, column_stride;
} plane;

typedef struct {
    ptrdiff_t rows, columns;
    plane planes[MAX_OPERANDS];
    ptrdiff_t left, index[MAX_AXES];
} patch;

ANN_INLINE void start_walk(patch *p, const walk_args *walk, const ann_task *task) {
    p->left = task->end - task->begin;
    for (ptrdiff_t axis = 0, rest = task->begin; axis < walk->rank; rest /= walk->sizes[axis++]) {
        p->index[axis] = rest % walk->sizes[axis];
    }
}

ANN_INLINE bool next_patch(patch *p, const walk_args *walk, const ann_task *task) {
    if (p->left == 0) return false;
    for (ptrdiff_t each = 0; each < walk->operand_count; each++) {
        const operand_args *given = &walk->operands[each];
        char *start = ann_address(task, given->tensor);
        for (ptrdiff_t axis = 0; axis < walk->rank; axis++) start += p->index[axis] * given->strides[axis];
        p->planes[each] = (plane){start, given->strides[1], given->strides[0]};
    }
    p->columns = ann_min(walk->sizes[0] - p->index[0], p->left);
    p->rows = p->columns < walk->sizes[0] ? 1 : walk->sizes[1] - p->index[1];
    if (p->rows * p->columns > p->left) p->rows = p->left / p->columns;
    p->left -= p->rows * p->columns;
    p->index[0] = 0, p->index[1] += p->rows;
    for (ptrdiff_t axis = 1; axis + 1 < walk->rank && p->index[axis] == walk->sizes[axis]; axis++) {
        p->index[axis] = 0, p->index[axis + 1]++;
    }
    return true;
}

// Copies a patch of any strides; the two planes do not overlap.
void ANN_SHARED(copy_patch)(const plane *target, const plane *source, ptrdiff_t rows, ptrdiff_t columns,
                            ptrdiff_t element_bytes);

// Computes `count` contiguous elements of operand 0 from the others.
typedef void run_function(const void *arguments, void *const operands[], ptrdiff_t count);

// Calls `run` on all of a task's elements. Operands that are broadcast, strided or in short rows pass through the
// task's scratch, of which this needs MAX_OPERANDS * STAGE_BYTES.
enum { STAGE_ELEMENTS = 1024, STAGE_BYTES = STAGE_ELEMENTS * 8 + 64 };
void ANN_SHARED(map)(const walk_args *walk, const ann_task *task, run_function *run, const void *arguments);
