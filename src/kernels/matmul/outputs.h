// What the 8-bit products with 32-bit results share. They take a panel's sums at a time, and finish them from L1.
#pragma once

#include "elementwise/runs.h"
#include "matmul/band.h"

#define activate_floats ANN_JOIN(activate, f32, ANN_BASELINE)
void activate_floats(const activation_args *args, const float *in, float *out, ptrdiff_t count);

// Runs a job on the panel that starts `first` columns into a part.
ANN_INLINE void multiply_panel(gemm_job *job, const product_part *part, ptrdiff_t first) {
    job->columns = ann_min(job->panel_vectors * LANES, part->columns - first);
    job->panels = gemm_panel(part->panels, first, 1, job->depth);
    gemm(job);
}

// Stores an expression for each vector of the panel's results, a row at a time. It sees the row `m`, and the vector's
// place `at` in the panel.
#define STORE_PANEL(part, first, columns, row_stride, ...)                                     \
    for (ptrdiff_t m = 0; m < (part)->rows; m++) {                                             \
        int32_t *target = (int32_t *)((part)->c + m * (row_stride)) + (first);                 \
        ptrdiff_t at = 0;                                                                      \
        for (; at + LANES <= (columns); at += LANES) vi_store(target + at, (vi)(__VA_ARGS__)); \
        if (at < (columns)) vi_store_n(target + at, (vi)(__VA_ARGS__), (columns) - at);        \
    }

ANN_INLINE void activate_part(const activation_args *activation, const product_part *part, ptrdiff_t row_stride) {
    for (ptrdiff_t m = 0; m < part->rows && activation->function != FUNCTION_NONE; m++) {
        float *row = (float *)(part->c + m * row_stride);
        activate_floats(activation, row, row, part->columns);
    }
}
