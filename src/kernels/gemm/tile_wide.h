// 16-bit operands and weights with wrapping 32-bit sums, for Winograd's transforms of 8-bit data.
#pragma once

typedef int16_t operand;
typedef int16_t weight;
typedef vi sums;

#if defined(ANN_NEON)
enum { DEPTH_GROUP = 1, DEPTH_STEP = 8, MACS_PER_CYCLE = 4 };

#define TILE_ROWS 8, 8, 6, 5
#define PREFERRED_VECTORS 4

// The lane must be a literal.
#define STEP(lane)                                                                                          \
    ANN_UNROLL                                                                                              \
    for (int v = 0; v < vectors; v++) b[v] = vld1_s16(w + v * LANES);                                       \
    ANN_UNROLL                                                                                              \
    for (int m = 0; m < rows; m++) {                                                                        \
        ANN_UNROLL                                                                                          \
        for (int v = 0; v < vectors; v++) tile[m][v] = vmlal_laneq_s16(tile[m][v], b[v], factors[m], lane); \
    }                                                                                                       \
    w += vectors * LANES;

ANN_INLINE const weight *multiply(sums tile[][MAX_TILE_VECTORS], const operand *const a[], const weight *w,
                                  ptrdiff_t depth, lookahead *ahead, const int rows, const int vectors) {
    for (ptrdiff_t k = 0; k < depth; k += DEPTH_STEP) {
        vs factors[MAX_TILE_ROWS];
        int16x4_t b[MAX_TILE_VECTORS];
        ANN_UNROLL
        for (int m = 0; m < rows; m++) factors[m] = vs_load(a[m] + k);
        STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7) look_ahead(ahead, DEPTH_STEP, vectors);
    }
    return w;
}

#undef STEP
#else
enum { DEPTH_GROUP = 2, DEPTH_STEP = 8, MACS_PER_CYCLE = LANES == 16 ? 40 : LANES == 8 ? 32 : 1 };

#if defined(ANN_AVX512)
#define TILE_ROWS 8, 8, 8, 6
#define PREFERRED_VECTORS 4
#else
#define TILE_ROWS 8, 6, 3, 0
#define PREFERRED_VECTORS 2
#endif

ANN_INLINE const weight *multiply(sums tile[][MAX_TILE_VECTORS], const operand *const a[], const weight *w,
                                  ptrdiff_t depth, lookahead *ahead, const int rows, const int vectors) {
    for (ptrdiff_t start = 0; start < depth; start += DEPTH_STEP) {
        ANN_UNROLL
        for (int k = 0; k < DEPTH_STEP; k += DEPTH_GROUP, w += DEPTH_GROUP * vectors * LANES) {
            vs b[MAX_TILE_VECTORS];
            ANN_UNROLL
            for (int v = 0; v < vectors; v++) b[v] = vs_load(w + v * DEPTH_GROUP * LANES);
            ANN_UNROLL
            for (int m = 0; m < rows; m++) {
                const vs pair = (vs)vi_set(load_word(a[m] + start + k));
                ANN_UNROLL
                for (int v = 0; v < vectors; v++) tile[m][v] = add_pair_products(tile[m][v], pair, b[v]);
            }
        }
        look_ahead(ahead, DEPTH_STEP, vectors);
    }
    return w;
}
#endif
