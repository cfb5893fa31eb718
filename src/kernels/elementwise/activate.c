// Functions of one float operand.
#include "elementwise/leak.h"
#include "elementwise/power.h"
#include "elementwise/runs.h"
#include "simd/functions.h"

// Applies `expression` to each vector `x` of the run.
#define MAP(vector, lanes, expression)                                         \
    {                                                                          \
        ptrdiff_t at = 0;                                                      \
        _Pragma("GCC unroll 2") for (; at + (lanes) <= count; at += (lanes)) { \
            const vector x = vector##_read(in + at);                           \
            vector##_write(out + at, expression);                              \
        }                                                                      \
        if (at < count) {                                                      \
            const vector x = vector##_read_n(in + at, count - at);             \
            vector##_write_n(out + at, expression, count - at);                \
        }                                                                      \
        return;                                                                \
    }
#define MAP_REALS(expression) MAP(vr, REAL_LANES, expression)
#define MAP_FLOATS(expression) MAP(vf, LANES, expression)

ANN_INLINE vr saturate(vr x) { return vr_clamp(x, vr_set(0), vr_set(1)); }

#if defined(ANN_NATIVE_F16)
// 1 + exp(-x), within two units of the last place. From -10.75 down it is infinite.
ANN_INLINE vr one_plus_exp_of_negated(vr x) {
    const vr magic = vr_set(0x1.8p10f + 15);  // leaves the rounded, biased exponent in the low bits
    const vr leading = vr_set(0x1.714p0f), trailing = vr_set(LOG2_E - 0x1.714p0f);
    x = vr_clamp(x, vr_set(-11), vr_set(10));
    const vr rounded = vfmsq_f16(magic, x, leading);
    const vr fraction = vfmsq_f16(vfmsq_f16(magic - rounded, x, leading), x, trailing);
    const vr slope = vr_fma(vr_fma(fraction, vr_set(0.0555f), vr_set(0.2422f)), fraction, vr_set(0.6933f));
    const vr scale = (vr)vshlq_n_s16((vs)rounded, 10);
    return vr_fma(vr_fma(slope, fraction, vr_set(1)), scale, vr_set(1));
}

ANN_INLINE vr vr_sigmoid(vr x) { return vr_set(1) / one_plus_exp_of_negated(x); }
ANN_INLINE vr vr_swish(vr x) { return x / one_plus_exp_of_negated(x); }
#else
#define vr_sigmoid vf_sigmoid
ANN_INLINE vr vr_swish(vr x) { return x * vf_sigmoid(x); }
#endif

ANN_INLINE vf round_down(vf x) {
    const vf nearest = vf_round(x);
    return vf_select(nearest > x, nearest - 1, nearest);
}

// (1 + tanh(z)) / 2 is sigmoid(2z).
ANN_INLINE vf gelu_tanh(vf x) { return x * vf_sigmoid(x * POLYNOMIAL(x * x, 0.0713548163f, 1.59576912f)); }

ANN_INLINE vf soft_relu(vf x) { return vf_max(vf_set(0), x) + vf_log1p_near_zero(vf_exp_of_negative(-vf_abs(x))); }

// Angles are reduced in float64, since the phases of vocoders and of rotary embeddings run to many thousands of turns.
// Lanes beyond even that, or not finite, go to the C library.
ANN_INLINE vf sinusoid(vf x, bool is_cosine) {
    typedef double doubles __attribute__((vector_size(2 * VECTOR_BYTES)));
    const vi is_moderate = vf_abs(x) < 1e7f;
    const doubles half_turns =
        __builtin_convertvector((vf)((vi)x & is_moderate), doubles) * 0.31830988618379067 + (is_cosine ? 0.5 : 0);
    const doubles whole = (half_turns + 0x1.8p52) - 0x1.8p52;
    const vf rest = __builtin_convertvector(half_turns - whole, vf);
    const vf sine =
        rest * POLYNOMIAL(rest * rest, 0.0775564411f, -0.598240096f, 2.55006939f, -5.16770966f, 3.14159264f);
    vf result = (vf)((vu)sine ^ (vu) __builtin_convertvector(whole, vi) << 31);
    if (ANN_UNLIKELY(vi_sum(~is_moderate))) {
        for (int lane = 0; lane < LANES; lane++) {
            if (!is_moderate[lane]) result[lane] = is_cosine ? cosf(x[lane]) : sinf(x[lane]);
        }
    }
    return result;
}

