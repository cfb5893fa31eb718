// Averages bilinear samples over each bin of some boxes.
#include "movement/slices.h"
#include "resize/neighbours.h"

static const float FARTHEST_CORNER = 0x1p24f;

// The image is [batch, y, x, channels], the boxes [count, x1 y1 x2 y2] and the output [count, y, x, channels].
// A unit is one bin. With no `samples`, a bin takes about one for each pixel that it covers.
ANN_ARGUMENTS(roi_align_args, {
    ann_tensor image, boxes, batch_indices, output;
    ptrdiff_t batch, channels, index_bytes, samples;
    ptrdiff_t lengths[2], bins[2];
    float scale;
    bool half_pixel;
});

// A bin's samples along an axis. Those before `first`, and from `end` on, are far outside the image and count as zero.
typedef struct {
    double start, step;
    ptrdiff_t count, first, end;
} samples;

static bool place_samples(samples *s, const roi_align_args *args, const float *box, int axis, ptrdiff_t bin) {
    const float shift = args->half_pixel ? 0.5f : 0;
    const float low = box[axis] * args->scale - shift, high = box[axis + 2] * args->scale - shift;
    if (!(fabsf(low) <= FARTHEST_CORNER && fabsf(high) <= FARTHEST_CORNER)) return false;
    const double extent = (double)high - low,
                 size = (args->half_pixel ? extent : fmax(extent, 1)) / (double)args->bins[axis];
    s->count = args->samples ? args->samples : ann_max((ptrdiff_t)ceil(size), 0);
    s->step = size / (double)ann_max(s->count, 1), s->start = low + (double)bin * size + s->step / 2;
    s->first = 0, s->end = s->count;
    if (!args->samples && s->count > 1) {  // so the step is from a half to 1
        s->first = ann_max((ptrdiff_t)((-2 - s->start) / s->step), 0);
        s->end = ann_min((ptrdiff_t)(((double)args->lengths[axis] + 2 - s->start) / s->step), s->count);
    }
    return true;
}

// False if the sample is over a pixel away from the image.
ANN_INLINE bool locate(neighbours *found, const samples *s, ptrdiff_t index, ptrdiff_t length) {
    const double place = s->start + (double)index * s->step, last = (double)(length - 1);
    *found = neighbours_of((float)(place < 0 ? 0 : place > last ? last : place), length - 1);
    return place >= -1 && place <= (double)length;
}

static void average_bin(const roi_align_args *args, const float *image, const samples along[2], float *out) {
    const ptrdiff_t channels = args->channels, row = args->lengths[X] * channels, rest = channels % LANES;
    const ptrdiff_t whole = channels - rest;
    memset(out, 0, (size_t)channels * sizeof *out);
    neighbours y, x;
    for (ptrdiff_t down = along[Y].first; down < along[Y].end; down++) {
        if (!locate(&y, &along[Y], down, args->lengths[Y])) continue;
        for (ptrdiff_t across = along[X].first; across < along[X].end; across++) {
            if (!locate(&x, &along[X], across, args->lengths[X])) continue;
            for (ptrdiff_t at = 0; at < whole; at += LANES)
                vf_store(out + at, vf_load(out + at) + blend_pixels(image + at, &y, &x, row, channels, LANES));
            if (!rest) continue;
            const vf tail = vf_load_n(out + whole, rest) + blend_pixels(image + whole, &y, &x, row, channels, rest);
            vf_store_n(out + whole, tail, rest);
        }
    }
    const float count = fmaxf((float)along[Y].count * (float)along[X].count, 1);
    for (ptrdiff_t at = 0; at < whole; at += LANES) vf_store(out + at, vf_load(out + at) / count);
    for (ptrdiff_t at = whole; at < channels; at++) out[at] /= count;
}

static void roi_align(const void *arguments, const ann_task *task) {
    const roi_align_args *args = arguments;
    const float *images = ann_address(task, args->image), *boxes = ann_address(task, args->boxes);
    float *output = ann_address(task, args->output);
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const ptrdiff_t row = unit / args->bins[X], box = row / args->bins[Y];
        ptrdiff_t image = 0;
        samples along[2];
        if (!take_index(&image, ann_address(task, args->batch_indices), box, args->index_bytes, args->batch) ||
            !place_samples(&along[X], args, boxes + 4 * box, X, unit % args->bins[X]) ||
            !place_samples(&along[Y], args, boxes + 4 * box, Y, row % args->bins[Y])) {
            atomic_store(task->rejected, true);
            return;
        }
        const float *pixels = images + image * args->lengths[Y] * args->lengths[X] * args->channels;
        average_bin(args, pixels, along, output + unit * args->channels);
    }
}

ANN_EXPORT(roi_align, ANN_KERNEL(roi_align, roi_align_args));
