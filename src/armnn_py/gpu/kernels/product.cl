// Convolutions of NHWC images, plain, grouped or transposed. A matrix product is one with a single tap.
//
// A work-item keeps a tile of PIXELS pixels by LANES filters in registers, and walks the depth 128 bits at a time. Its
// weights are one panel of [tap][depth][LANES], which it reads from start to end.

#include "epilogue.cl"
#include "terms.cl"
#include "window.cl"

// The inputs that one 128-bit load gives.
typedef union {
    JOIN(TERM, BLOCK) all;
    TERM each[BLOCK];
} Block;

// The weights that one load gives: 128 bits, or a whole vector if that is more.
#if LANES > BLOCK
#define SLAB LANES
#else
#define SLAB BLOCK
#endif
typedef union {
    JOIN(TERM, SLAB) all;
    Terms vectors[SLAB / LANES];
} Slab;

// Products that do not depend on each other: a convolution's groups, or a batch of matrices. Steps are in elements.
typedef struct {
    int input_step, weights_step, output_step;
} Groups;

typedef struct {
    Window vertical, horizontal;
    int is_transposed, has_adjacent_taps;
    int pixels, depth, filters;           // of one group
    int input_channels, output_channels;  // from one pixel to the next
    int tile_pixels, tiles, spread;       // a tile's pixels are `spread` apart
    int filters_step;                     // 0 if all panels have the same Filters
    int input_zero_point;
    Groups groups;
} Product;

// The inputs that a tap reads for four outputs, or -1. A transposed window is walked from its outputs too.
INLINE int4 inputs_at(int4 outputs, int tap, const Window window, bool is_transposed) {
    int4 inputs = outputs * window.stride + tap * window.dilation - window.before;
    if (is_transposed) {
        const int4 spaced = outputs + window.before - tap * window.dilation;
        inputs = spaced / window.stride;
        inputs = inputs * window.stride == spaced ? inputs : -1;
    }
    return inputs < window.inputs ? inputs : -1;
}

// Adds the products of the first `count` positions of one block of depth.
INLINE void multiply_block(Sums sums[PIXELS], const int tile_pixels, int count, __global const INPUT *input,
                           const int offsets[PIXELS], __global const SECOND *weights, TERM input_zero_point,
                           Terms weight_zero_points) {
    Block inputs[PIXELS];
    Slab panel;
    UNROLL for (int pixel = 0; pixel < PIXELS; pixel++) {
        if (pixel < tile_pixels)
            inputs[pixel].all = CENTRED(LOAD_TERMS(BLOCK, input + offsets[pixel]), input_zero_point);
    }
    UNROLL for (int position = 0; position < BLOCK; position++) {
        if (position < count) {
            const int vector = position % (SLAB / LANES);
            if (vector == 0) panel.all = LOAD_TERMS(SLAB, weights + position * LANES);
            const Sums factors = TO_SUMS(CENTRED(panel.vectors[vector], weight_zero_points));
            UNROLL for (int pixel = 0; pixel < PIXELS; pixel++) {
                if (pixel < tile_pixels) sums[pixel] += (SUM)inputs[pixel].each[position] * factors;
            }
        }
    }
}

// Adds `depth` terms that follow each other from the input pixels `sources`. The sums of those that are -1 are made and
// dropped, which keeps tests for padding out of the inner loop.
INLINE void multiply_terms(Totals totals[PIXELS], const int tile_pixels, int4 sources, int depth, const Product product,
                           __global const INPUT *input, __global const SECOND *weights, Terms weight_zero_points) {
    const int run = sizeof(SUM) == 2 ? HALF_RUN : RUN;
    int offsets[PIXELS], is_inside[PIXELS];
    vstore4(max(sources, 0) * product.input_channels, 0, offsets);
    vstore4(sources >= 0, 0, is_inside);
    for (int start = 0; start < depth; start += run) {
        const int end = min(start + run, depth);
        Sums sums[PIXELS] = {0, 0, 0, 0};
        int at = start;
        for (; at + BLOCK <= end; at += BLOCK) {
            multiply_block(sums, tile_pixels, BLOCK, input + at, offsets, weights + at * LANES,
                           product.input_zero_point, weight_zero_points);
        }
        if (at < end) {
            multiply_block(sums, tile_pixels, end - at, input + at, offsets, weights + at * LANES,
                           product.input_zero_point, weight_zero_points);
        }
        UNROLL for (int pixel = 0; pixel < PIXELS; pixel++) {
            if (pixel < tile_pixels && is_inside[pixel]) totals[pixel] += TO_TOTALS(sums[pixel]);
        }
    }
}

__kernel void product(int items, __global const INPUT *input, __global const SECOND *weights,
                      __global const Filters *filters, __global const OUTPUT *residual, __global OUTPUT *output,
                      Product product, Epilogue epilogue) {
    ITEM_OR_RETURN(item);
    const Window vertical = product.vertical, horizontal = product.horizontal;
    const int panels = ceil_div(product.filters, LANES), panel = next_digit(&item, panels);
    int tile = next_digit(&item, product.tiles);
    const int group = item, phase = product.spread > 1 ? next_digit(&tile, product.spread) : 0;
    const int first_pixel = tile * product.tile_pixels * product.spread + phase;
    input += group * product.groups.input_step;
    weights += group * product.groups.weights_step + panel * vertical.size * horizontal.size * product.depth * LANES;
    filters += (group * panels + panel) * product.filters_step;

    // Past the tile's last pixel, that one is repeated.
    const int4 steps = min((int4)(0, 1, 2, 3), product.tile_pixels - 1);
    int4 x = min(first_pixel + steps * product.spread, product.pixels - 1), y = 0, image = 0;
    if (product.pixels > horizontal.outputs) {
        const int4 line = x / horizontal.outputs;
        image = line / vertical.outputs;
        x -= line * horizontal.outputs;
        y = line - image * vertical.outputs;
    }

    const Terms zero_points = VECTOR(JOIN(convert_, TERM))(filters->zero_point);
    const Totals start = TO_TOTALS(filters->start);
    Totals totals[PIXELS] = {start, start, start, start};
    // Away from the edges, a row of taps reads one stretch of memory. That matters most for an image of few channels.
    const int4 left = x * horizontal.stride - horizontal.before;
    const bool is_inside = all(left >= 0 && left + horizontal.size <= horizontal.inputs);
    const int taps = product.has_adjacent_taps && is_inside ? horizontal.size : 1, depth = taps * product.depth;
    for (int row = 0; row < vertical.size; row++) {
        const int4 rows = inputs_at(y, row, vertical, product.is_transposed);
        for (int column = 0; column < horizontal.size; column += taps, weights += depth * LANES) {
            const int4 columns = inputs_at(x, column, horizontal, product.is_transposed),
                       is_outside = (rows | columns) < 0;
            if (all(is_outside)) continue;
            const int4 sources = is_outside ? -1 : (image * vertical.inputs + rows) * horizontal.inputs + columns;
            if (product.tile_pixels == 1) {
                multiply_terms(totals, 1, sources, depth, product, input, weights, zero_points);
            } else {
                multiply_terms(totals, PIXELS, sources, depth, product, input, weights, zero_points);
            }
        }
    }

    const int filter = panel * LANES, origin = group * product.groups.output_step + filter;
    UNROLL for (int step = 0; step < PIXELS; step++) {
        const int pixel = first_pixel + step * product.spread;
        if (step < product.tile_pixels && pixel < product.pixels) {
            finish(real_totals(totals[step], filters), origin + pixel * product.output_channels,
                   product.filters - filter, epilogue, residual, output);
        }
    }
}
