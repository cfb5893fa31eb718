// The GEMM on a band of evenly spaced rows, which is all that matrix products need of it.
#pragma once

#include <math.h>

#include "gemm/gemm.h"
#include "matmul/arguments.h"

// A job with its tables. It points into itself, so it cannot be copied.
typedef struct {
    gemm_job job;
    ptrdiff_t tap, a_offsets[MAX_BAND_ROWS], c_offsets[MAX_BAND_ROWS];
} band;

// Sets up a job for up to `rows` rows and all of B's columns. That leaves `a`, `panels` and `c` to the caller.
ANN_INLINE gemm_job *start_band(band *b, const panels_args *right, ptrdiff_t rows, ptrdiff_t a_stride,
                                ptrdiff_t c_stride, gemm_output output) {
    for (ptrdiff_t row = 0; row < rows; row++) b->a_offsets[row] = row * a_stride, b->c_offsets[row] = row * c_stride;
    b->tap = 0;
    b->job = (gemm_job){
        .rows = rows,
        .columns = right->columns,
        .a_offsets = b->a_offsets,
        .taps = &b->tap,
        .tap_count = 1,
        .depth = round_up(right->depth, DEPTH_STEP),
        .panel_vectors = right->vectors,
        .has_extreme_weights = right->has_extreme_weights,
        .c_offsets = b->c_offsets,
        .output = output,
        .vector_stride = VECTOR_BYTES,
        .low = -INFINITY,
        .high = INFINITY,
    };
    return &b->job;
}

// Whether the GEMM can read rows of `depth` elements where they are.
ANN_INLINE bool reads_in_place(ptrdiff_t depth) {
    return sizeof(operand) == sizeof(element) && OPERAND_OFFSET == 0 && depth % DEPTH_STEP == 0;
}

// An odd number of cache lines, so that a tile's rows fall into different sets. scratch.py holds the same rule.
ANN_INLINE ptrdiff_t scratch_pitch(ptrdiff_t bytes) { return round_up(bytes, LINE_BYTES) | LINE_BYTES; }
ANN_INLINE ptrdiff_t staged_pitch(ptrdiff_t depth) { return scratch_pitch(depth * (ptrdiff_t)sizeof(operand)); }

// Copies rows as operands, `staged_pitch` apart, with zeros up to a whole vector.
ANN_INLINE void stage_band(char *target, const char *source, ptrdiff_t stride, ptrdiff_t rows, ptrdiff_t depth) {
    const ptrdiff_t last_vector = (depth * (ptrdiff_t)sizeof(operand) - 1) & -VECTOR_BYTES;
    for (; rows > 0; rows--, target += staged_pitch(depth), source += stride) {
        vb_store(target + last_vector, vb_set(0));
        stage_run((operand *)target, (const element *)source, depth);
    }
}

// One unit's part of a `product_stack_args`.
typedef struct {
    ptrdiff_t rows, first_column, columns;
    const char *a, *panels;
    char *c;
    bool has_new_rows;  // else the scratch still holds what was made of them
} product_part;

ANN_INLINE product_part locate_part(const product_stack_args *product, const ann_task *task, ptrdiff_t unit) {
    const ptrdiff_t groups = ann_divide_up(product->b.columns, product->group_columns);
    const ptrdiff_t bands = ann_divide_up(product->rows, product->band_rows), index = unit / groups / bands;
    const ptrdiff_t row = unit / groups % bands * product->band_rows, column = unit % groups * product->group_columns;
    return (product_part){
        .rows = ann_min(product->band_rows, product->rows - row),
        .first_column = column,
        .columns = ann_min(product->group_columns, product->b.columns - column),
        .a = matrix_row(&product->a, task, index, row),
        .panels = gemm_panel(matrix_row(&product->b.stack, task, index, 0), column, 1,
                             round_up(product->b.depth, DEPTH_STEP)),
        .c = matrix_row(&product->c, task, index, row) + column * product->c.column_stride,
        .has_new_rows = column == 0 || (unit == task->begin && !task->continues),
    };
}
