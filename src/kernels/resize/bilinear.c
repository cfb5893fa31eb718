// Bilinear resizing of NHWC images in float32. Input rows are stretched once and kept while output rows need them.
#include "conversion/floats.h"
#include "simd/simd.h"

// Output `i` along an axis lies between inputs `pairs[2 * i]` and `pairs[2 * i + 1]`, `weights[i]` of the way. The
// input is dense. A unit is one output row. The scratch holds an input row and three output rows, each with 32 spare
// floats.
ANN_ARGUMENTS(bilinear_args, {
    ann_tensor input, output;
    format_args source, target;
    ptrdiff_t input_height, input_width, height, width, channels, output_stride;
    const int32_t *row_pairs, *column_pairs;
    const float *row_weights, *column_weights;
});

ANN_INLINE vf blend(vf first, vf second, float weight) { return first * (1 - weight) + second * weight; }

// Each pixel is written as whole vectors, and the next one covers the excess.
static void stretch(const bilinear_args *args, const char *source, float *line, float *stretched) {
    const ptrdiff_t channels = args->channels, count = args->input_width * channels;
    const float *values = ANN_SHARED(read_floats)(&args->source, source, line, count);
    if (values != line && channels % LANES != 0) values = memcpy(line, values, (size_t)count * sizeof(float));
    for (ptrdiff_t x = 0; x < args->width; x++, stretched += channels) {
        const float *left = values + args->column_pairs[2 * x] * channels;
        const float *right = values + args->column_pairs[2 * x + 1] * channels, weight = args->column_weights[x];
        for (ptrdiff_t at = 0; at < channels; at += LANES) {
            vf_store(stretched + at, blend(vf_load(left + at), vf_load(right + at), weight));
        }
    }
}

static void blend_rows(float *out, const float *above, const float *below, float weight, ptrdiff_t count) {
    ptrdiff_t at = 0;
    _Pragma("GCC unroll 4") for (; at + LANES <= count; at += LANES) {
        vf_store(out + at, blend(vf_load(above + at), vf_load(below + at), weight));
    }
    if (at < count) vf_store_n(out + at, blend(vf_load(above + at), vf_load(below + at), weight), count - at);
}

static void bilinear(const void *arguments, const ann_task *task) {
    const bilinear_args *args = arguments;
    const ptrdiff_t count = args->width * args->channels, room = (count + 32) & -16;
    const ptrdiff_t row_bytes = args->input_width * args->channels * args->source.element_bytes;
    const bool is_dense = args->output_stride == args->channels * args->target.element_bytes;
    float *stretched = (float *)task->scratch, *blended = stretched + 2 * room, *line = blended + room;
    ptrdiff_t held[2] = {-1, -1};  // a row's parity gives its place, so neighbours never evict each other
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const ptrdiff_t y = unit % args->height;
        const float *rows[2];
        for (int side = 0; side < 2; side++) {
            const ptrdiff_t row = unit / args->height * args->input_height + args->row_pairs[2 * y + side],
                            place = row % 2;
            if (held[place] != row) {
                stretch(args, (const char *)ann_address(task, args->input) + row * row_bytes, line,
                        stretched + place * room);
            }
            held[place] = row, rows[side] = stretched + place * room;
        }
        char *target = (char *)ann_address(task, args->output) + unit * args->width * args->output_stride;
        float *out = is_dense ? floats_for(&args->target, target, blended) : blended;
        blend_rows(out, rows[0], rows[1], args->row_weights[y], count);
        write_pixels(&args->target, target, args->output_stride, out, args->width, args->channels);
    }
}

ANN_EXPORT(bilinear, ANN_KERNEL(bilinear, bilinear_args));
