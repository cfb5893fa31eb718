#include "attention/thin_product.h"

#include "attention/runs.h"
#include "simd/transpose.h"

typedef float quartet __attribute__((vector_size(16)));

// B comes from memory, which serves several streams about twice as fast as one. So its quarters are read side by side.
enum { STREAMS = 4, BYTES_AHEAD = 2048 };

// Narrow vectors would ask for each line four times.
ANN_INLINE vf read_stream(const char *stream, ptrdiff_t at, ptrdiff_t left) {
    const element *next = (const element *)stream + at;
    if (VECTOR_BYTES > 16) __builtin_prefetch((const void *)((uintptr_t)next + BYTES_AHEAD), 0, 2);
    return read_up_to(next, left);
}

#if VECTOR_BYTES > 16
ANN_INLINE vf fold(vf a, vf b) {
    return (vf)zip_sixteens((vb)a, (vb)b, 4, false) + (vf)zip_sixteens((vb)a, (vb)b, 4, true);
}
#elif !defined(ANN_NEON)
ANN_INLINE vf fold(vf a, vf b) {
    return (vf)zip((bytes16)a, (bytes16)b, 4, false) + (vf)zip((bytes16)a, (bytes16)b, 4, true);
}
#endif

// The sum across the lanes of each of four vectors.
ANN_INLINE quartet sum_each(const vf x[4]) {
#if defined(ANN_NEON)
    return vpaddq_f32(vpaddq_f32(x[0], x[1]), vpaddq_f32(x[2], x[3]));
#else
    const vf folded = fold(fold(x[0], x[2]), fold(x[1], x[3]));
    quartet sums = {folded[0], folded[1], folded[2], folded[3]};
    ANN_UNROLL
    for (int lane = 4; lane < LANES; lane += 4)
        sums += (quartet){folded[lane], folded[lane + 1], folded[lane + 2], folded[lane + 3]};
    return sums;
#endif
}

ANN_INLINE void dot_vectors(vf totals[][STREAMS], const float *a, ptrdiff_t a_pitch, const char *const columns[STREAMS],
                            ptrdiff_t k, ptrdiff_t left, const int rows) {
    vf x[THIN_ROWS];
    ANN_UNROLL
    for (int m = 0; m < rows; m++)
        x[m] = left < LANES ? vf_load_n(a + m * a_pitch + k, left) : vf_load(a + m * a_pitch + k);
    ANN_UNROLL
    for (int n = 0; n < STREAMS; n++) {
        const vf b = read_stream(columns[n], k, left);
        ANN_UNROLL
        for (int m = 0; m < rows; m++) totals[m][n] = vf_fma(x[m], b, totals[m][n]);
    }
}

// For a B with contiguous columns. Streams that run out do the last column again.
ANN_INLINE void dot_columns(const thin_product p, const int rows) {
    const ptrdiff_t quarter = ann_divide_up(p.columns, STREAMS);
    for (ptrdiff_t first = 0; first < quarter; first++) {
        ptrdiff_t places[STREAMS];
        const char *columns[STREAMS];
        ANN_UNROLL
        for (int n = 0; n < STREAMS; n++) {
            places[n] = ann_min(first + n * quarter, p.columns - 1);
            columns[n] = p.b.start + places[n] * p.b.column_stride;
        }
        for (ptrdiff_t product = 0; product < p.count; product++) {
            const float *a = p.a + product * THIN_ROWS * p.a_pitch;
            float *c = p.c + product * THIN_ROWS * p.c_pitch;
            vf totals[THIN_ROWS][STREAMS];
            ANN_UNROLL
            for (int sum = 0; sum < rows * STREAMS; sum++) totals[sum / STREAMS][sum % STREAMS] = vf_set(0);
            ptrdiff_t k = 0;
            for (; k + LANES <= p.depth; k += LANES) dot_vectors(totals, a, p.a_pitch, columns, k, LANES, rows);
            if (k < p.depth) dot_vectors(totals, a, p.a_pitch, columns, k, p.depth - k, rows);
            ANN_UNROLL
            for (int m = 0; m < rows; m++) {
                const quartet sums = sum_each(totals[m]);
                ANN_UNROLL
                for (int n = 0; n < STREAMS; n++) c[m * p.c_pitch + places[n]] = sums[n];
            }
            ANN_UNROLL
            for (int n = 0; n < STREAMS; n++) columns[n] += p.b_stride;
        }
    }
}

