// What the 8-bit products with 32-bit results share. They take a panel's sums at a time, and finish them from L1.
#pragma once

#include "elementwise/runs.h"
#include "matmul/band.h"

#define activate_floats ANN_JOIN(activate, f32, ANN_VARIANT)
void activate_floats(const activation_args *args, const float *in, float *out, ptrdiff_t count);

// Runs a job on the panel that starts `first` columns into a part.
ANN_INLINE void multiply_panel(gemm_job *job, const product_part *part, ptrdiff_t first) {
    job->columns = ann_min(job->panel_vectors * LANES, part->columns - first);
    job->panels = gemm_panel(part->panels, first, 1, job->depth);
    gemm(job);
}

ANN_INLINE void store_words(char *target, vi words, ptrdiff_t count) {
    if (count == LANES)
        vi_store(target, words);
    else
        vi_store_n(target, words, count);
}

ANN_INLINE void activate_part(const activation_args *activation, const product_part *part, ptrdiff_t row_stride) {
    for (ptrdiff_t m = 0; m < part->rows && activation->function != FUNCTION_NONE; m++) {
        float *row = (float *)(part->c + m * row_stride);
        activate_floats(activation, row, row, part->columns);
    }
}
