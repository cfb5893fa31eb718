// The element-wise functions, named after the members of ActivationFunction, UnaryOperation and BinaryOperation.
// The prefixes keep them apart from the built-in functions, which a driver may define as macros.

#include "elements.cl"

// OpenCL lets a quotient or a root be off by a few last bits. One step of Newton's method makes exact ones exact.
INLINE Real quotient(Real x, Real y) {
    const Real rough = x / y, correction = fma(-rough, y, x) / y;
    return isfinite(correction) && correction != 0.0f ? rough + correction : rough;
}

INLINE Real root(Real x) {
    const Real rough = sqrt(x), correction = fma(-rough, rough, x) / (rough + rough);
    return isfinite(correction) && correction != 0.0f ? rough + correction : rough;
}

// Unlike fmax, fmin and clamp, these keep a NaN.
INLINE Real larger(Real x, Real y) { return x > y || isnan(x) ? x : y; }
INLINE Real smaller(Real x, Real y) { return x < y || isnan(x) ? x : y; }

INLINE Real bounded(Real x, float low, float high) {
    const Real raised = x < low ? low : x;
    return raised > high ? high : raised;
}

INLINE Real sigmoid(Real x) {
    const Real small = exp(-fabs(x));
    return (x < 0.0f ? small : 1.0f) / (1.0f + small);
}

// a and b are the parameters of an ActivationDescriptor.
#define DEFINE_UNARY(name, result) \
    INLINE Real unary_##name(Real x, float a, float b) { return result; }

// clang-format off
DEFINE_UNARY(identity, x)
DEFINE_UNARY(bounded_relu, bounded(x, b, a))
DEFINE_UNARY(leaky_relu, x < 0.0f ? a * x : x)
DEFINE_UNARY(soft_relu, larger(x, 0.0f) + log1p(exp(-fabs(x))))
DEFINE_UNARY(elu, x < 0.0f ? a * expm1(x) : x)
DEFINE_UNARY(thresholded_relu, x > a ? x : 0.0f)
DEFINE_UNARY(soft_sign, x / (1.0f + fabs(x)))
DEFINE_UNARY(linear, a * x + b)
DEFINE_UNARY(sigmoid, sigmoid(x))
DEFINE_UNARY(hard_sigmoid, bounded(a * x + b, 0.0f, 1.0f))
DEFINE_UNARY(swish, sigmoid(x) * x)
DEFINE_UNARY(hard_swish, bounded(x + 3.0f, 0.0f, 6.0f) * (1.0f / 6.0f) * x)
DEFINE_UNARY(tanh, a * tanh(b * x))
DEFINE_UNARY(gelu, erfc(x * -M_SQRT1_2_F) * 0.5f * fmax(x, -40.0f))  // or minus infinity would give NaN
// (1 + tanh(z)) / 2 is sigmoid(2z), which does not cancel far below zero.
DEFINE_UNARY(gelu_tanh, sigmoid(M_2_SQRTPI_F * M_SQRT2_F * (x + 0.044715f * x * x * x)) * x)
DEFINE_UNARY(square, x * x)
DEFINE_UNARY(sqrt, root(x))
DEFINE_UNARY(rsqrt, quotient(1.0f, root(x)))
DEFINE_UNARY(reciprocal, quotient(1.0f, x))
DEFINE_UNARY(abs, fabs(x))
DEFINE_UNARY(neg, -x)
DEFINE_UNARY(sign, x > 0.0f ? 1.0f : x < 0.0f ? -1.0f : x)
DEFINE_UNARY(ceil, ceil(x))
DEFINE_UNARY(floor, floor(x))
DEFINE_UNARY(round, rint(x))
DEFINE_UNARY(exp, exp(x))
DEFINE_UNARY(expm1, expm1(x))
DEFINE_UNARY(log, log(x))
DEFINE_UNARY(log1p, log1p(x))
DEFINE_UNARY(erf, erf(x))
DEFINE_UNARY(sin, sin(x))
DEFINE_UNARY(cos, cos(x))
DEFINE_UNARY(tan, tan(x))
DEFINE_UNARY(asin, asin(x))
DEFINE_UNARY(acos, acos(x))
DEFINE_UNARY(atan, atan(x))
DEFINE_UNARY(sinh, sinh(x))
DEFINE_UNARY(cosh, cosh(x))
DEFINE_UNARY(asinh, asinh(x))
DEFINE_UNARY(acosh, acosh(x))
DEFINE_UNARY(atanh, atanh(x))

// For Quantize, named after the members of Rounding: how many steps of `a` make x.
DEFINE_UNARY(half_away_from_zero, round(quotient(x, a)))
DEFINE_UNARY(half_to_even, rint(quotient(x, a)))
// clang-format on

// pow may be off by 16 last bits, even for the squares and roots of a norm.
INLINE Real power(Real x, Real y) { return y == 2.0f ? x * x : y == 0.5f && x > 0.0f ? root(x) : pow(x, y); }

INLINE Real floor_mod(Real x, Real y) {
    const Real rest = fmod(x, y);
    return rest != 0.0f && (rest < 0.0f) != (y < 0.0f) ? rest + y : rest;
}

#define DEFINE_BINARY(name, result) \
    INLINE Real binary_##name(Real x, Real y) { return result; }

// clang-format off
DEFINE_BINARY(add, x + y)
DEFINE_BINARY(sub, x - y)
DEFINE_BINARY(mul, x * y)
DEFINE_BINARY(div, quotient(x, y))
DEFINE_BINARY(maximum, larger(x, y))
DEFINE_BINARY(minimum, smaller(x, y))
DEFINE_BINARY(sq_diff, (x - y) * (x - y))
DEFINE_BINARY(power, power(x, y))
DEFINE_BINARY(floor_div, floor(quotient(x, y)))
DEFINE_BINARY(floor_mod, floor_mod(x, y))
DEFINE_BINARY(truncate_mod, fmod(x, y))
DEFINE_BINARY(atan2, atan2(x, y))
DEFINE_BINARY(prelu, x < 0.0f ? x * y : x)
// clang-format on
