// 8 bits on AVX2: both sides widen to 16 bits, because vpmaddubsw can saturate and vpmaddwd cannot.
#pragma once

typedef int16_t operand;
typedef int8_t weight;
typedef vi sums;

enum { DEPTH_GROUP = 2, DEPTH_STEP = 2, OPERAND_OFFSET = 0, STAGED_PER_VECTOR = 16, MACS_PER_CYCLE = 28 };

#define TILE_ROWS 8, 6, 3, 0
#define PREFERRED_VECTORS 2

ANN_INLINE void stage_vector(operand *target, const element *source) { vs_store(target, vs_load_bytes(source)); }

ANN_INLINE vi add_operands(vi total, vb operands) {
    return total + (vi)_mm256_madd_epi16((__m256i)operands, _mm256_set1_epi16(1));
}

ANN_INLINE void multiply_pair(sums tile[][MAX_TILE_VECTORS], const operand *const a[], ptrdiff_t k, const weight *w,
                              const int rows, const int vectors) {
    vs b[MAX_TILE_VECTORS];
    ANN_UNROLL
    for (int v = 0; v < vectors; v++) b[v] = vs_load_bytes(w + v * DEPTH_GROUP * LANES);
    ANN_UNROLL
    for (int m = 0; m < rows; m++) {
        const vs pair = (vs)vi_set(load_word(a[m] + k));
        ANN_UNROLL
        for (int v = 0; v < vectors; v++) tile[m][v] = add_pair_products(tile[m][v], pair, b[v]);
    }
}

ANN_INLINE const weight *multiply(sums tile[][MAX_TILE_VECTORS], const operand *const a[], const weight *w,
                                  ptrdiff_t depth, lookahead *ahead, const int rows, const int vectors) {
    enum { UNROLLED_DEPTH = 8 };
    const ptrdiff_t width = vectors * LANES;
    ptrdiff_t k = 0;
    for (; k + UNROLLED_DEPTH <= depth; k += UNROLLED_DEPTH, w += UNROLLED_DEPTH * width) {
        ANN_UNROLL
        for (int step = 0; step < UNROLLED_DEPTH; step += DEPTH_GROUP)
            multiply_pair(tile, a, k + step, w + step * width, rows, vectors);
        look_ahead(ahead, UNROLLED_DEPTH, vectors);
    }
    for (; k < depth; k += DEPTH_GROUP, w += DEPTH_GROUP * width) multiply_pair(tile, a, k, w, rows, vectors);
    return w;
}