ANN_INLINE void add_vectors(float *c, ptrdiff_t c_pitch, const char *const b[STREAMS], vf factors[][STREAMS],
                            ptrdiff_t at, ptrdiff_t left, const int rows, const int streams) {
    vf totals[THIN_ROWS];
    ANN_UNROLL
    for (int m = 0; m < rows; m++) totals[m] = vf_load(c + m * c_pitch + at);
    ANN_UNROLL
    for (int n = 0; n < streams; n++) {
        const vf x = read_stream(b[n], at, left);
        ANN_UNROLL
        for (int m = 0; m < rows; m++) totals[m] = vf_fma(factors[m][n], x, totals[m]);
    }
    ANN_UNROLL
    for (int m = 0; m < rows; m++) vf_store(c + m * c_pitch + at, totals[m]);
}

// Adds row `k` of each B, and those that are `spacing` apart after it, each times its element of A.
ANN_INLINE void add_rows_from(const thin_product p, ptrdiff_t k, ptrdiff_t spacing, const int rows, const int streams) {
    for (ptrdiff_t product = 0; product < p.count; product++) {
        const float *a = p.a + product * THIN_ROWS * p.a_pitch + k;
        float *c = p.c + product * THIN_ROWS * p.c_pitch;
        const char *b[STREAMS];
        vf factors[THIN_ROWS][STREAMS];
        ANN_UNROLL
        for (int n = 0; n < streams; n++) {
            b[n] = p.b.start + product * p.b_stride + (k + n * spacing) * p.b.row_stride;
            ANN_UNROLL
            for (int m = 0; m < rows; m++) factors[m][n] = vf_set(a[m * p.a_pitch + n * spacing]);
        }
        ptrdiff_t at = 0;
        for (; at + LANES <= p.columns; at += LANES) add_vectors(c, p.c_pitch, b, factors, at, LANES, rows, streams);
        if (at < p.columns) add_vectors(c, p.c_pitch, b, factors, at, p.columns - at, rows, streams);
    }
}

// For a B with contiguous rows.
ANN_INLINE void add_rows(const thin_product p, const int rows) {
    for (ptrdiff_t product = 0; product < p.count; product++) {
        for (int m = 0; m < rows; m++) {
            float *c = p.c + (product * THIN_ROWS + m) * p.c_pitch;
            for (ptrdiff_t at = 0; at < p.columns; at += LANES) vf_store(c + at, vf_set(0));
        }
    }
    const ptrdiff_t quarter = p.depth / STREAMS;
    for (ptrdiff_t k = 0; k < quarter; k++) add_rows_from(p, k, quarter, rows, STREAMS);
    for (ptrdiff_t k = quarter * STREAMS; k < p.depth; k++) add_rows_from(p, k, 0, rows, 1);
}

ANN_INLINE void multiply_rows(const thin_product *product, const int rows) {
    if (product->b.column_stride == ELEMENT_BYTES ||
        (product->columns == 1 && product->b.row_stride != ELEMENT_BYTES)) {
        add_rows(*product, rows);
    } else {
        dot_columns(*product, rows);
    }
}

void multiply_thin(const thin_product *product) {
    if (product->rows == 1) multiply_rows(product, 1);
    if (product->rows == 2) multiply_rows(product, 2);
    if (product->rows == 3) multiply_rows(product, 3);
    if (product->rows == 4) multiply_rows(product, 4);
}
