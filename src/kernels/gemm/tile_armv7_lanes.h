// Floats, and Winograd's 16-bit integers, in ARMv7's 16 registers: eight of sums, one of operands for each row, and
// two of weights. Most of these cores run in order, so each vector of weights is loaded a turn before it is used.
#pragma once

// A factor must lie in one of the first registers: 8 for floats, 4 for integers.
#if defined(ANN_WIDE_GEMM)
typedef int16_t operand;
typedef int16_t weight;
typedef vi sums;
typedef int16x4_t weight_vector;

enum { DEPTH_GROUP = 1, DEPTH_STEP = 8, UNROLLED_DEPTH = 8, MACS_PER_CYCLE = 3 };

#define TILE_ROWS 4, 4, 0, 0
#define load_weight_vector vld1_s16
#define ADD_PRODUCTS(total, b, factors, half, lane) \
    __asm__ volatile("vmlal.s16 %q0, %P1, %" #half "2[" #lane "]" : "+w"(total) : "w"(b), "x"(factors))
#define EACH_LANE(step) step(e, 0) step(e, 1) step(e, 2) step(e, 3) step(f, 0) step(f, 1) step(f, 2) step(f, 3)
#else
typedef float operand;
typedef element weight;
typedef vf sums;
typedef vf weight_vector;

enum { DEPTH_GROUP = 1, DEPTH_STEP = 1, UNROLLED_DEPTH = 4, MACS_PER_CYCLE = 3 };
enum { OPERAND_OFFSET = 0, STAGED_PER_VECTOR = LANES };

ANN_INLINE void stage_vector(operand *target, const element *source) { vf_store(target, vf_read(source)); }

#define TILE_ROWS 6, 4, 0, 0
#define load_weight_vector vf_read
#define ADD_PRODUCTS(total, b, factors, half, lane) \
    __asm__ volatile("vmla.f32 %q0, %q1, %" #half "2[" #lane "]" : "+w"(total) : "w"(b), "t"(factors))
#define EACH_LANE(step) step(e, 0) step(e, 1) step(f, 0) step(f, 1)
#endif

#define PREFERRED_VECTORS 2

// A load takes no offset, but moves its pointer on for nothing.
ANN_INLINE weight_vector next_weights(const weight **w) {
    const weight_vector b = load_weight_vector(*w);
    *w = opaque(*w + LANES);
    return b;
}

ANN_INLINE void multiply_unrolled(sums tile[][MAX_TILE_VECTORS], const operand *a[], const weight **w, const int rows,
                                  const int vectors) {
    weight_vector b, upcoming = next_weights(w);
    vb factors[MAX_TILE_ROWS];
    ANN_UNROLL
    for (int m = 0; m < rows; m++) factors[m] = vb_load(a[m]), a[m] = opaque(a[m] + UNROLLED_DEPTH);
    int left = UNROLLED_DEPTH * vectors;
#define STEP(half, lane)                                                                    \
    ANN_UNROLL                                                                              \
    for (int v = 0; v < vectors; v++) {                                                     \
        b = upcoming;                                                                       \
        if (--left > 0) upcoming = next_weights(w);                                         \
        ANN_UNROLL                                                                          \
        for (int m = 0; m < rows; m++) ADD_PRODUCTS(tile[m][v], b, factors[m], half, lane); \
    }
    EACH_LANE(STEP)
#undef STEP
}

ANN_INLINE const weight *multiply(sums tile[][MAX_TILE_VECTORS], const operand *const starts[], const weight *w,
                                  ptrdiff_t depth, lookahead *ahead, const int rows, const int vectors) {
    const operand *a[MAX_TILE_ROWS];
    ANN_UNROLL
    for (int m = 0; m < rows; m++) a[m] = starts[m];
    for (size_t turns = (size_t)depth / UNROLLED_DEPTH; turns > 0; turns--) {
        multiply_unrolled(tile, a, &w, rows, vectors);
        look_ahead(ahead, UNROLLED_DEPTH, vectors);
    }
#if !defined(ANN_WIDE_GEMM)
    for (size_t left = (size_t)depth % UNROLLED_DEPTH; left > 0; left--) {
        weight_vector b[MAX_TILE_VECTORS];
        ANN_UNROLL
        for (int v = 0; v < vectors; v++) b[v] = next_weights(&w);
        ANN_UNROLL
        for (int m = 0; m < rows; m++) {
            const vf factor = vld1q_dup_f32(a[m]);
            a[m] = opaque(a[m] + 1);
            ANN_UNROLL
            for (int v = 0; v < vectors; v++) tile[m][v] = vr_accumulate(tile[m][v], factor, b[v]);
        }
    }
#endif
    return w;
}