ANN_INLINE void apply_function(const activation_args *args, const element *in, element *out, ptrdiff_t count) {
    const float a = args->a, b = args->b;
    const vr real_a = vr_set(a), real_b = vr_set(b);
    // clang-format off
    switch ((activation_function)args->function) {
        case FUNCTION_CLAMP:        MAP_REALS(vr_clamp(x, real_b, real_a))
        case FUNCTION_LINEAR:       MAP_FLOATS(x * a + b)  // rounded twice, as the Mul and Add that it may stand for
        case FUNCTION_LEAKY_RELU:   MAP_REALS(leak(x, real_a))
        case FUNCTION_HARD_SIGMOID: MAP_REALS(saturate(vr_fma(x, real_a, real_b)))
        case FUNCTION_HARD_SWISH:   MAP_REALS(x * saturate(vr_fma(x, vr_set(1.f / 6), vr_set(0.5f))))
        case FUNCTION_ABS:          MAP_FLOATS(vf_abs(x))
        case FUNCTION_NEG:          MAP_REALS(-x)
        case FUNCTION_SOFT_SIGN:    MAP_FLOATS(x / (1 + vf_abs(x)))
        case FUNCTION_THRESHOLDED_RELU: MAP_FLOATS(vf_select(x > a, x, vf_set(0)))
        case FUNCTION_SQUARE:       MAP_REALS(x * x)
        case FUNCTION_SIGMOID:      MAP_REALS(vr_sigmoid(x))
        case FUNCTION_TANH:         MAP_FLOATS(a * vf_tanh(b * x))
        case FUNCTION_SWISH:        MAP_REALS(vr_swish(x))
        case FUNCTION_GELU:         MAP_FLOATS(vf_gelu(x))
        case FUNCTION_GELU_TANH:    MAP_FLOATS(gelu_tanh(x))
        case FUNCTION_ELU:          MAP_FLOATS(vf_select(x < 0, a * vf_expm1_of_negative(x), x))
        case FUNCTION_SOFT_RELU:    MAP_FLOATS(soft_relu(x))
        case FUNCTION_EXP:          MAP_FLOATS(vf_exp(x))
        case FUNCTION_LOG:          MAP_FLOATS(vf_log(x))
        case FUNCTION_ERF:          MAP_FLOATS(vf_erf(x))
        case FUNCTION_SQRT:         MAP_FLOATS(vf_sqrt(x))
        case FUNCTION_RSQRT:        MAP_FLOATS(1 / vf_sqrt(x))
        case FUNCTION_RECIPROCAL:   MAP_FLOATS(1 / x)
        case FUNCTION_FLOOR:        MAP_FLOATS(round_down(x))
        case FUNCTION_CEIL:         MAP_FLOATS(-round_down(-x))
        case FUNCTION_ROUND:        MAP_FLOATS(vf_round(x))
        case FUNCTION_SIN:          MAP_FLOATS(sinusoid(x, false))
        case FUNCTION_COS:          MAP_FLOATS(sinusoid(x, true))
        case FUNCTION_ATAN:         MAP_FLOATS(vf_atan(x))
        case FUNCTION_WHOLE_POWER:  MAP_FLOATS(whole_power(x, (int)a))
        case FUNCTION_HALF_POWER:   MAP_FLOATS(vf_sqrt(base_of_root(x)))
        case FUNCTION_FRACTIONAL_POWER: MAP_FLOATS(fractional_power(x, a))
        case FUNCTION_NONE:
        case FUNCTION_TABLE:        break;
    }
    // clang-format on
    if (in != out) memcpy(out, in, (size_t)count * sizeof(element));
}

void ANN_NAME(activate)(const activation_args *args, const element *in, element *out, ptrdiff_t count) {
    apply_function(args, in, out, count);
    if (!args->rescales) return;
    const float scale = args->scale, shift = args->shift;
    in = out;
    MAP_FLOATS(x * scale + shift)
}
