// 8 bits with smmla, which multiplies two rows by two columns over a depth of eight.
#pragma once

typedef int8_t operand;
typedef int8_t weight;
typedef vi sums;

enum { DEPTH_GROUP = 8, DEPTH_STEP = 8, OPERAND_OFFSET = 0, STAGED_PER_VECTOR = VECTOR_BYTES, MACS_PER_CYCLE = 100 };

#define TILE_ROWS {8, 8, 6, 4}
#define PREFERRED_VECTORS 4

ANN_INLINE void stage_vector(operand *target, const element *source) { vb_store(target, vb_load(source)); }

ANN_INLINE vi add_operands(vi total, vb operands) { return vdotq_s32(total, operands, vdupq_n_s8(1)); }

ANN_INLINE vi low_halves(vi a, vi b) { return (vi)vzip1q_s64((int64x2_t)a, (int64x2_t)b); }
ANN_INLINE vi high_halves(vi a, vi b) { return (vi)vzip2q_s64((int64x2_t)a, (int64x2_t)b); }

// Turns two rows of four columns into two 2x2 blocks, and back. An odd tile has a spare row for this.
#define REGROUPS_TILE
ANN_INLINE void regroup(sums tile[][MAX_TILE_VECTORS], const int rows, const int vectors) {
    ANN_UNROLL
    for (int m = 0; m < rows; m += 2) {
        ANN_UNROLL
        for (int v = 0; v < vectors; v++) {
            const vi upper = tile[m][v], lower = tile[m + 1][v];
            tile[m][v] = low_halves(upper, lower), tile[m + 1][v] = high_halves(upper, lower);
        }
    }
}

ANN_INLINE void multiply_blocks(sums tile[][MAX_TILE_VECTORS], const vb row_pairs[], const weight *w, const int rows,
                                const int vectors) {
    ANN_UNROLL
    for (int v = 0; v < vectors; v++) {
        const vb left = vb_load(w + 2 * v * VECTOR_BYTES), right = vb_load(w + (2 * v + 1) * VECTOR_BYTES);
        ANN_UNROLL
        for (int m = 0; m < rows; m += 2) {
            tile[m][v] = vmmlaq_s32(tile[m][v], row_pairs[m / 2], left);
            tile[m + 1][v] = vmmlaq_s32(tile[m + 1][v], row_pairs[m / 2], right);
        }
    }
}

ANN_INLINE const weight *multiply(sums tile[][MAX_TILE_VECTORS], const operand *const a[], const weight *w,
                                  ptrdiff_t depth, lookahead *ahead, const int rows, const int vectors) {
    const ptrdiff_t step_bytes = DEPTH_STEP * vectors * LANES;
    vb first[MAX_TILE_ROWS / 2], second[MAX_TILE_ROWS / 2];
    ptrdiff_t k = 0;
    for (; k + 2 * DEPTH_STEP <= depth; k += 2 * DEPTH_STEP, w += 2 * step_bytes) {
        ANN_UNROLL
        for (int m = 0; m < rows; m += 2) {
            const vi upper = vi_load(a[m] + k), lower = vi_load(a[ann_min(m + 1, rows - 1)] + k);
            first[m / 2] = (vb)low_halves(upper, lower), second[m / 2] = (vb)high_halves(upper, lower);
        }
        multiply_blocks(tile, first, w, rows, vectors);
        multiply_blocks(tile, second, w + step_bytes, rows, vectors);
        look_ahead(ahead, 2 * DEPTH_STEP, vectors);
    }
    if (k < depth) {
        ANN_UNROLL
        for (int m = 0; m < rows; m += 2) {
            first[m / 2] = vcombine_s8(vld1_s8(a[m] + k), vld1_s8(a[ann_min(m + 1, rows - 1)] + k));
        }
        multiply_blocks(tile, first, w, rows, vectors);
        w += step_bytes;
    }
    return w;
}
