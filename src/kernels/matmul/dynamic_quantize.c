// Quantises float32 to uint8 over its own range, in two steps: the range of each piece, and then the codes.
#include <math.h>

#include "simd/simd.h"

// A unit is one of `pieces` runs of `piece_size` values, the last of which may be shorter. `ranges` holds the lowest
// and the highest value of each.
ANN_ARGUMENTS(dynamic_quantize_args, {
    ann_tensor input, ranges, codes, scale, zero_point;
    ptrdiff_t size, pieces, piece_size;
});

// Four vectors, with zeros beyond the values that are `left`.
ANN_INLINE void load_block(vf block[4], const float *source, ptrdiff_t left) {
    float padded[VECTOR_BYTES];
    if (ANN_UNLIKELY(left < VECTOR_BYTES)) {
        memset(padded, 0, sizeof padded);
        source = memcpy(padded, source, (size_t)left * sizeof(float));
    }
    ANN_UNROLL
    for (int part = 0; part < 4; part++) block[part] = vf_load(source + part * LANES);
}

// A range always holds zero. A NaN among the values makes its top NaN, and with it the scale.
static void measure_range(const void *arguments, const ann_task *task) {
    const dynamic_quantize_args *args = arguments;
    const float *input = ann_address(task, args->input);
    float *ranges = ann_address(task, args->ranges);
    for (ptrdiff_t piece = task->begin; piece < task->end; piece++) {
        const ptrdiff_t end = ann_min((piece + 1) * args->piece_size, args->size);
        vf low = {0}, high = {0}, x[4];
        vi nans = {0};
        for (ptrdiff_t at = piece * args->piece_size; at < end; at += VECTOR_BYTES) {
            load_block(x, input + at, end - at);
            low = vf_min(low, vf_min(vf_min(x[0], x[1]), vf_min(x[2], x[3])));
            high = vf_max(high, vf_max(vf_max(x[0], x[1]), vf_max(x[2], x[3])));
            const vf sizes = (vf_abs(x[0]) + vf_abs(x[1])) + (vf_abs(x[2]) + vf_abs(x[3]));
            nans |= sizes != sizes;
        }
        ranges[2 * piece] = -vf_largest(-low), ranges[2 * piece + 1] = vi_sum(nans) ? NAN : vf_largest(high);
    }
}

static void dynamic_quantize(const void *arguments, const ann_task *task) {
    const dynamic_quantize_args *args = arguments;
    const float *input = ann_address(task, args->input), *ranges = ann_address(task, args->ranges);
    float low = 0, high = 0;
    for (ptrdiff_t piece = 0; piece < args->pieces; piece++) {
        if (ranges[2 * piece] < low) low = ranges[2 * piece];
        if (ranges[2 * piece + 1] > high || isnan(ranges[2 * piece + 1])) high = ranges[2 * piece + 1];
    }
    const float step = (high - low) / 255, scale = step == 0 ? 1 : step;
    const int zero_point = isfinite(scale) ? (int)fminf(rintf(-low / scale), 255) : 0;
    if (task->begin == 0) {
        memcpy(ann_address(task, args->scale), &scale, sizeof scale);
        *(uint8_t *)ann_address(task, args->zero_point) = (uint8_t)zero_point;
    }

    char *codes = ann_address(task, args->codes);
    const ptrdiff_t begin = task->begin * args->piece_size, end = ann_min(task->end * args->piece_size, args->size);
    if (!isfinite(scale)) {
        memset(codes + begin, 0, (size_t)(end - begin));
        return;
    }
    const quantizer signed_codes = make_quantizer(zero_point - 128, INT8_MIN, INT8_MAX);
    for (ptrdiff_t at = begin; at < end; at += VECTOR_BYTES) {
        vf x[4];
        load_block(x, input + at, end - at);
        ANN_UNROLL
        for (int part = 0; part < 4; part++) x[part] /= scale;
        const vb bytes = vb_quantize(x, &signed_codes) ^ INT8_MIN;
        if (ANN_UNLIKELY(end - at < VECTOR_BYTES))
            vb_store_n(codes + at, bytes, end - at);
        else
            vb_store(codes + at, bytes);
    }
}

ANN_EXPORT(dynamic_quantize, ANN_KERNEL(measure_range, dynamic_quantize_args),
           ANN_KERNEL(dynamic_quantize, dynamic_quantize_args));
