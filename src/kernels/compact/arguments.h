// Weights that take fewer bits than the float32 rows that they multiply. The layout is the same on every CPU.
//
// A panel is PANEL_COLUMNS columns, each filled up to `blocks` blocks of `padded_block` weights. Codes of 4 or 8 bits
// lie as [panels][words][columns], and a word holds a column's next 32 bits of them, the first code lowest. Floats of
// 16 bits lie as [panels][depth][columns]. Scales and zero points lie as [panels][blocks][columns].
//
// The codes' even lines of 64 bytes come first, and then the odd ones: a core fetches two streams faster than one.
#pragma once

#include "elementwise/runs.h"

ANN_ENUM(compact_sizes, {PANEL_COLUMNS = 16, BLOCK_MULTIPLE = 16, CODE_STREAMS = 2, ROUNDED_RUN_BYTES = 64});

// A weight is (code - zero point) * scale, and codes are unsigned. Without `zero_points` all are `zero_point`.
// With 16 `bits` it is a float16, or with `is_bfloat` the upper half of a float32, and there is one block.
ANN_ARGUMENTS(compact_args, {
    const char *codes, *scales;
    const uint8_t *zero_points;
    ptrdiff_t depth, columns, block_size, padded_block, blocks;
    int32_t bits, zero_point;
    bool has_half_scales, is_bfloat;
});

// Rows times weights, plus an optional bias that fills whole panels. Units run across the panels, then down `bands`
// even bands of rows. The scratch starts with a band's staged rows, `pitch` bytes apart.
ANN_ARGUMENTS(compact_product_args, {
    compact_args weights;
    const float *bias;
    ann_tensor input, output;
    ptrdiff_t rows, bands, input_stride, output_stride;
    ptrdiff_t pitch, spare_at;
    activation_args activation;
});
