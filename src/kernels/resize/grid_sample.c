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
    const float place = wanted > high ? high : wanted >= low ? wanted : low;  // NaN is low
    const float whole = floorf(place), fraction = place - whole;
    const ptrdiff_t before = (ptrdiff_t)whole;
    return (neighbours){
        {ann_min(ann_max(before, 0), last), ann_min(before + 1, last)},
        {before >= 0 && before <= last ? 1 - fraction : 0, before < last ? fraction : 0},
    };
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
            for (int corner = 0; corner < 4; corner++) {
                const float weight = y.weights[corner / 2] * x.weights[corner % 2];
                if (weight == 0) continue;  // the pixel is not read, and might be NaN
                const float *pixel = image + y.pixels[corner / 2] * row + x.pixels[corner % 2] * channels + at;
                sum += (count == LANES ? vf_load(pixel) : vf_load_n(pixel, count)) * weight;
            }
            vf_store_n(output + unit * channels + at, sum, count);
        }
    }
}

ANN_EXPORT(grid_sample, ANN_KERNEL(grid_sample, grid_sample_args));
