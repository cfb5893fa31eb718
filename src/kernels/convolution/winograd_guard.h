// Finds the outputs of a tile of floats that Winograd's transforms would spoil.
//
// The transforms mix all of a tile's inputs, so each output carries rounding errors in proportion to the whole tile's
// Euclidean norm. An output may keep them only if the magnitudes in its own window add up to enough to dwarf them.
// Every window holds one whole 2x2 quadrant of the tile's inner pixels, so four sums pass nearly all tiles at once.
#pragma once

#include <math.h>

#include "convolution/winograd_tiles.h"

// The outputs of a tile that must be written again: a bit for each, row by row.
typedef struct {
    uint16_t blank;   // its window is all zeros, so it is the bias
    uint16_t unsafe;  // it must be multiplied out directly
} verdict;

#if defined(ANN_Q8)  // which is exact
typedef char channel_sums, tile_sums;
#define is_guarded(args) false
#define start_watching(rows, columns) ((void)(rows), (void)(columns), 0)
#define watch_pixel(seen, value, y, x, size) (void)(seen)
#define watch_channels(tile, seen, args, channel, size) (void)(tile)
#define judge_tile(...) \
    (verdict) { 0 }
#define mend_batch(args, task, batch) (void)0
#else
ANN_INLINE bool is_guarded(const winograd_args *args) { return args->direct_panels != NULL; }

// Over one vector of channels, and then lane by lane over all of them. The squares of float16 need float32.
enum { HALVES = REAL_LANES / LANES };

typedef struct {
    vf squares[2][HALVES];
    vr quadrants[2][2];
} channel_sums;

typedef struct {
    vf squares, energy, quadrants[2][2];
} tile_sums;

ANN_INLINE vf widened(vr x, int part) {
#if defined(ANN_NATIVE_F16)
    return part ? vcvt_high_f32_f16(x) : vcvt_f32_f16(vget_low_f16(x));
#else
    (void)part;
    return x;
#endif
}

// NEON clears a bit only in place, which would take a copy.
ANN_INLINE vr magnitude_of(vr x) {
#if defined(ANN_NATIVE_F16)
    return vabsq_f16(x);
#elif defined(ANN_NEON)
    return vabsq_f32(x);
#else
    return vf_abs(x);
#endif
}

// A quadrant that is in no window of the image has all that it could need.
ANN_INLINE tile_sums start_watching(int rows, int columns) {
    tile_sums tile = {0};
    EACH(y, 2) EACH(x, 2) tile.quadrants[y][x] = vf_set(2 * y < rows && 2 * x < columns ? 0 : INFINITY);
    return tile;
}

// Takes a tile's pixels in order, column by column.
ANN_INLINE void watch_pixel(channel_sums *seen, vr value, const int y, const int x, const int size) {
    if (y == 0 || x == 0 || y > size || x > size) {
        EACH(part, HALVES) {
            const vf wide = widened(value, part);
            vf *squares = &seen->squares[y % 2][part];
            *squares = x == 0 && y < 2 ? wide * wide : vf_fma(wide, wide, *squares);
        }
        return;
    }
    vr *quadrant = &seen->quadrants[(y - 1) / 2][(x - 1) / 2];
    *quadrant = y % 2 && x % 2 ? magnitude_of(value) : *quadrant + magnitude_of(value);
}

// The square of a quadrant's sum stands in for the sum of its squares, which is no larger.
ANN_INLINE void watch_channels(tile_sums *tile, const channel_sums *seen, const winograd_args *args, ptrdiff_t channel,
                               const int size) {
    if (!is_guarded(args)) return;
    EACH(part, HALVES) {
        const vf gain = vf_load(args->gains + channel + part * LANES);
        vf squares = seen->squares[0][part] + seen->squares[1][part];
        EACH(y, size / 2) EACH(x, size / 2) {
            const vf quadrant = widened(seen->quadrants[y][x], part);
            squares = vf_fma(quadrant, quadrant, squares);
            tile->quadrants[y][x] = vf_fma(quadrant, gain, tile->quadrants[y][x]);
        }
        tile->squares += squares;
        tile->energy = vf_fma(squares, vf_load(args->error_gains + channel + part * LANES), tile->energy);
    }
}

// A few large inputs may all meet small weights, so it takes three lanes of channels to meet a need. NaN does not.
ANN_INLINE bool meets(vf magnitudes, float need) { return vf_sum(vf_min(vf_set(0.4f * need), magnitudes)) > need; }

// Judges each window by all its nine pixels. The image has `rows` by `columns` of the tile's outputs.
#define judge_windows ANN_NAME(judge_windows)
verdict judge_windows(const winograd_args *args, char *const pixels[], const char *transformed, int rows, int columns,
                      float need);

ANN_INLINE verdict judge_tile(const winograd_args *args, const tile_sums *tile, char *const pixels[],
                              const char *transformed, int rows, int columns, const int size) {
    const float least_energy = 0x1p-100f;  // below which squares may have been lost to underflow
    const float energy = vf_sum(vf_select(tile->squares <= args->most_squares, tile->energy, vf_set(INFINITY)));
    const float need = energy >= least_energy ? sqrtf(energy) : INFINITY;
    vf least = tile->quadrants[0][0];
    if (size == 4)
        least = vf_min(vf_min(least, tile->quadrants[0][1]), vf_min(tile->quadrants[1][0], tile->quadrants[1][1]));
    return meets(least, need) ? (verdict){0} : judge_windows(args, pixels, transformed, rows, columns, need);
}

// Writes again the outputs that a batch's verdicts name.
#define mend_batch ANN_NAME(mend_batch)
void mend_batch(const winograd_args *args, const ann_task *task, const tile_batch *batch);
#endif
