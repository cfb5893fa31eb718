// What the kernels that read compact weights share.
#pragma once

#include "compact/arguments.h"
#include "simd/simd.h"

enum { WORD_ROW_BYTES = PANEL_COLUMNS * sizeof(uint32_t), PANEL_VECTORS = PANEL_COLUMNS / LANES };

ANN_INLINE ptrdiff_t padded_depth(const compact_args *weights) { return weights->blocks * weights->padded_block; }

// A panel's share of one stream.
ANN_INLINE ptrdiff_t panel_bytes(const compact_args *weights) {
    return padded_depth(weights) * PANEL_COLUMNS * weights->bits / 16;
}

// A place in both streams of codes.
typedef struct {
    const char *even, *odd;
} cursor;
_Static_assert(sizeof(cursor) == CODE_STREAMS * sizeof(char *), "the packer deals lines to these");

// At the first codes of a column.
ANN_INLINE cursor first_codes(const compact_args *weights, ptrdiff_t column) {
    const ptrdiff_t bytes = panel_bytes(weights), lane = column % PANEL_COLUMNS * (weights->bits < 16 ? 4 : 2);
    const char *even = weights->codes + column / PANEL_COLUMNS * bytes + lane;
    return (cursor){even, even + ann_divide_up(weights->columns, PANEL_COLUMNS) * bytes};
}

ANN_INLINE const char *line_at(cursor codes, int line) {
    return (line % 2 ? codes.odd : codes.even) + line / 2 * WORD_ROW_BYTES;
}

ANN_INLINE cursor moved(cursor codes, ptrdiff_t bytes) { return (cursor){codes.even + bytes, codes.odd + bytes}; }

// The bytes of each stream that so much depth takes.
ANN_INLINE int stream_bytes(int depth, int bits) { return depth * bits * PANEL_COLUMNS / 16; }

enum { PREFETCH_DISTANCE = 1024 };  // for kernels that read the codes as fast as memory gives them

// Asks for some `bytes` of each stream, which lie a `distance` ahead.
ANN_INLINE void prefetch_codes(cursor codes, ptrdiff_t distance, const int bytes) {
    ANN_UNROLL
    for (int at = 0; at < bytes; at += WORD_ROW_BYTES) {
        __builtin_prefetch((const void *)((uintptr_t)codes.even + (uintptr_t)(distance + at)), 0, 2);
        __builtin_prefetch((const void *)((uintptr_t)codes.odd + (uintptr_t)(distance + at)), 0, 2);
    }
}

// Where a column's scale and zero point of the first block are. Those of each next block are PANEL_COLUMNS further.
ANN_INLINE ptrdiff_t first_block(const compact_args *weights, ptrdiff_t column) {
    return column / PANEL_COLUMNS * weights->blocks * PANEL_COLUMNS + column % PANEL_COLUMNS;
}

ANN_INLINE vf load_scales(const compact_args *weights, ptrdiff_t at) {
    return weights->has_half_scales ? vf_load_half((const half *)weights->scales + at)
                                    : vf_load((const float *)weights->scales + at);
}

ANN_INLINE vf load_zero_points(const compact_args *weights, ptrdiff_t at) {
    return vf_from_int(vi_load_bytes((const int8_t *)weights->zero_points + at) & UINT8_MAX);
}

ANN_INLINE vf load_bias(const compact_product_args *args, ptrdiff_t column) {
    return args->bias ? vf_load(args->bias + column) : vf_set(0);
}

// Stores the lanes that lie before the last column.
ANN_INLINE void store_columns(float *target, vf x, ptrdiff_t columns_left) {
    if (columns_left >= LANES)
        vf_store(target, x);
    else if (columns_left > 0)
        vf_store_n(target, x, columns_left);
}

// Copies a row with zeros where the weights are filled up.
ANN_INLINE void spread_row(const compact_args *weights, float *target, const float *row) {
    memset(target, 0, (size_t)padded_depth(weights) * sizeof(float));
    for (ptrdiff_t at = 0; at < weights->depth; at += weights->block_size, target += weights->padded_block)
        memcpy(target, row + at, (size_t)ann_min(weights->block_size, weights->depth - at) * sizeof(float));
}

// The units of a task that lie in one band.
typedef struct {
    ptrdiff_t units, rows, first_column, end_column;
    const char *input;
    char *output;       // the band's first column
    bool has_new_rows;  // else the scratch still holds them
} band_part;

ANN_INLINE band_part locate_band_part(const compact_product_args *args, const ann_task *task, ptrdiff_t unit) {
    const ptrdiff_t panels = ann_divide_up(args->weights.columns, PANEL_COLUMNS);
    const ptrdiff_t band = unit / panels, first = unit % panels, units = ann_min(panels - first, task->end - unit);
    const ptrdiff_t row = args->rows * band / args->bands;
    return (band_part){
        .units = units,
        .rows = args->rows * (band + 1) / args->bands - row,
        .first_column = first * PANEL_COLUMNS,
        .end_column = ann_min((first + units) * PANEL_COLUMNS, args->weights.columns),
        .input = (const char *)ann_address(task, args->input) + row * args->input_stride,
        .output = (char *)ann_address(task, args->output) + row * args->output_stride,
        .has_new_rows = first == 0 || !task->continues,
    };
}

#define activate_floats ANN_JOIN(activate, f32, ANN_BASELINE)
void activate_floats(const activation_args *args, const float *in, float *out, ptrdiff_t count);

ANN_INLINE void activate_band_part(const compact_product_args *args, const band_part *part) {
    for (ptrdiff_t m = 0; m < part->rows && args->activation.function != FUNCTION_NONE; m++) {
        float *row = (float *)(part->output + m * args->output_stride) + part->first_column;
        activate_floats(&args->activation, row, row, part->end_column - part->first_column);
    }
}
