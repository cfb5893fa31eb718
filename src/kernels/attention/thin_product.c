#include "attention/thin_product.h"

#include "attention/runs.h"
#include "simd/transpose.h"

typedef float quartet __attribute__((vector_size(16)));

enum { LINE_ELEMENTS = 64 / ELEMENT_BYTES };
enum { LINES_AHEAD = 32 };  // rows or columns of B. It comes from memory, and is read in several streams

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

ANN_INLINE void dot_vectors(vf totals[][4], const float *a, ptrdiff_t a_pitch, const element *const columns[4],
                            ptrdiff_t k, ptrdiff_t left, const int rows) {
    vf b[4];
    ANN_UNROLL
    for (int n = 0; n < 4; n++) b[n] = read_up_to(columns[n] + k, left);
    ANN_UNROLL
    for (int m = 0; m < rows; m++) {
        const vf x = left < LANES ? vf_load_n(a + m * a_pitch + k, left) : vf_load(a + m * a_pitch + k);
        ANN_UNROLL
        for (int n = 0; n < 4; n++) totals[m][n] = vf_fma(x, b[n], totals[m][n]);
    }
}

// For a B with contiguous columns, four of which are taken at a time.
ANN_INLINE void dot_columns(const thin_product p, const int rows) {
    const ptrdiff_t stride = p.b.column_stride;
    for (ptrdiff_t first = 0; first < p.columns; first += 4) {
        const element *columns[4];
        vf totals[THIN_ROWS][4];
        ANN_UNROLL
        for (int n = 0; n < 4; n++) {
            columns[n] = (const element *)(p.b.start + ann_min(first + n, p.columns - 1) * stride);
            ANN_UNROLL
            for (int m = 0; m < rows; m++) totals[m][n] = vf_set(0);
        }
        ptrdiff_t k = 0;
        for (; k + LANES <= p.depth; k += LANES) {
            dot_vectors(totals, p.a, p.a_pitch, columns, k, LANES, rows);
            if (k % LINE_ELEMENTS) continue;
            ANN_UNROLL
            for (int n = 0; n < 4; n++)
                __builtin_prefetch((const void *)((uintptr_t)(columns[n] + k) + (uintptr_t)(LINES_AHEAD * stride)));
        }
        if (k < p.depth) dot_vectors(totals, p.a, p.a_pitch, columns, k, p.depth - k, rows);
        ANN_UNROLL
        for (int m = 0; m < rows; m++) store16(p.c + m * p.c_pitch + first, (bytes16)sum_each(totals[m]));
    }
}

// Adds some rows of B, each times its element of A, to `vectors` vectors of C, of which `left` columns exist.
ANN_INLINE void add_rows_to(const thin_product p, ptrdiff_t column, ptrdiff_t left, const int rows, const int vectors) {
    vf totals[THIN_ROWS][4], b[4];
    ANN_UNROLL
    for (int sum = 0; sum < rows * vectors; sum++)
        totals[sum / vectors][sum % vectors] =
            vf_load(p.c + sum / vectors * p.c_pitch + column + sum % vectors * LANES);
    for (ptrdiff_t k = 0; k < p.depth; k++) {
        const element *row = (const element *)(p.b.start + k * p.b.row_stride) + column;
        ANN_UNROLL
        for (int v = 0; v < vectors; v++) {
            b[v] = read_up_to(row + v * LANES, left);
            if (v * LANES % LINE_ELEMENTS == 0)
                __builtin_prefetch(
                    (const void *)((uintptr_t)(row + v * LANES) + (uintptr_t)(LINES_AHEAD * p.b.row_stride)));
        }
        ANN_UNROLL
        for (int m = 0; m < rows; m++) {
            const vf factor = vf_set(p.a[m * p.a_pitch + k]);
            ANN_UNROLL
            for (int v = 0; v < vectors; v++) totals[m][v] = vf_fma(factor, b[v], totals[m][v]);
        }
    }
    ANN_UNROLL
    for (int sum = 0; sum < rows * vectors; sum++)
        vf_store(p.c + sum / vectors * p.c_pitch + column + sum % vectors * LANES,
                 totals[sum / vectors][sum % vectors]);
}

// For a B with contiguous rows. A few are taken at a time, so that all the passes across them find them in L1.
ANN_INLINE void add_rows(thin_product p, const int rows) {
    const int vectors = VECTOR_BYTES == 32 && rows > 2 ? 2 : 4;  // AVX2 has 16 registers
    for (int m = 0; m < rows; m++) memset(p.c + m * p.c_pitch, 0, (size_t)p.columns * sizeof(float));
    for (ptrdiff_t left = p.depth; left > 0; left -= p.depth, p.a += p.depth, p.b.start += p.depth * p.b.row_stride) {
        p.depth = ann_min(left, LINES_AHEAD);
        ptrdiff_t n = 0;
        for (; n + vectors * LANES <= p.columns; n += vectors * LANES) add_rows_to(p, n, LANES, rows, vectors);
        for (; n < p.columns; n += LANES) add_rows_to(p, n, p.columns - n, rows, 1);
    }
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
