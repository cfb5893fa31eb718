// Bilinear resizing of NHWC images. Input rows are stretched once and kept while output rows need them.
//
// As `any` it takes every type through float32. As f16 it serves the CPUs that have that arithmetic.
#include <math.h>

#include "movement/walk.h"
#include "reduction/lanes.h"
#include "simd/precision.h"

#if !defined(ANN_F16) || defined(ANN_NATIVE_F16)

// Output `i` along an axis lies between inputs `pairs[2 * i]` and `pairs[2 * i + 1]`, `weights[i]` of the way. The
// input is dense. A unit is one output row. The scratch holds four rooms: a room is a multiple of LANE_GROUP floats,
// and takes an input or output row whose width is rounded up to that, with a vector to spare.
ANN_ARGUMENTS(bilinear_args, {
    ann_tensor input, output;
    format_args source, target;
    ptrdiff_t input_height, input_width, height, width, channels, output_stride, room;
    ann_tensor row_pairs, column_pairs, row_weights, column_weights;  // from positions.c
});

// A piece of two stretched rows stays in L1 while it serves several output rows.
enum { PIECE_FLOATS = 1024, MOST_ROWS = 8 };

typedef struct {
    real *stretched[2], *line, *spare;
    ptrdiff_t held[2];  // a row's parity gives its place, so neighbours never evict each other
    ptrdiff_t plane;    // the reals between a stretched row's channels, or 0 to keep its pixels whole
} row_cache;

static row_cache start_cache(const bilinear_args *args, const ann_task *task, ptrdiff_t plane_length) {
    real *first = (real *)task->scratch;
    const ptrdiff_t room = args->room;
    return (row_cache){{first, first + room}, first + 2 * room, first + 3 * room, {-1, -1}, plane_length};
}

#if defined(ANN_NATIVE_F16)
// In steps of 2^-11 both weights are exact in float16, so that a flat image stays flat.
ANN_INLINE vr blend(vr first, vr second, float weight) {
    const float rounded = (weight + 0x1p12f) - 0x1p12f;
    return vr_fma(second, vr_set(rounded), first * vr_set(1 - rounded));
}

#define read_reals(format, source, buffer, count) (const real *)(source)
#define reals_for(format, target, buffer) (real *)(target)

ANN_INLINE void write_reals(const format_args *format, char *target, ptrdiff_t stride, const real *values,
                            ptrdiff_t pixels, ptrdiff_t channels) {
    const size_t bytes = (size_t)(channels * format->element_bytes);
    if ((const char *)values == target) return;
    for (; pixels > 0; pixels--, target += stride, values += channels) memcpy(target, values, bytes);
}
#else
ANN_INLINE vr blend(vr first, vr second, float weight) { return first * (1 - weight) + second * weight; }

#define read_reals ANN_SHARED(read_floats)
#define reals_for floats_for
#define write_reals write_pixels
#endif

// Each pixel is written as whole vectors, and the next one covers the excess.
static void stretch(const bilinear_args *args, const ann_task *task, const char *source, real *line, real *stretched) {
    const ptrdiff_t channels = args->channels, count = args->input_width * channels, width = args->width;
    const int32_t *pairs = ann_address(task, args->column_pairs);
    const float *weights = ann_address(task, args->column_weights);
    const real *values = read_reals(&args->source, source, line, count);
    if (values != line && channels % REAL_LANES != 0) values = memcpy(line, values, (size_t)count * sizeof(real));
    for (ptrdiff_t x = 0; x < width; x++, stretched += channels) {
        const real *left = values + pairs[2 * x] * channels, *right = values + pairs[2 * x + 1] * channels;
        const float weight = weights[x];
        _Pragma("GCC unroll 2") for (ptrdiff_t at = 0; at < channels; at += REAL_LANES) {
            vr_store(stretched + at, blend(vr_load(left + at), vr_load(right + at), weight));
        }
    }
}

static const int32_t *row_pair(const bilinear_args *args, const ann_task *task, ptrdiff_t unit) {
    return (const int32_t *)ann_address(task, args->row_pairs) + 2 * (unit % args->height);
}

static const float *row_weight(const bilinear_args *args, const ann_task *task, ptrdiff_t unit) {
    return (const float *)ann_address(task, args->row_weights) + unit % args->height;
}

// The row above (side 0) or below (side 1) an output row, at the output's width.
static const real *stretched_row(const bilinear_args *args, const ann_task *task, row_cache *cache, ptrdiff_t unit,
                                 int side) {
    const ptrdiff_t row = unit / args->height * args->input_height + row_pair(args, task, unit)[side];
    real *place = cache->stretched[row % 2];
    if (cache->held[row % 2] == row) return place;
    cache->held[row % 2] = row;
    const ptrdiff_t row_bytes = args->input_width * args->channels * args->source.element_bytes;
    const char *source = (const char *)ann_address(task, args->input) + row * row_bytes;
    stretch(args, task, source, cache->line, cache->plane ? cache->spare : place);
    if (cache->plane) {
        const plane planes = {(char *)place, cache->plane * 4, 4},
                    pixels = {(char *)cache->spare, 4, args->channels * 4};
        ANN_SHARED(copy_patch)(&planes, &pixels, args->channels, args->width, 4);
    }
    return place;
}

