// Floats: each operand is broadcast and multiplied with a row of the panel.
#pragma once

typedef real operand;
typedef element weight;
typedef vr sums;

enum { DEPTH_GROUP = 1, DEPTH_STEP = 1, OPERAND_OFFSET = 0, STAGED_PER_VECTOR = REAL_LANES };
enum { MACS_PER_CYCLE = VECTOR_BYTES == 64 ? 20 : 2 * REAL_LANES };  // many cores have one 512-bit multiplier

#if defined(ANN_AVX512)
#define TILE_ROWS 8, 8, 8, 6
#define PREFERRED_VECTORS 4
#elif defined(ANN_NEON)
#define TILE_ROWS 8, 8, 6, 5
#define PREFERRED_VECTORS 4
#else
#define TILE_ROWS 8, 6, 4, 0
#define PREFERRED_VECTORS 2
#endif

ANN_INLINE void stage_vector(operand *target, const element *source) { vr_store(target, vr_read(source)); }

ANN_INLINE void multiply_one(sums tile[][MAX_TILE_VECTORS], const operand *const a[], ptrdiff_t k, const weight *w,
                             const int rows, const int vectors) {
    vr b[MAX_TILE_VECTORS];
    ANN_UNROLL
    for (int v = 0; v < vectors; v++) b[v] = vr_read(w + v * REAL_LANES);
    ANN_UNROLL
    for (int m = 0; m < rows; m++) {
        const vr factor = vr_splat(a[m][k]);
        ANN_UNROLL
        for (int v = 0; v < vectors; v++) tile[m][v] = vr_accumulate(tile[m][v], factor, b[v]);
    }
}

#if defined(ANN_NEON)
// NEON multiplies by a lane, so one load serves several steps. The lane must be a literal. In float16 the factor must
// be in one of the first 16 registers, and given the intrinsic GCC would rather copy each lane than put it there. In
// float32 it would let the sums wander through the registers.
#if defined(ANN_NATIVE_F16)
#define FMA_LANE(total, b, factor, lane) \
    __asm__("fmla %0.8h, %1.8h, %2.h[" #lane "]" : "+w"(total) : "w"(b), "x"(factor))
#define EACH_LANE(step) step(0) step(1) step(2) step(3) step(4) step(5) step(6) step(7)
#else
#define FMA_LANE(total, b, factor, lane) \
    __asm__("fmla %0.4s, %1.4s, %2.s[" #lane "]" : "+w"(total) : "w"(b), "w"(factor))
#define EACH_LANE(step) step(0) step(1) step(2) step(3)
#endif

enum { UNROLLED_DEPTH = REAL_LANES };

ANN_INLINE void multiply_unrolled(sums tile[][MAX_TILE_VECTORS], const operand *const a[], ptrdiff_t k, const weight *w,
                                  const int rows, const int vectors) {
    vr factors[MAX_TILE_ROWS], b[MAX_TILE_VECTORS];
    ANN_UNROLL
    for (int m = 0; m < rows; m++) factors[m] = vr_load(a[m] + k);
#define STEP(lane)                                                                           \
    ANN_UNROLL                                                                               \
    for (int v = 0; v < vectors; v++) b[v] = vr_read(w + (lane * vectors + v) * REAL_LANES); \
    ANN_UNROLL                                                                               \
    for (int m = 0; m < rows; m++) {                                                         \
        ANN_UNROLL                                                                           \
        for (int v = 0; v < vectors; v++) FMA_LANE(tile[m][v], b[v], factors[m], lane);      \
    }
    EACH_LANE(STEP)
#undef STEP
}
#else
enum { UNROLLED_DEPTH = 4 };

ANN_INLINE void multiply_unrolled(sums tile[][MAX_TILE_VECTORS], const operand *const a[], ptrdiff_t k, const weight *w,
                                  const int rows, const int vectors) {
    ANN_UNROLL
    for (int step = 0; step < UNROLLED_DEPTH; step++) {
        multiply_one(tile, a, k + step, w + step * vectors * REAL_LANES, rows, vectors);
    }
}
#endif

ANN_INLINE const weight *multiply(sums tile[][MAX_TILE_VECTORS], const operand *const a[], const weight *w,
                                  ptrdiff_t depth, lookahead *ahead, const int rows, const int vectors) {
    ptrdiff_t k = 0;
    for (; k + UNROLLED_DEPTH <= depth; k += UNROLLED_DEPTH, w += UNROLLED_DEPTH * vectors * REAL_LANES) {
        multiply_unrolled(tile, a, k, w, rows, vectors);
        look_ahead(ahead, UNROLLED_DEPTH, vectors);
    }
    for (; k < depth; k++, w += vectors * REAL_LANES) multiply_one(tile, a, k, w, rows, vectors);
    return w;
}
