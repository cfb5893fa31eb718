// The conversions of floats.h, a vector at a time.
#include "conversion/floats.h"

#include "simd/reals.h"

typedef void block_function(const format_args *format, const void *source, void *target);

// Applies a function of `block` elements to a run. The last block overlaps the one before it.
ANN_INLINE void each_block(block_function *convert, int block, const format_args *given, const char *source,
                           int source_bytes, char *target, int target_bytes, ptrdiff_t count) {
    const format_args format = *given;  // a copy, which the stores cannot change
    if (count < block) {
        vb in[4] = {0}, out[4];
        memcpy(in, source, (size_t)(count * source_bytes));
        convert(&format, in, out);
        memcpy(target, out, (size_t)(count * target_bytes));
        return;
    }
    const char *last_source = source + (count - block) * source_bytes;
    char *last_target = target + (count - block) * target_bytes;
    _Pragma("GCC unroll 2") for (; source < last_source;
                                 source += block * source_bytes, target += block * target_bytes) {
        convert(&format, source, target);
    }
    convert(&format, last_source, last_target);
}

ANN_INLINE void read_half(const format_args *format, const void *source, void *target) {
    (void)format;
    vf_store(target, vf_load_half(source));
}

ANN_INLINE void store_reals(float *target, vb bytes, int zero_point, float scale) {
    vf reals[4];
    vf_dequantize(reals, bytes, zero_point, scale);
    ANN_UNROLL
    for (int part = 0; part < 4; part++) vf_store(target + part * LANES, reals[part]);
}

ANN_INLINE void read_int8(const format_args *format, const void *source, void *target) {
    store_reals(target, vb_load(source), format->zero_point, format->scale);
}

ANN_INLINE void read_uint8(const format_args *format, const void *source, void *target) {
    store_reals(target, vb_load(source) ^ INT8_MIN, format->zero_point - 128, format->scale);
}

ANN_INLINE void read_int16(const format_args *format, const void *source, void *target) {
    vf_store(target, vf_from_int(vi_load_words(source) - format->zero_point) * format->scale);
}

ANN_INLINE void read_int32(const format_args *format, const void *source, void *target) {
    vf_store(target, vf_from_int(vi_load(source)) * format->scale);
}

const float *ANN_SHARED(read_floats)(const format_args *format, const void *source, float *buffer, ptrdiff_t count) {
    char *target = (char *)buffer;
    // clang-format off
    switch (format->type) {
        case TYPE_FLOAT16: each_block(read_half, LANES, format, source, 2, target, 4, count); break;
        case TYPE_INT8:    each_block(read_int8, VECTOR_BYTES, format, source, 1, target, 4, count); break;
        case TYPE_UINT8:   each_block(read_uint8, VECTOR_BYTES, format, source, 1, target, 4, count); break;
        case TYPE_INT16:   each_block(read_int16, LANES, format, source, 2, target, 4, count); break;
        case TYPE_INT32:   each_block(read_int32, LANES, format, source, 4, target, 4, count); break;
        default:           return source;
    }
    // clang-format on
    return buffer;
}

ANN_INLINE void write_half(const format_args *format, const void *source, void *target) {
    (void)format;
    vf_store_half(target, vf_load(source));
}

// A half has an even mantissa, so setting the last bit moves it, and nothing else, across the point of rounding.
ANN_INLINE vf exact_steps(const format_args *format, vf x) {
    const vf steps = (vf)((vi)x & (x == x)) / format->scale;
    return (vf)((vi)vf_clamp(steps, vf_set(-0x1p17f), vf_set(0x1p17f)) | (int32_t)format->half_away);
}

ANN_INLINE void quantize_block(const format_args *format, const float *source, void *target, bool is_exact) {
    const quantizer q = make_quantizer(format->zero_point, INT8_MIN, INT8_MAX);
    vf steps[4];
    ANN_UNROLL
    for (int part = 0; part < 4; part++) {
        const vf x = vf_load(source + part * LANES);
        steps[part] = is_exact ? exact_steps(format, x) : x * (1 / format->scale);
    }
    vb_store(target, vb_quantize(steps, &q));
}

ANN_INLINE void write_int8(const format_args *format, const void *source, void *target) {
    quantize_block(format, source, target, false);
}

ANN_INLINE void write_exact_int8(const format_args *format, const void *source, void *target) {
    quantize_block(format, source, target, true);
}

ANN_INLINE void write_int16(const format_args *format, const void *source, void *target) {
    typedef int16_t words __attribute__((vector_size(VECTOR_BYTES / 2)));
    const vf stored = vf_round(exact_steps(format, vf_load(source))) + (float)format->zero_point;
    const vi whole = __builtin_convertvector(vf_clamp(stored, vf_set(INT16_MIN), vf_set(INT16_MAX)), vi);
    const words narrow = __builtin_convertvector(whole, words);
    memcpy(target, &narrow, sizeof narrow);
}

ANN_INLINE void write_int32(const format_args *format, const void *source, void *target) {
    (void)format;
    vi_store(target, __builtin_convertvector(vf_load(source), vi));
}

ANN_INLINE void write_int64(const format_args *format, const void *source, void *target) {
    (void)format;
    typedef int64_t longs __attribute__((vector_size(VECTOR_BYTES * 2)));
    const longs wide = __builtin_convertvector(__builtin_convertvector(vf_load(source), vi), longs);
    memcpy(target, &wide, sizeof wide);
}

void ANN_SHARED(write_floats)(const format_args *format, void *target, const float *values, ptrdiff_t count) {
    const char *source = (const char *)values;
    if (format->type == TYPE_INT8 && format->is_exact) {
        each_block(write_exact_int8, VECTOR_BYTES, format, source, 4, target, 1, count);
        return;
    }
    // clang-format off
    switch (format->type) {
        case TYPE_FLOAT16: each_block(write_half, LANES, format, source, 4, target, 2, count); break;
        case TYPE_INT8:    each_block(write_int8, VECTOR_BYTES, format, source, 4, target, 1, count); break;
        case TYPE_INT16:   each_block(write_int16, LANES, format, source, 4, target, 2, count); break;
        case TYPE_INT32:   each_block(write_int32, LANES, format, source, 4, target, 4, count); break;
        case TYPE_INT64:   each_block(write_int64, LANES, format, source, 4, target, 8, count); break;
        default:           if (target != values) memcpy(target, values, (size_t)count * 4);
    }
    // clang-format on
}
