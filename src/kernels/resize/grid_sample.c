// Reads a float32 image bilinearly at the places that a grid names.
#include <math.h>

#include "simd/simd.h"

enum { X, Y };

// The image is [batch, y, x, channels], the grid [batch, points, x and y] and the output [batch, points, channels].
// A unit is one point. Coordinate g is the place `g * scale + shift`, held within `margin` of the outermost pixels.
ANN_ARGUMENTS(grid_sample_args, {
    ann_tensor image, grid, output;
    ptrdiff_t points, channels;
    ptrdiff_t lengths[2];
    ptrdiff_t doubled_scales[2], doubled_shifts[2];
    float margin;
});

// The two pixels around a place. One beyond the edge is moved inside, and weighs nothing.
typedef struct {
    ptrdiff_t pixels[2];
    float weights[2];
} neighbours;

ANN_INLINE neighbours locate(const grid_sample_args *args, int axis, const float *point) {
    const ptrdiff_t last = args->lengths[axis] - 1;
    const float low = -args->margin, high = (float)last + args->margin;
    const float wanted = point[axis] * ((float)args->doubled_scales[axis] / 2) + (float)args->doubled_shifts[axis] / 2;
    const float place = wanted > high ? high : wanted >= low ? wanted : low;             // NaN is low
    const float whole = floorf(place), rest = 1 - (place - whole), fraction = 1 - rest;  // these add up to exactly 1
    const ptrdiff_t before = (ptrdiff_t)whole;
    return (neighbours){
        {ann_min(ann_max(before, 0), last), ann_min(before + 1, last)},
        {before >= 0 && before <= last ? rest : 0, before < last ? fraction : 0},
    };
}

// A pixel that weighs nothing is not read, since it might be NaN.
ANN_INLINE vf blend_across(const float *row, const neighbours *x, ptrdiff_t channels, ptrdiff_t count) {
    vf sum = {0};
    ANN_UNROLL
    for (int side = 0; side < 2; side++) {
        const float *pixel = row + x->pixels[side] * channels;
        if (x->weights[side] != 0)
            sum += (count == LANES ? vf_load(pixel) : vf_load_n(pixel, count)) * x->weights[side];
    }
    return sum;
}

static void grid_sample(const void *arguments, const ann_task *task) {
    const grid_sample_args *args = arguments;
    const float *images = ann_address(task, args->image), *grid = ann_address(task, args->grid);
    float *output = ann_address(task, args->output);
    const ptrdiff_t channels = args->channels, row = args->lengths[X] * channels;
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const float *image = images + unit / args->points * args->lengths[Y] * row;
        const neighbours x = locate(args, X, grid + 2 * unit), y = locate(args, Y, grid + 2 * unit);
        for (ptrdiff_t at = 0; at < channels; at += LANES) {
            const ptrdiff_t count = ann_min(LANES, channels - at);
            vf sum = {0};
            ANN_UNROLL
            for (int side = 0; side < 2; side++) {
                if (y.weights[side] == 0) continue;
                sum += blend_across(image + y.pixels[side] * row + at, &x, channels, count) * y.weights[side];
            }
            vf_store_n(output + unit * channels + at, sum, count);
        }
    }
}

ANN_EXPORT(grid_sample, ANN_KERNEL(grid_sample, grid_sample_args));
