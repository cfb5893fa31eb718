// 8 bits on baseline NEON: smull and smlal make 16-bit sums of two products, and sadalp adds those in pairs, so each
// lane of the tile is one column and nothing is left to reduce.
#pragma once

typedef int8_t operand;
typedef int8_t weight;
typedef vi sums;

enum { DEPTH_GROUP = 2, DEPTH_STEP = 4, OPERAND_OFFSET = 0, STAGED_PER_VECTOR = VECTOR_BYTES, MACS_PER_CYCLE = 8 };

#define TILE_ROWS {8, 8, 6, 4}
#define PREFERRED_VECTORS 4

ANN_INLINE void stage_vector(operand *target, const element *source) { vb_store(target, vb_load(source)); }

ANN_INLINE vi add_operands(vi total, vb operands) { return vpadalq_s16(total, vpaddlq_s8(operands)); }

// Two products of -128 by -128 overflow 16 bits, so weights that have that value take their products singly.
ANN_INLINE const weight *multiply_pairs(sums tile[][MAX_TILE_VECTORS], const operand *const a[], const weight *w,
                                        ptrdiff_t depth, lookahead *ahead, const int rows, const int vectors,
                                        const bool singly) {
    for (ptrdiff_t k = 0; k < depth; k += DEPTH_STEP, w += DEPTH_STEP * vectors * LANES) {
        look_ahead(ahead, DEPTH_STEP, vectors);
        int8x8_t first[MAX_TILE_VECTORS], second[MAX_TILE_VECTORS];
        ANN_UNROLL
        for (int v = 0; v < vectors; v++) first[v] = vld1_s8(w + 8 * v), second[v] = vld1_s8(w + 8 * (vectors + v));
        ANN_UNROLL
        for (int m = 0; m < rows; m++) {
            const int16x4_t pairs = vreinterpret_s16_s8(vget_low_s8(load_word_into_vector(a[m] + k)));
            const int8x8_t a01 = vreinterpret_s8_s16(vdup_lane_s16(pairs, 0));
            const int8x8_t a23 = vreinterpret_s8_s16(vdup_lane_s16(pairs, 1));
            ANN_UNROLL
            for (int v = 0; v < vectors; v++) {
                const int16x8_t products = vmull_s8(first[v], a01);
                tile[m][v] = singly ? vpadalq_s16(vpadalq_s16(tile[m][v], products), vmull_s8(second[v], a23))
                                    : vpadalq_s16(tile[m][v], vmlal_s8(products, second[v], a23));
            }
        }
    }
    return w;
}

#define multiply(...) multiply_pairs(__VA_ARGS__, false)
#define multiply_extreme(...) multiply_pairs(__VA_ARGS__, true)
