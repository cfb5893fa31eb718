// Reads a float32 image bilinearly at the places that a grid names.
#include "resize/neighbours.h"

// The image is [batch, y, x, channels], the grid [batch, points, x and y] and the output [batch, points, channels].
// A unit is one point. Coordinate g is the place `g * scale + shift`, held within `margin` of the outermost pixels.
ANN_ARGUMENTS(grid_sample_args, {
    ann_tensor image, grid, output;
    ptrdiff_t points, channels;
    ptrdiff_t lengths[2];
    ptrdiff_t doubled_scales[2], doubled_shifts[2];
    float margin;
});

ANN_INLINE neighbours locate(const grid_sample_args *args, int axis, const float *point) {
    const ptrdiff_t last = args->lengths[axis] - 1;
    const float low = -args->margin, high = (float)last + args->margin;
    const float wanted = point[axis] * ((float)args->doubled_scales[axis] / 2) + (float)args->doubled_shifts[axis] / 2;
    const float place = wanted > high ? high : wanted >= low ? wanted : low;  // NaN is low
    return neighbours_of(place, last);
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
            vf_store_n(output + unit * channels + at, blend_pixels(image + at, &y, &x, row, channels, count), count);
        }
    }
}

ANN_EXPORT(grid_sample, ANN_KERNEL(grid_sample, grid_sample_args));
