// Average pooling in float32. The scratch holds one row of the input and one of the output, each with a spare vector.
#include "gemm/chains.h"
#include "pooling/window.h"
#include "reduction/columns.h"
#include "simd/simd.h"

ANN_ARGUMENTS(average_pool_args, {
    pool_args pool;
    format_args source, target;
});

static ptrdiff_t divisor(const pool_axis_args *axis, ptrdiff_t output) {
    return clip_window(axis, output, axis->counted_from, axis->counted_to).count;
}

// It divides, since multiplying by a reciprocal would not give back the mean of equal integers.
ANN_INLINE void average_taps(int vectors, float *mean, const float *tap, ptrdiff_t stride, ptrdiff_t taps,
                             float count) {
    vf sums[4] = {0};
    for (; taps > 0; taps -= LONGEST_CHAIN) {
        vf pieces[4] = {0};
        for (ptrdiff_t left = ann_min(taps, LONGEST_CHAIN); left > 0; left--, tap += stride) {
            ANN_UNROLL
            for (int part = 0; part < vectors; part++) pieces[part] += vf_load(tap + part * LANES);
        }
        ANN_UNROLL
        for (int part = 0; part < vectors; part++) sums[part] += pieces[part];
    }
    ANN_UNROLL
    for (int part = 0; part < vectors; part++) vf_store(mean + part * LANES, sums[part] / count);
}

static void sum_down(const format_args *format, const pool_band *band, const char *run, float *sums) {
    enum { COLUMNS_AT_ONCE = 256 };
    const ptrdiff_t stride = band->row_stride, length = band->run_length;
    ANN_SHARED(reduce_columns)(REDUCE_SUM, format, run, stride, ann_min(band->rows, LONGEST_CHAIN), length, sums);
    for (ptrdiff_t row = LONGEST_CHAIN; row < band->rows; row += LONGEST_CHAIN) {
        for (ptrdiff_t at = 0; at < length; at += COLUMNS_AT_ONCE) {
            const ptrdiff_t rows = ann_min(band->rows - row, LONGEST_CHAIN),
                            count = ann_min(length - at, COLUMNS_AT_ONCE);
            const char *corner = run + row * stride + at * format->element_bytes;
            float pieces[COLUMNS_AT_ONCE];
            ANN_SHARED(reduce_columns)(REDUCE_SUM, format, corner, stride, rows, count, pieces);
            for (ptrdiff_t column = 0; column < count; column++) sums[at + column] += pieces[column];
        }
    }
}

static void average_pool(const void *arguments, const ann_task *task) {
    const average_pool_args *args = arguments;
    const pool_args *pool = &args->pool;
    const ptrdiff_t channels = pool->channels;
    const span sliding = sliding_outputs(&pool->x);
    float *sums = (float *)task->scratch, *means = sums + pool->x.length * channels + LANES;
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const pool_band band = band_of(pool, task, unit, args->source.element_bytes);
        for (ptrdiff_t run = 0; run < band.runs; run++) {
            sum_down(&args->source, &band, band.input + run * pool->input_stride, sums + run * channels);
        }
        const ptrdiff_t height = divisor(&pool->y, unit % pool->y.outputs);
        for (ptrdiff_t x = 0, pixels; x < pool->x.outputs; x += pixels) {
            pixels = x == sliding.first ? ann_max(sliding.count, 1) : 1;
            const span taps = inputs_of(&pool->x, x);
            const float count = (float)(height * divisor(&pool->x, x)), *first = sums + taps.first * channels;
            float *mean = means + x * channels;
            ptrdiff_t at = 0;
            for (; at + 4 * LANES <= pixels * channels; at += 4 * LANES)
                average_taps(4, mean + at, first + at, channels, taps.count, count);
            for (; at < pixels * channels; at += LANES)
                average_taps(1, mean + at, first + at, channels, taps.count, count);
        }
        write_pixels(&args->target, band.output, pool->output_stride, means, pool->x.outputs, channels);
    }
}

ANN_EXPORT(average_pool, ANN_KERNEL(average_pool, average_pool_args));
