#include "attention/weighing.h"

#include "reduction/rows.h"
#include "simd/functions.h"
#include "simd/precision.h"

// What happens to a score `x`, once multiplied by the edit's factor. attention_pattern.py holds the same list.
typedef enum {
    EDIT_ADD,       // x + value * mask
    EDIT_MULTIPLY,  // x * mask
    EDIT_KEEP,      // mask ? x : value, for a mask of booleans
    EDIT_DROP,      // mask ? value : x
} score_edit;

// Masks end with their tensor, so only the lanes that are `left` may be read.
ANN_INLINE vf edited(const score_edit_args *edit, score_edit kind, vf x, const char *mask, ptrdiff_t at,
                     ptrdiff_t left) {
    if (kind == EDIT_ADD || kind == EDIT_MULTIPLY) {
        const element *source = (const element *)mask + at;
        const vf operand = left < LANES ? vf_read_n(source, left) : vf_read(source);
        return kind == EDIT_ADD ? vf_fma(operand, vf_set(edit->value), x) : x * operand;
    }
    const vb few = left < LANES ? vb_load_n(mask + at, left) : vb_set(0);
    const vi is_set = vi_load_bytes(left < LANES ? (const int8_t *)&few : (const int8_t *)mask + at) != 0;
    return kind == EDIT_KEEP ? vf_select(is_set, x, vf_set(edit->value)) : vf_select(is_set, vf_set(edit->value), x);
}

ANN_INLINE void edit_as(score_edit kind, const score_edit_args edit, float *row, const char *mask, ptrdiff_t count) {
    ptrdiff_t at = 0;
    for (; at + LANES <= count; at += LANES)
        vf_store(row + at, edited(&edit, kind, vf_load(row + at) * edit.factor, mask, at, LANES));
    if (at < count) vf_store(row + at, edited(&edit, kind, vf_load(row + at) * edit.factor, mask, at, count - at));
}

ANN_INLINE void edit_row(const score_edit_args *edit, float *row, const char *mask, ptrdiff_t count) {
    // clang-format off
    switch ((score_edit)edit->kind) {
        case EDIT_ADD:      edit_as(EDIT_ADD, *edit, row, mask, count); break;
        case EDIT_MULTIPLY: edit_as(EDIT_MULTIPLY, *edit, row, mask, count); break;
        case EDIT_KEEP:     edit_as(EDIT_KEEP, *edit, row, mask, count); break;
        case EDIT_DROP:     edit_as(EDIT_DROP, *edit, row, mask, count); break;
    }
    // clang-format on
}

// Turns scores into powers, and gives their sum.
ANN_INLINE float exponentiate(float *row, ptrdiff_t count, float largest, float slope) {
    vf sum = {0};
    EACH_VECTOR(count, {
        const vf power = evaluate_power(split_power(vf_max(vf_set(-127), (vf_load(row + at) - largest) * slope), 1));
        vf_store(row + at, power);
        sum += INSIDE(power, 0);
    })
    return vf_sum(sum);
}

// Each pass goes over all the rows, so that no row waits for the sum across the lanes of the last.
void weigh_band(const weighing_args *args, const ann_task *task, ptrdiff_t head, ptrdiff_t first, ptrdiff_t rows,
                float *scores, ptrdiff_t pitch) {
    const ptrdiff_t count = args->count;
    for (const score_edit_args *edit = args->edits; edit < args->edits + args->edit_count; edit++) {
        const char *mask = matrix_row(&edit->mask, task, head, first);
        for (ptrdiff_t m = 0; m < rows; m++)
            edit_row(edit, scores + m * pitch, mask + m * edit->mask.row_stride, count);
    }
    float largest[MAX_BAND_ROWS], sums[MAX_BAND_ROWS];
    for (ptrdiff_t m = 0; m < rows; m++) largest[m] = row_largest(scores + m * pitch, count, 1);
    for (ptrdiff_t m = 0; m < rows; m++)
        sums[m] = exponentiate(scores + m * pitch, count, largest[m], args->beta * LOG2_E);
    for (ptrdiff_t m = 0; m < rows; m++) {
        float *row = scores + m * pitch;
        const float share = 1 / sums[m];
        if (ANN_UNLIKELY(isnan(share) && args->clears_nan))
            memset(row, 0, (size_t)count * sizeof(float));
        else
            EACH_VECTOR(count, vf_store(row + at, vf_load(row + at) * share))
    }
}
