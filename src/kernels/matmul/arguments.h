// The parts that the matrix kernels' arguments are made of. All strides are in bytes.
#pragma once

#include "gemm/stacks.h"

enum { MAX_BAND_ROWS = 256 };

// C = A x B, where the rows of A and of C are contiguous. Units run across the groups of columns, then down the bands
// of rows, then through the stack.
ANN_ARGUMENTS(product_stack_args, {
    matrices_args a;
    panels_args b;
    matrices_args c;
    ptrdiff_t rows, band_rows, group_columns;
});
