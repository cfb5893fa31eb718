// Transcendental functions of float32 vectors. Each has a relative error under 1e-5, near zero too, for results above
// 1e-36 in size; NaN gives NaN. The coefficients are minimax fits.
#pragma once

#include <math.h>

#include "simd/simd.h"

#define LOG2_E 1.44269504f
#define LN_2 0.693147181f

// Highest power first.
#define POLYNOMIAL(x, ...) horner(x, (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}) / sizeof(float))

ANN_INLINE vf horner(vf x, const float *coefficients, int count) {
    vf sum = vf_set(coefficients[0]);
    ANN_UNROLL
    for (int index = 1; index < count; index++) sum = vf_fma(sum, x, vf_set(coefficients[index]));
    return sum;
}

ANN_INLINE vf vf_with_sign_of(vf size, vf x) { return (vf)((vi)size | ((vi)x & INT32_MIN)); }

// 2^t is `scale` * 2^`fraction`, with the fraction in [-0.5, 0.5].
typedef struct {
    vf scale, fraction;
} power_of_two;

// For t = x * factor from -127.5, where the scale is zero, to 128.5, where it is infinite.
ANN_INLINE power_of_two split_power(vf x, float factor) {
    const vf magic = vf_set(0x1.8p23f + 127);  // leaves the rounded, biased exponent in the low bits
    const vf rounded = factor == 1 ? x + magic : vf_fma(x, vf_set(factor), magic);
    const vf fraction = factor == 1 ? x + (magic - rounded) : vf_fma(x, vf_set(factor), magic - rounded);
    return (power_of_two){(vf)((vu)rounded << 23), fraction};
}

ANN_INLINE vf evaluate_power(power_of_two t) {
    return t.scale * POLYNOMIAL(t.fraction, 0.00958288f, 0.05590648f, 0.24024099f, 0.69312419f, 1);
}

// 2^fraction is (even + odd) / (even - odd): the cheaper form for a caller that divides anyway.
ANN_INLINE vf even_part(power_of_two t) { return vf_fma(t.fraction, t.fraction, vf_set(25.0263948f)); }
#define ODD_SLOPE 8.67346597f

// (2^t - 1) / (2^t + 1) if `over_sum`, else 2^t - 1, without cancellation near zero. For t up to 120.
ANN_INLINE vf power_less_one(power_of_two t, bool over_sum) {
    const vf even = even_part(t), odd = t.fraction * ODD_SLOPE, less = t.scale - 1, more = t.scale + 1;
    return vf_fma(less, even, more * odd) / (over_sum ? vf_fma(more, even, less * odd) : even - odd);
}

ANN_INLINE vf vf_exp_of_negative(vf x) { return evaluate_power(split_power(vf_max(vf_set(-88), x), LOG2_E)); }

// One term more than `evaluate_power` has: models that spell out a recurrence multiply this one's errors.
ANN_INLINE vf vf_exp(vf x) {
    const power_of_two t = split_power(vf_clamp(x, vf_set(-104.7f), vf_set(89)), LOG2_E);
    // The scale is applied in two parts, since its exponent may be out of range at either end while the result is not.
    const vu second = (vu)vf_select(x > 0, vf_set(2), vf_set(0x1p-24f));
    const vu first = (vu)t.scale - (second - (vu)vf_set(1));
    const vf mantissa =
        POLYNOMIAL(t.fraction, 0.00132647352f, 0.00967151754f, 0.0555073377f, 0.24022242f, 0.693146978f, 1);
    return (vf)first * mantissa * (vf)second;
}

ANN_INLINE vf vf_expm1_of_negative(vf x) { return power_less_one(split_power(vf_max(vf_set(-88), x), LOG2_E), false); }

