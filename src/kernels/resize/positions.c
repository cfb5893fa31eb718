// Where each output along an axis of a resized image reads. The sums are those of `ResizeDescriptor`, in float32.
#include <math.h>

#include "kernel.h"

// A unit is one of the `target` outputs. Without weights `inputs` gets its nearest input, and with them the pair that
// it lies between. They are int32.
ANN_ARGUMENTS(resize_positions_args, {
    ann_tensor inputs, weights;
    ptrdiff_t length, target;
    bool aligns_corners, has_half_pixel_centers;
});

static int32_t within(double position, ptrdiff_t length) {
    return (int32_t)ann_max(ann_min((ptrdiff_t)position, length - 1), 0);
}

static void resize_positions(const void *arguments, const ann_task *task) {
    const resize_positions_args *args = arguments;
    int32_t *inputs = ann_address(task, args->inputs);
    float *weights = ann_address(task, args->weights);
    const ptrdiff_t length = args->length, corner = args->aligns_corners && args->target > 1;
    const float scale = (float)(length - corner) / (float)(args->target - corner);
    const float centre = args->has_half_pixel_centers ? 0.5f : 0;
    for (ptrdiff_t at = task->begin; at < task->end; at++) {
        const float coordinate = ((float)at + centre) * scale;
        if (weights == NULL) {
            inputs[at] = within(coordinate + (args->aligns_corners ? 0.5 : 0), length);
            continue;
        }
        const float place = coordinate - centre, below = floorf(place);
        inputs[2 * at] = within(below, length);
        inputs[2 * at + 1] = within(place > below ? below + 1.0 : below, length);
        // A weight of zero would turn infinity into NaN.
        weights[at] = inputs[2 * at] == inputs[2 * at + 1] ? 0.5f : place - below;
    }
}

ANN_EXPORT(positions, ANN_KERNEL(resize_positions, resize_positions_args));
