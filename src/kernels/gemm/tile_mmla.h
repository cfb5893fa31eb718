// smmla and bfmmla multiply two rows by two columns, over a depth of eight bytes: 8-bit integers or bfloat16.
#pragma once

#if defined(ANN_BF16)
typedef uint16_t operand;
typedef vf sums;
enum { MACS_PER_CYCLE = 24 };

ANN_INLINE void stage_vector(operand *target, const element *source) {
    vb_store(target, (vb)vcvtq_high_bf16_f32(vcvtq_low_bf16_f32(vf_load(source)), vf_load(source + LANES)));
}

ANN_INLINE sums add_block(sums total, vb a, vb b) { return vbfmmlaq_f32(total, (bfloat16x8_t)a, (bfloat16x8_t)b); }
#else
typedef int8_t operand;
typedef vi sums;
enum { MACS_PER_CYCLE = 100 };

ANN_INLINE void stage_vector(operand *target, const element *source) { vb_store(target, vb_load(source)); }

ANN_INLINE vi add_operands(vi total, vb operands) { return vdotq_s32(total, operands, vdupq_n_s8(1)); }

ANN_INLINE sums add_block(sums total, vb a, vb b) { return vmmlaq_s32(total, a, b); }
#endif

typedef operand weight;

enum { DEPTH_GROUP = 8 / sizeof(operand), DEPTH_STEP = DEPTH_GROUP, OPERAND_OFFSET = 0 };
enum { STAGED_PER_VECTOR = VECTOR_BYTES / sizeof(operand) };

#define TILE_ROWS 8, 8, 6, 4
#define PREFERRED_VECTORS 4

ANN_INLINE sums low_halves(sums a, sums b) { return (sums)vzip1q_s64((int64x2_t)a, (int64x2_t)b); }
ANN_INLINE sums high_halves(sums a, sums b) { return (sums)vzip2q_s64((int64x2_t)a, (int64x2_t)b); }

// Turns two rows of four columns into two 2x2 blocks, and back. An odd tile has a spare row for this.
#define REGROUPS_TILE
ANN_INLINE void regroup(sums tile[][MAX_TILE_VECTORS], const int rows, const int vectors) {
    ANN_UNROLL
    for (int m = 0; m < rows; m += 2) {
        ANN_UNROLL
        for (int v = 0; v < vectors; v++) {
            const sums upper = tile[m][v], lower = tile[m + 1][v];
            tile[m][v] = low_halves(upper, lower), tile[m + 1][v] = high_halves(upper, lower);
        }
    }
}

ANN_INLINE void multiply_blocks(sums tile[][MAX_TILE_VECTORS], const vb row_pairs[], const weight *w, const int rows,
                                const int vectors) {
    ANN_UNROLL
    for (int v = 0; v < vectors; v++) {
        const vb left = vb_load(w + 2 * v * STAGED_PER_VECTOR), right = vb_load(w + (2 * v + 1) * STAGED_PER_VECTOR);
        ANN_UNROLL
        for (int m = 0; m < rows; m += 2) {
            tile[m][v] = add_block(tile[m][v], row_pairs[m / 2], left);
            tile[m + 1][v] = add_block(tile[m + 1][v], row_pairs[m / 2], right);
        }
    }
}

ANN_INLINE const weight *multiply(sums tile[][MAX_TILE_VECTORS], const operand *const a[], const weight *w,
                                  ptrdiff_t depth, lookahead *ahead, const int rows, const int vectors) {
    const ptrdiff_t step_weights = DEPTH_STEP * vectors * LANES;
    vb first[MAX_TILE_ROWS / 2], second[MAX_TILE_ROWS / 2];
    ptrdiff_t k = 0;
    for (; k + 2 * DEPTH_STEP <= depth; k += 2 * DEPTH_STEP, w += 2 * step_weights) {
        ANN_UNROLL
        for (int m = 0; m < rows; m += 2) {
            const sums upper = (sums)vb_load(a[m] + k), lower = (sums)vb_load(a[ann_min(m + 1, rows - 1)] + k);
            first[m / 2] = (vb)low_halves(upper, lower), second[m / 2] = (vb)high_halves(upper, lower);
        }
        multiply_blocks(tile, first, w, rows, vectors);
        multiply_blocks(tile, second, w + step_weights, rows, vectors);
        look_ahead(ahead, 2 * DEPTH_STEP, vectors);
    }
    if (k < depth) {
        ANN_UNROLL
        for (int m = 0; m < rows; m += 2) {
            first[m / 2] = vcombine_s8(vld1_s8((const int8_t *)(a[m] + k)),
                                       vld1_s8((const int8_t *)(a[ann_min(m + 1, rows - 1)] + k)));
        }
        multiply_blocks(tile, first, w, rows, vectors);
        w += step_weights;
    }
    return w;
}
