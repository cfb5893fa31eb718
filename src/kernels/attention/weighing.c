#include "attention/weighing.h"

#include <float.h>

#include "attention/runs.h"
#include "reduction/rows.h"
#include "simd/functions.h"

static const float BARRIER = -1e30f;  // no score makes up for this
enum { BARRED_BLOCK = 16 };

// Whether a row of a mask bars all of a block of keys.
ANN_INLINE bool bars(mask_kind kind, const char *mask, ptrdiff_t first) {
    vi open = {0};
    ANN_UNROLL
    for (ptrdiff_t at = first; at < first + BARRED_BLOCK; at += LANES) {
        open |= kind == MASK_ADD ? ~(vf_read((const element *)mask + at) <= BARRIER)
                                 : (vi_load_bytes((const int8_t *)mask + at) == 0) ^ -(int32_t)(kind == MASK_KEEP);
    }
    return vf_sum(vf_from_int(open)) == 0;
}

void skip_barred_keys(const attention_args *args, const ann_task *task, query_band *band) {
    const mask_kind kind = (mask_kind)args->mask_kinds[0];
    const bool can_bar = kind == MASK_ADD || ((kind == MASK_KEEP || kind == MASK_DROP) && args->fill <= BARRIER);
    if (args->mask_count != 1 || !can_bar || args->beta < 0x1p-20f) return;
    const band_rows masks = rows_of(&args->masks[0], task, band);
    key_range open = {band->key_count, 0};
    for (ptrdiff_t m = band->rows - 1; m >= 0; m--) {
        const char *mask = masks.start + m * masks.stride;
        const key_range reach = reach_of_row(args, band, m);
        if (reach.end - reach.begin < BARRED_BLOCK) return;
        ptrdiff_t begin = reach.begin, end = reach.end;
        const ptrdiff_t last = end - BARRED_BLOCK;
        while (bars(kind, mask, begin)) {
            if (begin == last) return;  // a row that is barred from all keys weighs them all alike
            begin = ann_min(begin + BARRED_BLOCK, last);
        }
        while (end - BARRED_BLOCK > begin && end > open.end && bars(kind, mask, end - BARRED_BLOCK))
            end -= BARRED_BLOCK;
        open = (key_range){ann_min(open.begin, begin), ann_max(open.end, end)};
        if (open.begin == 0 && open.end == band->key_count) return;
    }
    band->unbarred = open;
}

static void scale_row(const attention_args *args, float *row, ptrdiff_t count) {
    const float scale = args->score_scale, cap = args->softcap;
    for (ptrdiff_t at = 0; at < count; at += LANES) {
        const vf x = vf_load(row + at) * scale;
        vf_store(row + at, cap > 0 ? vf_tanh(x / cap) * cap : x);
    }
}

static void combine_row(mask_kind kind, float *row, const element *mask, ptrdiff_t count) {
    for (ptrdiff_t at = 0; at < count; at += LANES) {
        const vf x = vf_load(row + at), operand = read_up_to(mask + at, count - at);
        vf_store(row + at, kind == MASK_ADD ? x + operand : kind == MASK_SUBTRACT ? x - operand : x * operand);
    }
}

static void fill_row(bool keeps, float fill, float *row, const int8_t *mask, ptrdiff_t count) {
    for (ptrdiff_t at = 0; at < count; at += LANES) {
        const vb few = count - at < LANES ? vb_load_n(mask + at, count - at) : vb_set(0);
        const vi is_clear = vi_load_bytes(count - at < LANES ? (const int8_t *)&few : mask + at) == 0;
        vf_store(row + at, vf_select(is_clear ^ -(int32_t)keeps, vf_load(row + at), vf_set(fill)));
    }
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

ANN_INLINE void normalize(const attention_args *args, float *row, ptrdiff_t count, float sum, bool is_chunk) {
    const float share = 1 / sum;  // for a blind row this is infinite, and its weights NaN
    if (ANN_UNLIKELY(!(sum > 0)) && (args->zeroes_nan_rows || (sum == 0 && (is_chunk || args->zeroes_blind_rows)))) {
        memset(row, 0, (size_t)count * sizeof(float));
    } else {
        EACH_VECTOR(count, vf_store(row + at, vf_load(row + at) * share))
    }
}

// The row starts with the first of the outer keys.
ANN_INLINE void clear_outside(void *row, size_t item_bytes, key_range inner, key_range outer) {
    if (outer.begin < inner.begin) memset(row, 0, (size_t)(inner.begin - outer.begin) * item_bytes);
    if (inner.end < outer.end) {
        memset((char *)row + (size_t)(inner.end - outer.begin) * item_bytes, 0,
               (size_t)(outer.end - inner.end) * item_bytes);
    }
}

void weigh(const attention_args *args, const ann_task *task, const query_band *band, key_range needed, float *scores,
           softmax_terms *terms) {
    const ptrdiff_t rows = band->rows;
    key_range reach[WEIGHED_ROWS];
    ptrdiff_t counts[WEIGHED_ROWS];
    float *seen[WEIGHED_ROWS], largest[WEIGHED_ROWS], sums[WEIGHED_ROWS];
    for (ptrdiff_t m = 0; m < rows; m++) {
        reach[m] = reach_of_row(args, band, m);
        seen[m] = scores + m * args->score_pitch + (reach[m].begin - needed.begin),
        counts[m] = reach[m].end - reach[m].begin;
        if (args->score_scale != 1 || args->softcap > 0) scale_row(args, seen[m], counts[m]);
    }
    for (ptrdiff_t index = 0; index < args->mask_count; index++) {
        const mask_kind kind = (mask_kind)args->mask_kinds[index];
        const band_rows masks = rows_of(&args->masks[index], task, band);
        for (ptrdiff_t m = 0; m < rows; m++) {
            const char *mask = masks.start + m * masks.stride;
            if (kind == MASK_KEEP || kind == MASK_DROP) {
                fill_row(kind == MASK_KEEP, args->fill, seen[m], (const int8_t *)mask + reach[m].begin, counts[m]);
            } else {
                combine_row(kind, seen[m], (const element *)mask + reach[m].begin, counts[m]);
            }
        }
    }
    // With a finite largest score, the powers of a blind row add up to zero, which tells it from one with a NaN.
    for (ptrdiff_t m = 0; m < rows; m++) {
        const float found = row_largest(seen[m], counts[m], 1);
        largest[m] = found > -FLT_MAX ? found : -FLT_MAX;
    }
    for (ptrdiff_t m = 0; m < rows; m++) sums[m] = exponentiate(seen[m], counts[m], largest[m], args->beta * LOG2_E);
    for (ptrdiff_t m = 0; m < rows; m++) {
        normalize(args, seen[m], counts[m], sums[m], terms != NULL);
        if (terms) terms[m] = (softmax_terms){largest[m], counts[m] ? sums[m] : -1};
        clear_outside(scores + m * args->score_pitch, sizeof(float), reach[m], needed);
    }
    if (!ann_address(task, args->weights.data)) return;
    const band_rows outputs = rows_of(&args->weights, task, band);
    for (ptrdiff_t m = 0; m < rows; m++) {
        char *weights = outputs.start + m * outputs.stride;
        narrow_run((element *)weights + reach[m].begin, seen[m], counts[m]);
        clear_outside(weights, sizeof(element), reach[m], (key_range){0, args->key_count});
    }
}
