// 8 bits with sdot by lane: one load of an operand row serves four steps.
#pragma once

typedef int8_t operand;
typedef int8_t weight;
typedef vi sums;

enum { DEPTH_GROUP = 4, DEPTH_STEP = 4, OPERAND_OFFSET = 0, STAGED_PER_VECTOR = VECTOR_BYTES, MACS_PER_CYCLE = 32 };

#define TILE_ROWS 8, 8, 6, 5
#define PREFERRED_VECTORS 4

ANN_INLINE void stage_vector(operand *target, const element *source) { vb_store(target, vb_load(source)); }

ANN_INLINE vi add_operands(vi total, vb operands) { return vdotq_s32(total, operands, vdupq_n_s8(1)); }

// In the total's own register, which GCC does not keep to with the intrinsic. The lane must be a literal.
#define ADD_DOTS(total, weights, quads, lane) \
    __asm__("sdot %0.4s, %1.16b, %2.4b[" #lane "]" : "+w"(total) : "w"(weights), "w"(quads))

#define STEP(lane)                                                                    \
    ANN_UNROLL                                                                        \
    for (int v = 0; v < vectors; v++) b[v] = vb_load(w + v * VECTOR_BYTES);           \
    ANN_UNROLL                                                                        \
    for (int m = 0; m < rows; m++) {                                                  \
        ANN_UNROLL                                                                    \
        for (int v = 0; v < vectors; v++) ADD_DOTS(tile[m][v], b[v], quads[m], lane); \
    }                                                                                 \
    w += vectors * VECTOR_BYTES;

ANN_INLINE const weight *multiply(sums tile[][MAX_TILE_VECTORS], const operand *const a[], const weight *w,
                                  ptrdiff_t depth, lookahead *ahead, const int rows, const int vectors) {
    vb quads[MAX_TILE_ROWS], b[MAX_TILE_VECTORS];
    ptrdiff_t k = 0;
    for (; k + VECTOR_BYTES <= depth; k += VECTOR_BYTES) {
        ANN_UNROLL
        for (int m = 0; m < rows; m++) quads[m] = vb_load(a[m] + k);
        STEP(0) STEP(1) STEP(2) STEP(3) look_ahead(ahead, VECTOR_BYTES, vectors);
    }
    for (; k < depth; k += DEPTH_STEP) {
        ANN_UNROLL
        for (int m = 0; m < rows; m++) quads[m] = load_word_into_vector(a[m] + k);
        STEP(0)
    }
    return w;
}

#undef STEP
#undef ADD_DOTS
