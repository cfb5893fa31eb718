// Average pooling in float32. The scratch holds one row of the input and one of the output, each with a spare vector.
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

static void average_pool(const void *arguments, const ann_task *task) {
    const average_pool_args *args = arguments;
    const pool_args *pool = &args->pool;
    const ptrdiff_t channels = pool->channels;
    float *sums = (float *)task->scratch, *means = sums + pool->x.length * channels + LANES;
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const pool_band band = band_of(pool, task, unit, args->source.element_bytes);
        for (ptrdiff_t run = 0; run < band.runs; run++) {
            ANN_SHARED(reduce_columns)(REDUCE_SUM, &args->source, band.input + run * pool->input_stride,
                                       band.row_stride, band.rows, band.run_length, sums + run * channels);
        }
        const ptrdiff_t height = divisor(&pool->y, unit % pool->y.outputs);
        for (ptrdiff_t x = 0; x < pool->x.outputs; x++) {
            const span taps = inputs_of(&pool->x, x);
            const float share = 1 / (float)(height * divisor(&pool->x, x)), *first = sums + taps.first * channels;
            for (ptrdiff_t at = 0; at < channels; at += LANES) {
                vf sum = vf_load(first + at);
                for (ptrdiff_t tap = 1; tap < taps.count; tap++) sum += vf_load(first + tap * channels + at);
                vf_store(means + x * channels + at, sum * share);
            }
        }
        write_pixels(&args->target, band.output, pool->output_stride, means, pool->x.outputs, channels);
    }
}

ANN_EXPORT(average_pool, ANN_KERNEL(average_pool, average_pool_args));