#if defined(ANN_AVX512)
// These instructions split and scale over the whole range, so nothing needs clamping.
ANN_INLINE vf vf_sigmoid(vf x) {
    const vf t = x * -LOG2_E, fraction = _mm512_reduce_ps(t, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
    const vf even = even_part((power_of_two){.fraction = fraction}), below = vf_fma(fraction, vf_set(-ODD_SLOPE), even);
    return below / (below + _mm512_scalef_ps(vf_fma(fraction, vf_set(ODD_SLOPE), even), t - fraction));
}
#else
ANN_INLINE vf vf_sigmoid(vf x) {
    const power_of_two t = split_power(vf_clamp(x, vf_set(-88), vf_set(88)), -LOG2_E);
    const vf even = even_part(t), below = vf_fma(t.fraction, vf_set(-ODD_SLOPE), even);
    return below / vf_fma(t.scale, vf_fma(t.fraction, vf_set(ODD_SLOPE), even), below);
}
#endif

ANN_INLINE vf vf_tanh(vf x) {
    return power_less_one(split_power(vf_clamp(x, vf_set(-10), vf_set(10)), 2 * LOG2_E), true);
}

ANN_INLINE vf vf_erf(vf x) {
    const vf size = vf_min(vf_set(8), vf_abs(x));
    const vf log2_erfc = size * POLYNOMIAL(size, 0.00022322541f, -0.00395779684f, 0.0311184898f, -0.149610639f,
                                           -0.918267837f, -1.62791077f);
    return vf_with_sign_of(vf_abs(power_less_one(split_power(log2_erfc, 1), false)), x);
}

// Below -3, where GELU is under 0.005 in size, the bound is an absolute error of 1e-7.
ANN_INLINE vf vf_gelu(vf x) {
    const vf size = vf_min(vf_set(11), vf_abs(x));
    const vf log2_tail = POLYNOMIAL(size, 3.48479993e-5f, -0.000779471424f, 0.00809042587f, -0.0533749106f,
                                    -0.458851598f, -1.15115408f, -1);
    return vf_fma(-size, evaluate_power(split_power(log2_tail, 1)), vf_max(vf_set(0), x));
}

// Beyond 1, it is a right angle less the arctangent of the reciprocal.
ANN_INLINE vf vf_atan(vf x) {
    const vf size = vf_abs(x), z = vf_select(size > 1, 1 / size, size);
    const vf angle = z * POLYNOMIAL(z * z, -0.00455979199f, 0.0237805186f, -0.0588297531f, 0.0986886546f, -0.140032902f,
                                    0.199669618f, -0.333318127f, 1);
    return vf_with_sign_of(vf_abs(vf_select(size > 1, 1.57079633f - angle, angle)), x);
}

// For u from -0.5 to 1, by the series of 2 * atanh(u / (2 + u)).
ANN_INLINE vf vf_log1p_near_zero(vf u) {
    const vf z = u / (u + 2);
    return z * POLYNOMIAL(z * z, 2.f / 9, 2.f / 7, 2.f / 5, 2.f / 3, 2);
}

// x is `mantissa` * 2^`exponent`, with the mantissa between the square roots of 1/2 and 2.
typedef struct {
    vf mantissa, exponent;
} binary_parts;

// For a positive, finite x.
ANN_INLINE binary_parts split_binary(vf x) {
    const vi is_denormal = x < 0x1p-126f;
    const vu normal = (vu)vf_select(is_denormal, vf_from_int((vi)x), x);  // a denormal's bits count steps of 2^-149
    const vi exponent = (vi)(normal - (vu)vf_set(0.707106781f)) >> 23;
    return (binary_parts){(vf)(normal - ((vu)exponent << 23)), vf_from_int(exponent - (is_denormal & 149))};
}

ANN_INLINE vf vf_log(vf x) {
    const binary_parts parts = split_binary(x);
    const vf ordinary = vf_fma(parts.exponent, vf_set(LN_2), vf_log1p_near_zero(parts.mantissa - 1));
    return vf_select((x > 0) & (x < INFINITY), ordinary, vf_select(x == 0, vf_set(-INFINITY), vf_sqrt(x)));
}
