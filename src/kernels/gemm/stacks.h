// Stacks of matrices, as they are stored and as the GEMM reads them. All strides are in bytes.
#pragma once

#include "kernel.h"

// A stack of matrices, numbered in C order along up to six axes. Broadcast axes have a stride of 0.
ANN_ARGUMENTS(matrices_args, {
    ann_tensor data;
    ptrdiff_t row_stride, column_stride;
    ptrdiff_t rank, sizes[6], strides[6];
});

// A stack of right-hand sides of `depth` rows, each packed in panels of `vectors` vectors of columns.
ANN_ARGUMENTS(panels_args, {
    matrices_args stack;
    ptrdiff_t depth, columns, vectors;
    int32_t zero_point;
    bool has_extreme_weights;
});

ANN_INLINE char *matrix_row(const matrices_args *stack, const ann_task *task, ptrdiff_t index, ptrdiff_t row) {
    char *start = (char *)ann_address(task, stack->data) + row * stack->row_stride;
    for (ptrdiff_t axis = stack->rank - 1; axis >= 0; index /= stack->sizes[axis--]) {
        start += index % stack->sizes[axis] * stack->strides[axis];
    }
    return start;
}

ANN_INLINE ptrdiff_t round_up(ptrdiff_t size, ptrdiff_t multiple) { return ann_divide_up(size, multiple) * multiple; }