// A store that spans two cache lines costs more than such a load, so the first one is cut short. The rows take turns,
// which the hardware prefetcher does not follow, so each fetches its own next piece.
static void blend_rows(real *out, const real *above, const real *below, float weight, ptrdiff_t count) {
    ptrdiff_t at = ann_min((ptrdiff_t)(-(uintptr_t)out % VECTOR_BYTES / sizeof *out), count);
    if (at > 0) vr_write_n(out, blend(vr_load(above), vr_load(below), weight), at);
    _Pragma("GCC unroll 4") for (; at + REAL_LANES <= count; at += REAL_LANES) {
        __builtin_prefetch(out + at + count, 1, 2);
        vr_store(out + at, blend(vr_load(above + at), vr_load(below + at), weight));
    }
    if (at < count) vr_write_n(out + at, blend(vr_load(above + at), vr_load(below + at), weight), count - at);
}

// How many output rows from `unit` on lie between the same two input rows.
static ptrdiff_t rows_alike(const bilinear_args *args, const ann_task *task, ptrdiff_t unit) {
    const ptrdiff_t y = unit % args->height, most = ann_min(ann_min(task->end - unit, args->height - y), MOST_ROWS);
    const int32_t *pair = row_pair(args, task, unit);
    ptrdiff_t rows = 1;
    while (rows < most && pair[2 * rows] == pair[0] && pair[2 * rows + 1] == pair[1]) rows++;
    return rows;
}

static void bilinear(const void *arguments, const ann_task *task) {
    const bilinear_args *args = arguments;
    const ptrdiff_t channels = args->channels, width = args->width, stride = args->output_stride;
    const ptrdiff_t piece = ann_divide_up(PIECE_FLOATS, channels * 16) * 16;
    const bool is_dense = stride == channels * args->target.element_bytes;
    row_cache cache = start_cache(args, task, 0);
    for (ptrdiff_t unit = task->begin, rows; unit < task->end; unit += rows) {
        const real *above = stretched_row(args, task, &cache, unit, 0);
        const real *below = stretched_row(args, task, &cache, unit, 1);
        const float *weights = row_weight(args, task, unit);
        rows = rows_alike(args, task, unit);
        for (ptrdiff_t x = 0; x < width; x += piece) {
            const ptrdiff_t pixels = ann_min(piece, width - x);
            for (ptrdiff_t row = 0; row < rows; row++) {
                char *target = (char *)ann_address(task, args->output) + ((unit + row) * width + x) * stride;
                real *out = is_dense ? reals_for(&args->target, target, cache.spare) : cache.spare;
                blend_rows(out, above + x * channels, below + x * channels, weights[row], pixels * channels);
                write_reals(&args->target, target, stride, out, pixels, channels);
            }
        }
    }
}

#if !defined(ANN_F16)
// With `in_steps` the values are integers' and are rounded as storing them would, which decides the ties.
ANN_INLINE void label_strip(float *labels, const float *above, const float *below, float weight, ptrdiff_t channels,
                            ptrdiff_t plane_length, bool in_steps) {
    leader best[STRIP_VECTORS];
    vf position = vf_set(0);
    EACH_OF_STRIP best[part] = (leader){vf_set(-INFINITY), position};
    for (; channels > 0; channels--, above += plane_length, below += plane_length, position += 1) {
        EACH_OF_STRIP {
            const vf x = blend(vf_load(above + part * LANES), vf_load(below + part * LANES), weight);
            best[part] = challenge(best[part], in_steps ? x + 0x1.8p23f : x, position, !in_steps);
        }
    }
    EACH_OF_STRIP vf_store(labels + part * LANES, best[part].position);
}

// Gives the position of each output pixel's largest channel, and never stores the image. The source is float32, or
// integers with a scale of 1.
static void bilinear_arg_max(const void *arguments, const ann_task *task) {
    const bilinear_args *args = arguments;
    row_cache cache = start_cache(args, task, ann_divide_up(args->width, LANE_GROUP) * LANE_GROUP);
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const float *above = stretched_row(args, task, &cache, unit, 0);
        const float *below = stretched_row(args, task, &cache, unit, 1), weight = *row_weight(args, task, unit);
        for (ptrdiff_t x = 0; x < args->width; x += STRIP_VECTORS * LANES) {
            if (args->source.type == TYPE_FLOAT32) {
                label_strip(cache.spare + x, above + x, below + x, weight, args->channels, cache.plane, false);
            } else {
                label_strip(cache.spare + x, above + x, below + x, weight, args->channels, cache.plane, true);
            }
        }
        char *target = (char *)ann_address(task, args->output) + unit * args->width * args->output_stride;
        ANN_SHARED(write_floats)(&args->target, target, cache.spare, args->width);
    }
}

ANN_EXPORT(bilinear, ANN_KERNEL(bilinear, bilinear_args), ANN_KERNEL(bilinear_arg_max, bilinear_args));
#else
ANN_EXPORT(bilinear, ANN_KERNEL(bilinear, bilinear_args));
#endif
#else
ANN_EXPORT(bilinear, {0});  // no kernel
#endif
