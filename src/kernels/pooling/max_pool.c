// Max pooling on stored values. The scratch holds one row of the input.
#include "pooling/window.h"
#include "simd/precision.h"

#if defined(ANN_Q8)
enum { STEP = VECTOR_BYTES };
typedef vb vector;
#define READ vb_load
#define READ_N vb_load_n
#define WRITE vb_store
#define WRITE_N vb_store_n
#define LARGER vb_max
#else
enum { STEP = REAL_LANES };
typedef vr vector;
#define READ vr_read
#define READ_N vr_read_n
#define WRITE vr_write
#define WRITE_N vr_write_n
#if defined(ANN_NEON)
#define LARGER vr_max
#else
#define LARGER larger_or_nan
// Only NEON's maximum keeps a NaN in either place. A mask of ones is a NaN.
ANN_INLINE vf larger_or_nan(vf a, vf b) { return (vf)((vi)vf_max(a, b) | (a != a)); }
#endif
#endif

ANN_ARGUMENTS(max_pool_args, { pool_args pool; });

ANN_INLINE vector largest_of(const element *first, ptrdiff_t stride, ptrdiff_t taps) {
    vector largest = READ(first);
    _Pragma("GCC unroll 3") for (ptrdiff_t tap = 1; tap < taps; tap++) largest =
        LARGER(largest, READ(first + tap * stride));
    return largest;
}

// For a `length` of at least a vector; the last vector overlaps the one before it.
ANN_INLINE void pool_taps(element *out, const element *in, ptrdiff_t stride, ptrdiff_t taps, ptrdiff_t length) {
    for (ptrdiff_t at = 0; at < length - STEP; at += STEP) WRITE(out + at, largest_of(in + at, stride, taps));
    WRITE(out + length - STEP, largest_of(in + length - STEP, stride, taps));
}

ANN_INLINE void pool_run(element *out, const element *in, ptrdiff_t stride, ptrdiff_t taps, ptrdiff_t length) {
    if (taps == 2) {
        pool_taps(out, in, stride, 2, length);
    } else if (taps == 3) {
        pool_taps(out, in, stride, 3, length);
    } else {
        pool_taps(out, in, stride, taps, length);
    }
}

static void pool_down(element *line, const element *in, ptrdiff_t stride, ptrdiff_t rows, ptrdiff_t length) {
    if (length >= STEP) {
        pool_run(line, in, stride, rows, length);
        return;
    }
    vector largest = READ_N(in, length);
    for (ptrdiff_t row = 1; row < rows; row++) largest = LARGER(largest, READ_N(in + row * stride, length));
    WRITE(line, largest);
}

static void max_pool(const void *arguments, const ann_task *task) {
    const pool_args pool = ((const max_pool_args *)arguments)->pool;
    const ptrdiff_t channels = pool.channels, tap_stride = channels * pool.x.dilation;
    const span sliding = sliding_outputs(&pool.x);
    const bool slides = sliding.count * channels >= STEP && pool.output_stride == channels * ELEMENT_BYTES;
    element *line = (element *)task->scratch;
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const pool_band band = band_of(&pool, task, unit, ELEMENT_BYTES);
        for (ptrdiff_t run = 0; run < band.runs; run++) {
            const element *in = (const element *)(band.input + run * pool.input_stride);
            pool_down(line + run * channels, in, band.row_stride / ELEMENT_BYTES, band.rows, band.run_length);
        }
        for (ptrdiff_t x = 0; x < pool.x.outputs; x++) {
            const span taps = inputs_of(&pool.x, x);
            element *out = (element *)(band.output + x * pool.output_stride);
            if (slides && x == sliding.first) {
                pool_run(out, line, tap_stride, taps.count, sliding.count * channels);
                x += sliding.count - 1;
            } else if (channels >= STEP) {
                pool_run(out, line + taps.first * channels, tap_stride, taps.count, channels);
            } else {
                WRITE_N(out, largest_of(line + taps.first * channels, tap_stride, taps.count), channels);
            }
        }
    }
}

ANN_EXPORT(max_pool, ANN_KERNEL(max_pool, max_pool_args));
