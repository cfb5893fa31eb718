// What attention's kernel is given, and which keys each query may see.
#pragma once

#include "matmul/arguments.h"

ANN_ENUM(mask_kind, {MASK_ADD, MASK_SUBTRACT, MASK_MULTIPLY, MASK_KEEP, MASK_DROP});

// For each matrix of the stack: `queries` is [rows, depth], `keys` [key_count, depth], `values` [key_count, width] and
// `output` [rows, width]; the masks and the optional `weights` are [rows, key_count]. Keys and values are contiguous
// along either axis, and the others along their rows. A unit is one of a matrix's `bands`, which are of even heights.
//
// Matrices of one row are a token's heads, and are cut so that it reads the cache once and in order. Each `group` of
// neighbours shares its keys and values, and it is the group that is cut into bands. A unit is such a band of each of
// `interleaved` groups, with one of `chunks` even parts of the keys. If there are several chunks, their results go to
// `partials`, for `join_chunks`.
//
// Row m is at `first_position + m`; the optional `key_counts`, of `count_bytes` each, add to that.
// The other fields are those of AttentionDescriptor, with its scale split between the queries and the scores.
ANN_ARGUMENTS(attention_args, {
    matrices_args queries, keys, values, output, weights, key_counts, masks[4];
    ann_tensor partials;
    ptrdiff_t rows, bands, group, interleaved, chunks;
    ptrdiff_t key_count, depth, width, count_bytes, mask_count;
    ptrdiff_t first_position, keys_before, keys_after;
    int32_t mask_kinds[4];
    float query_scale, score_scale, softcap, fill, beta;
    bool zeroes_blind_rows, zeroes_nan_rows;
    ptrdiff_t queries_at, scores_at, floats_at, sums_at, keys_at, values_at;  // in the scratch
    ptrdiff_t query_pitch, score_pitch, sum_pitch;                            // in items, with a vector to spare
});

typedef struct {
    ptrdiff_t begin, end;
} key_range;

// What a softmax has subtracted from some scores, and then divided their powers by.
typedef struct {
    float largest, sum;
} softmax_terms;

// For each head and each chunk of the keys: the result if they were all that there is.
typedef struct {
    softmax_terms terms;  // the sum is negative if the chunk is empty
    float values[];
} partial_result;

ANN_INLINE partial_result *partial_at(void *partials, ptrdiff_t index, ptrdiff_t width) {
    return (partial_result *)((char *)partials +
                              (size_t)index * (sizeof(partial_result) + (size_t)width * sizeof(float)));
}

// Some neighbouring rows of one matrix, or with `spans_heads` the only rows of neighbouring matrices.
typedef struct {
    ptrdiff_t matrix, first, rows;
    bool spans_heads;
    ptrdiff_t key_count;  // those that are not padding
    key_range unbarred;   // of those, all that the mask leaves open to any row
    int64_t position;     // of the matrix's first row
} query_band;

typedef struct {
    char *start;
    ptrdiff_t stride;
} band_rows;

ANN_INLINE band_rows rows_of(const matrices_args *stack, const ann_task *task, const query_band *band) {
    char *start = matrix_row(stack, task, band->matrix, band->first);
    if (!band->spans_heads || band->rows == 1) return (band_rows){start, stack->row_stride};
    return (band_rows){start, matrix_row(stack, task, band->matrix + 1, 0) - start};
}

ANN_INLINE ptrdiff_t nearest_in(key_range range, int64_t key) {
    return (ptrdiff_t)(key < range.begin ? range.begin : key < range.end ? key : range.end);
}

// Neither end ever falls from one row to the next.
ANN_INLINE key_range reach_of_row(const attention_args *args, const query_band *band, ptrdiff_t m) {
    const int64_t position = band->position + (band->spans_heads ? 0 : band->first + m);
    const key_range all = band->unbarred;
    return (key_range){args->keys_before < 0 ? all.begin : nearest_in(all, position - args->keys_before),
                       args->keys_after < 0 ? all.end : nearest_in(all, position + args->keys_after + 1)};
}

ANN_INLINE key_range reach_of_band(const attention_args *args, const query_band *band) {
    return (key_range){reach_of_row(args, band, 0).begin, reach_of_row(args, band, band->rows - 1).end};
}

ANN_INLINE bool has_one_reach(const attention_args *args, const query_band *band) {
    const key_range first = reach_of_row(args, band, 0), last = reach_of_row(args, band, band->rows - 1);
    return first.begin == last.begin && first.end == last.end;
}
