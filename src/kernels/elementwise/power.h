// Powers with a constant exponent. A result that a float can hold, such as the root of a square, is exact.
#pragma once

#include "simd/doubles.h"
#include "simd/functions.h"

ANN_INLINE vf whole_power(vf x, int exponent) {
    vf product = vf_set(1);
    for (int bits = exponent < 0 ? -exponent : exponent; bits > 0; bits >>= 1, x *= x) {
        if (bits & 1) product *= x;
    }
    return exponent < 0 ? 1 / product : product;
}

// Unlike a square root, a power takes -0 and -infinity as positive.
ANN_INLINE vf base_of_root(vf x) { return vf_select(x == -INFINITY, -x, x + 0); }

// To about 1e-10, for a mantissa from the square root of 1/2 to that of 2, by the series of atanh.
ANN_INLINE vd precise_log2(vd mantissa) {
    const vd z = (mantissa - 1) / (mantissa + 1), square = z * z;
    vd sum = {0};
    ANN_UNROLL
    for (int odd = 13; odd > 0; odd -= 2) sum = sum * square + 1.0 / odd;
    return z * sum * (2 / M_LN2);
}

// Likewise, by Taylor's series, for t below 1000 in size.
ANN_INLINE vd precise_exp2(vd t) {
    typedef uint64_t bits __attribute__((vector_size(VECTOR_BYTES)));
    const double magic = 0x1.8p52 + 1023;  // leaves the rounded, biased exponent in the low bits
    const vd rounded = t + magic, rest = (t - (rounded - magic)) * M_LN2;
    static const double factorials[] = {1, 1, 2, 6, 24, 120, 720, 5040, 40320, 362880};
    vd sum = {0};
    ANN_UNROLL
    for (int order = 9; order >= 0; order--) sum = sum * rest + 1 / factorials[order];
    return sum * (vd)((bits)rounded << 52);
}

// For an exponent that is not a whole number, so a negative x gives NaN.
static __attribute__((noinline)) vf fractional_power(vf x, float exponent) {
    const vf base = base_of_root(x);
    const binary_parts parts = split_binary(base);
    vd powers[2];
    ANN_UNROLL
    for (int part = 0; part < 2; part++) {
        const vd logarithm = vd_from_half(parts.exponent, part) + precise_log2(vd_from_half(parts.mantissa, part));
        powers[part] = precise_exp2(logarithm * (double)exponent);
    }
    const vf rough = parts.exponent * exponent, root = vf_sqrt(base);
    const vf ordinary =
        vf_select(vf_abs(rough) < 500, vf_from_doubles(powers), (vf)((rough > 0) & (vi)vf_set(INFINITY)));
    return vf_select((base > 0) & (base < INFINITY), ordinary, exponent > 0 ? root : 1 / root);
}
