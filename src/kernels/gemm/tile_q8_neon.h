// 8 bits on baseline NEON: smull and smlal make 16-bit sums of two products, and sadalp adds those in pairs, so each
// lane of the tile is one column and nothing is left to reduce.
#pragma once

typedef int8_t operand;
typedef int8_t weight;
typedef vi sums;

enum { DEPTH_GROUP = 2, DEPTH_STEP = 4, OPERAND_OFFSET = 0, STAGED_PER_VECTOR = VECTOR_BYTES, MACS_PER_CYCLE = 8 };

#define TILE_ROWS 8, 8, 6, 4
#define PREFERRED_VECTORS 4

ANN_INLINE void stage_vector(operand *target, const element *source) { vb_store(target, vb_load(source)); }

ANN_INLINE vi add_operands(vi total, vb operands) { return vpadalq_s16(total, vpaddlq_s8(operands)); }

// The weights of two neighbouring vectors of columns come in one load, or only the first's if that is the last.
ANN_INLINE vb load_weights(const weight *w, const bool is_last) {
    return is_last ? (vb)vcombine_s8(vld1_s8(w), vdup_n_s8(0)) : vb_load(w);
}

ANN_INLINE vs products_of(vb weights, vb pair, const int v) {
    return v % 2 ? vmull_high_s8(weights, pair) : vmull_s8(vget_low_s8(weights), vget_low_s8(pair));
}

ANN_INLINE vs add_products_of(vs total, vb weights, vb pair, const int v) {
    return v % 2 ? vmlal_high_s8(total, weights, pair) : vmlal_s8(total, vget_low_s8(weights), vget_low_s8(pair));
}

// Two products of -128 by -128 overflow 16 bits, so weights that have that value take their products singly.
ANN_INLINE void multiply_step(sums tile[][MAX_TILE_VECTORS], const operand *const a[], ptrdiff_t k, const weight *w,
                              const int rows, const int vectors, const bool singly) {
    vb first[MAX_TILE_VECTORS / 2], second[MAX_TILE_VECTORS / 2];
    ANN_UNROLL
    for (int v = 0; v < vectors; v += 2) {
        first[v / 2] = load_weights(w + 8 * v, v + 1 == vectors);
        second[v / 2] = load_weights(w + 8 * (vectors + v), v + 1 == vectors);
    }
    ANN_UNROLL
    for (int m = 0; m < rows; m++) {
        const vs pairs = (vs)load_word_into_vector(a[m] + k);
        const vb a01 = (vb)vdupq_laneq_s16(pairs, 0), a23 = (vb)vdupq_laneq_s16(pairs, 1);
        ANN_UNROLL
        for (int v = 0; v < vectors; v++) {
            const vs products = products_of(first[v / 2], a01, v);
            tile[m][v] = singly ? vpadalq_s16(vpadalq_s16(tile[m][v], products), products_of(second[v / 2], a23, v))
                                : vpadalq_s16(tile[m][v], add_products_of(products, second[v / 2], a23, v));
        }
    }
}

ANN_INLINE const weight *multiply_pairs(sums tile[][MAX_TILE_VECTORS], const operand *const a[], const weight *w,
                                        ptrdiff_t depth, lookahead *ahead, const int rows, const int vectors,
                                        const bool singly) {
    const ptrdiff_t step_weights = DEPTH_STEP * vectors * LANES;
    ptrdiff_t k = 0;
    // One step of one row is too short to hide the loop.
    for (; rows == 1 && k + 4 * DEPTH_STEP <= depth; k += 4 * DEPTH_STEP, w += 4 * step_weights) {
        look_ahead(ahead, 4 * DEPTH_STEP, vectors);
#define STEP(n) multiply_step(tile, a, k + n * DEPTH_STEP, w + n * step_weights, rows, vectors, singly);
        STEP(0) STEP(1) STEP(2) STEP(3)
#undef STEP
    }
    for (; k < depth; k += DEPTH_STEP, w += step_weights) {
        look_ahead(ahead, DEPTH_STEP, vectors);
        multiply_step(tile, a, k, w, rows, vectors, singly);
    }
    return w;
}

#define multiply(...) multiply_pairs(__VA_ARGS__, false)
#define multiply_extreme(...) multiply_pairs(__VA_ARGS__, true)
