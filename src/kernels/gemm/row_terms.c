// The sums of A's rows, which weights with a zero point need.
#include "gemm/gemm.h"

enum { ROWS = 4 };  // at a time, to share the loops and the last additions

ANN_INLINE void store_terms(int32_t *terms, const vi totals[ROWS], int32_t factor) {
#if defined(ANN_NEON)
    const vi sums_by_row = vpaddq_s32(vpaddq_s32(totals[0], totals[1]), vpaddq_s32(totals[2], totals[3]));
    vi_store(terms, (vi)((vu)sums_by_row * (uint32_t)factor));
#else
    ANN_UNROLL
    for (int m = 0; m < ROWS; m++) terms[m] = (int32_t)((uint32_t)factor * (uint32_t)vi_sum(totals[m]));
#endif
}

void gemm_row_terms(const gemm_job *shared, int32_t factor, int32_t *terms) {
    const gemm_job job = *shared;
    const ptrdiff_t bytes = job.depth * (ptrdiff_t)sizeof(operand), last = (bytes - 1) / VECTOR_BYTES * VECTOR_BYTES;
    const vb ones = vb_set(-1), last_mask = vb_load_n(&ones, bytes - last);
    for (ptrdiff_t row = 0; row < job.rows; row += ROWS) {
        const char *starts[ROWS];
        vi totals[ROWS] = {0};
        ANN_UNROLL
        for (int m = 0; m < ROWS; m++) starts[m] = job.a + job.a_offsets[ann_min(row + m, job.rows - 1)];
        for (ptrdiff_t tap = 0; tap < job.tap_count; tap++) {
            ptrdiff_t at = job.taps[tap];
            for (const ptrdiff_t end = at + last; at < end; at += VECTOR_BYTES) {
                ANN_UNROLL
                for (int m = 0; m < ROWS; m++) totals[m] = add_operands(totals[m], vb_load(starts[m] + at));
            }
            ANN_UNROLL
            for (int m = 0; m < ROWS; m++) totals[m] = add_operands(totals[m], vb_load(starts[m] + at) & last_mask);
        }
        store_terms(terms + row, totals, factor);
    }
}
