// 8 bits on any CPU. A product of two bytes fits 16 bits, which every vector unit can multiply.
#pragma once

typedef int8_t operand;
typedef int8_t weight;
typedef vi sums;

enum { DEPTH_GROUP = 2, DEPTH_STEP = 2, OPERAND_OFFSET = 0, STAGED_PER_VECTOR = VECTOR_BYTES, MACS_PER_CYCLE = 4 };

#define TILE_ROWS 4, 4, 3, 0
#define PREFERRED_VECTORS 2

ANN_INLINE void stage_vector(operand *target, const element *source) { vb_store(target, vb_load(source)); }

// Unsigned, so that a sum beside a huge bias wraps as it does in every other variant.
ANN_INLINE vi add_pairs(vi total, vs pairs) {
    return (vi)((vu)total + (vu)((vi)((vu)pairs << 16) >> 16) + (vu)((vi)pairs >> 16));
}

ANN_INLINE vi add_operands(vi total, vb operands) {
    const int8_t *bytes = (const int8_t *)&operands;
    return add_pairs(total, vs_load_bytes(bytes) + vs_load_bytes(bytes + VECTOR_BYTES / 2));
}

ANN_INLINE const weight *multiply(sums tile[][MAX_TILE_VECTORS], const operand *const a[], const weight *w,
                                  ptrdiff_t depth, lookahead *ahead, const int rows, const int vectors) {
    for (ptrdiff_t k = 0; k < depth; k += DEPTH_GROUP, w += DEPTH_GROUP * vectors * LANES) {
        look_ahead(ahead, DEPTH_GROUP, vectors);
        vs b[MAX_TILE_VECTORS];
        ANN_UNROLL
        for (int v = 0; v < vectors; v++) b[v] = vs_load_bytes(w + v * DEPTH_GROUP * LANES);
        ANN_UNROLL
        for (int m = 0; m < rows; m++) {
            const int16_t both[2] = {a[m][k], a[m][k + 1]};
            const vs pair = (vs)vi_set(load_word(both));
            ANN_UNROLL
            for (int v = 0; v < vectors; v++) tile[m][v] = add_pairs(tile[m][v], pair * b[v]);
        }
    }
    return w;
}
