// The sum of two runs.
#include "elementwise/runs.h"

// `add(x, y)` takes and gives vectors of `lanes` elements.
#define ADD_RUN(add, lanes, read, write)                                                                              \
    ptrdiff_t at = 0;                                                                                                 \
    _Pragma("GCC unroll 2") for (; at + (lanes) <= count; at += (lanes)) {                                            \
        write(out + at, add(&constants, read(a + at), read(b + at)));                                                 \
    }                                                                                                                 \
    if (at < count) {                                                                                                 \
        write##_n(out + at, add(&constants, read##_n(a + at, count - at), read##_n(b + at, count - at)), count - at); \
    }

#if defined(ANN_Q8)
#include "simd/reals.h"
#include "simd/words.h"

// The multipliers are such that this cannot overflow.
ANN_INLINE vs add_high_product(vs total, vs a, vs b) {
#if defined(ANN_DOTPROD)
    return vqrdmlahq_s16(total, a, b);
#else
    return total + vs_multiply_high(a, b);
#endif
}

ANN_INLINE vb add_fixed_point(const add_args *args, vb x, vb y) {
    vs sums[2];
    ANN_UNROLL
    for (int part = 0; part < 2; part++) {
        const vs first = vs_multiply_high(vs_from_bytes(x, part), vs_set(args->multipliers[0]));
        const vs sum = add_high_product(first, vs_from_bytes(y, part), vs_set(args->multipliers[1]));
        sums[part] = vs_add_saturating(sum, vs_set(args->bias));
    }
    const vb bytes = vb_from_words(sums[0], sums[1], ADD_FRACTION_BITS);
    return vb_min(vb_max(bytes, vb_set((int8_t)args->low)), vb_set((int8_t)args->high));
}

ANN_INLINE vb add_floats(const add_args *args, vb x, vb y) {
    const quantizer q = make_quantizer(0, (int)args->low, (int)args->high);
    vf sums[4], terms[4];
    vf_dequantize(sums, x, 0, args->scales[0]);
    vf_dequantize(terms, y, 0, args->scales[1]);
    ANN_UNROLL
    for (int part = 0; part < 4; part++) sums[part] += terms[part] + args->offset;
    return vb_quantize(sums, &q);
}

void ANN_NAME(add_run)(const add_args *args, const element *a, const element *b, element *out, ptrdiff_t count) {
    const add_args constants = *args;  // a copy, which the stores cannot change
    if (constants.is_fixed_point) {
        ADD_RUN(add_fixed_point, VECTOR_BYTES, vb_load, vb_store)
    } else {
        ADD_RUN(add_floats, VECTOR_BYTES, vb_load, vb_store)
    }
}

#else

ANN_INLINE vr add_reals(const add_args *args, vr x, vr y) {
    return vr_clamp(x + y, vr_set(args->low), vr_set(args->high));
}

void ANN_NAME(add_run)(const add_args *args, const element *a, const element *b, element *out, ptrdiff_t count) {
    const add_args constants = *args;  // a copy, which the stores cannot change
    ADD_RUN(add_reals, REAL_LANES, vr_read, vr_write)
}
#endif
