// Combining the rows of a matrix, each column by itself and in order.
#pragma once

#include "conversion/floats.h"
#include "simd/simd.h"

enum { COLUMN_CHUNK = 256 };  // the columns in a unit of columns.c

ANN_ENUM(reduction, {REDUCE_SUM, REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, REDUCE_MEAN});

ANN_INLINE bool is_sum(reduction op) { return op == REDUCE_SUM || op == REDUCE_MEAN; }

// A NaN in either operand gives NaN.
ANN_INLINE vf combine(reduction op, vf total, vf x) {
    if (op == REDUCE_SUM) return total + x;
    if (op == REDUCE_PROD) return total * x;
    return (vf)((vi)(op == REDUCE_MAX ? vf_max(x, total) : vf_min(x, total)) | (x != x));
}

// Writes `columns` real values, for anything but a mean. The rows are `stride` bytes apart.
void ANN_SHARED(reduce_columns)(reduction op, const format_args *format, const char *source, ptrdiff_t stride,
                                ptrdiff_t rows, ptrdiff_t columns, float *totals);
