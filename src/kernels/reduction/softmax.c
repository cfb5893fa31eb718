// Softmax and its logarithm. The f32 build serves every float type, and the q8 build every quantised one.
#include "reduction/lanes.h"
#include "reduction/rows.h"

#if defined(ANN_Q8)
#define vf_fma(a, b, c) ((a) * (b) + (c))  // the same bits with and without fused multiply-adds
#endif
#include "simd/functions.h"

enum { LONGEST_FLOAT_SUM = 4096 };  // the sums of a longer row's pieces are added in float64

// `beta` is positive. Each kernel reads its own frame.
ANN_ARGUMENTS(softmax_args, {
    rows_args rows;
    lanes_args lanes;
    float beta;
    bool is_log;
});

// For a `gap` that is not positive.
ANN_INLINE vf power_of(vf gap, float beta) {
    return evaluate_power(split_power(vf_max(vf_set(-127), gap * (beta * LOG2_E)), 1));
}

// A sum of powers in two parts, or the 1 of a dominant element would swallow the others, which are its logarithm.
typedef struct {
    vf ones, rest;
} split_sum;

ANN_INLINE split_sum add_power(split_sum sum, vf gap, float beta) {
    const vi is_largest = gap == 0;
    return (split_sum){sum.ones + (vf)(is_largest & (vi)vf_set(1)),
                       sum.rest + (vf)(~is_largest & (vi)power_of(gap, beta))};
}

ANN_INLINE vf log_of(split_sum sum) {
    const vf excess = (sum.ones - 1) + sum.rest;
    return vf_select(excess < 0.5f, vf_log1p_near_zero(excess), vf_log(excess + 1));
}

static void softmax_row(const void *arguments, const float *row, float *out, ptrdiff_t length) {
    const float largest = row_largest(row, length, 1), beta = ((const softmax_args *)arguments)->beta;
    double total = 0;
    for (ptrdiff_t first = 0; first < length; first += LONGEST_FLOAT_SUM) {
        const ptrdiff_t count = ann_min(LONGEST_FLOAT_SUM, length - first);
        vf sums[BLOCK_VECTORS];
        fill_block(sums, 0);
        EACH_VECTOR(count, {
            const vf power = power_of(vf_load(row + first + at) - largest, beta);
            vf_store(out + first + at, power);
            sums[part] += INSIDE(power, 0);
        })
        total += block_sum(sums);
    }
    const float share = 1 / (float)total;
    EACH_VECTOR(length, vf_store(out + at, vf_load(out + at) * share))
}

static void log_softmax_row(const void *arguments, const float *row, float *out, ptrdiff_t length) {
    const float largest = row_largest(row, length, 1), beta = ((const softmax_args *)arguments)->beta;
    double all_ones = 0, all_rests = 0;
    for (ptrdiff_t first = 0; first < length; first += LONGEST_FLOAT_SUM) {
        const ptrdiff_t count = ann_min(LONGEST_FLOAT_SUM, length - first);
        vf ones[BLOCK_VECTORS], rests[BLOCK_VECTORS];
        fill_block(ones, 0), fill_block(rests, 0);
        EACH_VECTOR(count, {
            const vf gap = INSIDE(vf_load(row + first + at) - largest, -INFINITY);
            const split_sum sum = add_power((split_sum){ones[part], rests[part]}, gap, beta);
            ones[part] = sum.ones, rests[part] = sum.rest;
        })
        all_ones += block_sum(ones), all_rests += block_sum(rests);
    }
    const vf logarithm = log_of((split_sum){vf_set((float)all_ones), vf_set((float)all_rests)});
    EACH_VECTOR(length, vf_store(out + at, (vf_load(row + at) - largest) * beta - logarithm))
}

ANN_INLINE void find_largest(vf largest[STRIP_VECTORS], float *strip, ptrdiff_t length) {
    EACH_OF_STRIP largest[part] = vf_load(in_strip(strip, 0, part));
    for (ptrdiff_t at = 1; at < length; at++) {
        EACH_OF_STRIP largest[part] = vf_max(largest[part], vf_load(in_strip(strip, at, part)));
    }
}

static void softmax_strip(const void *arguments, float *strip, ptrdiff_t length) {
    const float beta = ((const softmax_args *)arguments)->beta;
    vf largest[STRIP_VECTORS], sums[STRIP_VECTORS] = {0};
    find_largest(largest, strip, length);
    for (ptrdiff_t at = 0; at < length; at++) {
        EACH_OF_STRIP {
            const vf power = power_of(vf_load(in_strip(strip, at, part)) - largest[part], beta);
            vf_store(in_strip(strip, at, part), power);
            sums[part] += power;
        }
    }
    EACH_OF_STRIP sums[part] = 1 / sums[part];
    for (ptrdiff_t at = 0; at < length; at++) {
        EACH_OF_STRIP vf_store(in_strip(strip, at, part), vf_load(in_strip(strip, at, part)) * sums[part]);
    }
}

static void log_softmax_strip(const void *arguments, float *strip, ptrdiff_t length) {
    const float beta = ((const softmax_args *)arguments)->beta;
    vf largest[STRIP_VECTORS];
    find_largest(largest, strip, length);
    for (int part = 0; part < STRIP_VECTORS; part++) {
        split_sum sum = {vf_set(0), vf_set(0)};
        for (ptrdiff_t at = 0; at < length; at++) {
            sum = add_power(sum, vf_load(in_strip(strip, at, part)) - largest[part], beta);
        }
        const vf logarithm = log_of(sum);
        for (ptrdiff_t at = 0; at < length; at++) {
            float *x = in_strip(strip, at, part);
            vf_store(x, (vf_load(x) - largest[part]) * beta - logarithm);
        }
    }
}

static void softmax(const void *arguments, const ann_task *task) {
    const softmax_args *args = arguments;
    ANN_SHARED(each_row)(&args->rows, task, args->is_log ? log_softmax_row : softmax_row, args);
}

static void softmax_lanes(const void *arguments, const ann_task *task) {
    const softmax_args *args = arguments;
    ANN_SHARED(each_strip)(&args->lanes, task, args->is_log ? log_softmax_strip : softmax_strip, args);
}

ANN_EXPORT(softmax, ANN_KERNEL(softmax, softmax_args), ANN_KERNEL(softmax_lanes, softmax_args));
