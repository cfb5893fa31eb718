// What Winograd's kernel shares with its guard: the arguments, and where a tile's pixels are.
#pragma once

#include "convolution/winograd.h"

ANN_ARGUMENTS(winograd_args, {
    source_args source;
    image_args output;
    bands_args bands;  // of whole rows of tiles
    epilogue_args epilogue;
    ptrdiff_t size, batch_tiles, chunk_columns, depth;
    const ptrdiff_t *chains;  // where each of the equal parts of the depth starts, whose sums are made apart
    ptrdiff_t chain_count, chain_length;
    const char *panels;
    ptrdiff_t panel_vectors, position_bytes;
    const char *biases;  // reals, or in q8 int32, up to a whole vector
    const float *scales;
    float largest_sum;  // q8, without the bias
    // In the scratch, inputs and products are [position][tile][channel]. A pitch is from tile to tile.
    ptrdiff_t input_pitch, product_pitch;
    ptrdiff_t inputs_at, inputs_stride, products_at, products_stride;
    ptrdiff_t padding_at, discard_at;  // one pixel each, standing in for those outside the image

    // For the guard, which floats have unless fast math is on. The tables go by channel, up to a whole vector.
    const float *gains;                // what a unit of input adds to the magnitudes of an output's terms
    const float *error_gains;          // what its square adds to the square of the magnitude that its tile calls for
    float most_squares;                // of one lane's inputs in a tile; beyond it the transforms might overflow
    const char *direct_panels;         // with a tap for each row of the window
    ptrdiff_t verdicts_at, staged_at;  // one for each tile of a batch; the inputs of one tile
});

// A batch of a band's tiles, which are numbered row by row.
typedef struct {
    const block *band;
    ptrdiff_t first, count, per_row;
} tile_batch;

// The addresses of a square of pixels; `outside` for those that the image does not have.
ANN_INLINE void locate(char *pixels[], char *start, const image_args *image, ptrdiff_t top, ptrdiff_t left,
                       ptrdiff_t height, ptrdiff_t width, char *outside, const int span) {
    const ptrdiff_t corner = top * image->row_stride + left * image->pixel_stride;
    const bool is_inside = top >= 0 && left >= 0 && top + span <= height && left + span <= width;
    for (int y = 0; y < span; y++) {
        const uintptr_t row = (uintptr_t)start + (uintptr_t)(corner + y * image->row_stride);
        EACH(x, span) pixels[y * span + x] = (char *)(row + (uintptr_t)(x * image->pixel_stride));
        if (is_inside) continue;
        const bool has_row = (size_t)(top + y) < (size_t)height;
        EACH(x, span) if (!has_row || (size_t)(left + x) >= (size_t)width) pixels[y * span + x] = outside;
    }
}
