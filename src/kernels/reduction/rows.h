// The frame of kernels that work on each row of a matrix in float32.
#pragma once

#include "conversion/floats.h"

// Rows of `length` elements, `stride` elements apart, give dense rows of `results`. The optional `addend` has the
// input's layout and is added to it first. A unit is one row, and `group` rows are converted at a time; the scratch
// holds three times `group * stride + 2 * ROW_BLOCK` floats.
ANN_ARGUMENTS(rows_args, {
    ann_tensor input, addend, output;
    format_args source, target;
    ptrdiff_t length, stride, results, group;
});

// Rows are read and written in whole blocks. Sums keep one total per place in a block, whatever the vector width, so
// they are the same on every variant.
enum { ROW_BLOCK = 16 };
enum { LARGEST_RADIUS = 32 };  // of the window in local_response.c

// May read, and write if it has as many results, up to the end of a row's last block.
typedef void row_function(const void *arguments, const float *row, float *results, ptrdiff_t length);

#if defined(ANN_VARIANT)
#include <math.h>

#include "simd/doubles.h"
#include "simd/shuffles.h"

enum { BLOCK_VECTORS = ROW_BLOCK / LANES };

void ANN_SHARED(each_row)(const rows_args *rows, const ann_task *task, row_function *function, const void *arguments);

// Runs a statement for each vector of a row. It sees the vector's place `at`, its `part` of the block, and
// `INSIDE(value, otherwise)`, which replaces the lanes beyond the row.
#define EACH_VECTOR(length, ...)                                                                       \
    {                                                                                                  \
        ptrdiff_t block = 0;                                                                           \
        for (; block + ROW_BLOCK <= (length); block += ROW_BLOCK) EACH_PART(length, true, __VA_ARGS__) \
        if (block < (length)) EACH_PART(length, false, __VA_ARGS__)                                    \
    }
#define EACH_PART(length, whole, ...)                                                                                 \
    {                                                                                                                 \
        ANN_UNROLL                                                                                                    \
        for (int part = 0; part < BLOCK_VECTORS; part++) {                                                            \
            const ptrdiff_t at = block + part * LANES;                                                                \
            if (!(whole) && at >= (length)) break;                                                                    \
            __attribute__((unused)) const vi inside = (whole) ? vi_set(-1) : lane_numbers() < (int32_t)((length)-at); \
            __VA_ARGS__;                                                                                              \
        }                                                                                                             \
    }
#define INSIDE(value, otherwise) vf_select(inside, value, vf_set(otherwise))

ANN_INLINE void fill_block(vf block[BLOCK_VECTORS], float value) {
    ANN_UNROLL
    for (int part = 0; part < BLOCK_VECTORS; part++) block[part] = vf_set(value);
}

ANN_INLINE float block_sum(const vf block[BLOCK_VECTORS]) {
    typedef float quarter __attribute__((vector_size(16)));
    quarter quarters[4];
    ANN_UNROLL
    for (int index = 0; index < 4; index++) {
        const vf x = block[index * 4 / LANES];
        const int lane = index * 4 % LANES;
        quarters[index] = (quarter){x[lane], x[lane + 1], x[lane + 2], x[lane + 3]};
    }
    const quarter sums = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

ANN_INLINE float block_largest(const vf block[BLOCK_VECTORS]) {
    vf largest = block[0];
    ANN_UNROLL
    for (int part = 1; part < BLOCK_VECTORS; part++) largest = vf_max(largest, block[part]);
    return vf_largest(largest);
}

ANN_INLINE vf row_term(const float *at, bool is_square, float centre) {
    const vf x = vf_load(at);
    return is_square ? (x - centre) * (x - centre) : x;
}

// Four blocks are added in pairs, which is exact for equal values, and their sums in float64.
ANN_INLINE double sum_of_terms(const float *row, ptrdiff_t length, bool is_square, float centre) {
    vd totals[BLOCK_VECTORS][2];
    ANN_UNROLL
    for (int part = 0; part < BLOCK_VECTORS; part++) totals[part][0] = totals[part][1] = (vd){0};
    for (; length >= 4 * ROW_BLOCK; length -= 4 * ROW_BLOCK, row += 4 * ROW_BLOCK) {
        ANN_UNROLL
        for (int part = 0; part < BLOCK_VECTORS; part++) {
#define TERM(block) row_term(row + (block)*ROW_BLOCK + part * LANES, is_square, centre)
            vd_accumulate(totals[part], (TERM(0) + TERM(1)) + (TERM(2) + TERM(3)));
#undef TERM
        }
    }
    EACH_VECTOR(length, vd_accumulate(totals[part], INSIDE(row_term(row + at, is_square, centre), 0)))
    typedef double pair __attribute__((vector_size(16)));
    pair pairs[ROW_BLOCK / 2];
    ANN_UNROLL
    for (int index = 0; index < ROW_BLOCK / 2; index++) {
        const vd x = totals[index * 2 / LANES][index * 4 / LANES % 2];
        pairs[index] = (pair){x[index * 2 % (LANES / 2)], x[index * 2 % (LANES / 2) + 1]};
    }
    const pair sums = ((pairs[0] + pairs[4]) + (pairs[2] + pairs[6])) + ((pairs[1] + pairs[5]) + (pairs[3] + pairs[7]));
    return sums[0] + sums[1];
}

ANN_INLINE double row_sum(const float *row, ptrdiff_t length) { return sum_of_terms(row, length, false, 0); }

ANN_INLINE double squares_about(float centre, const float *row, ptrdiff_t length) {
    return sum_of_terms(row, length, true, centre);
}

// The largest of `sign * x`, for a sign of 1 or -1. It may pass over a NaN.
ANN_INLINE float row_largest(const float *row, ptrdiff_t length, float sign) {
    vf largest[BLOCK_VECTORS];
    fill_block(largest, -INFINITY);
    EACH_VECTOR(length, largest[part] = vf_max(largest[part], INSIDE(vf_load(row + at) * sign, -INFINITY)))
    return block_largest(largest);
}
#endif
