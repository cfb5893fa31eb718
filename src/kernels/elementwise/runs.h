// Element-wise work on a contiguous run, for epilogues and for the layers' own kernels. The output may be an input.
#pragma once

#include "kernel.h"

// The names are those of ActivationFunction and UnaryOperation, where those have one.
// clang-format off
ANN_ENUM(activation_function, {
    FUNCTION_NONE,
    FUNCTION_TABLE,  // the only other one in q8
    FUNCTION_CLAMP,  // between b and a
    FUNCTION_LINEAR,
    FUNCTION_LEAKY_RELU,
    FUNCTION_HARD_SIGMOID,
    FUNCTION_HARD_SWISH,
    FUNCTION_ABS,
    FUNCTION_NEG,
    FUNCTION_SOFT_SIGN,
    FUNCTION_THRESHOLDED_RELU,
    FUNCTION_SQUARE,
    FUNCTION_SIGMOID,
    FUNCTION_TANH,
    FUNCTION_SWISH,
    FUNCTION_GELU,
    FUNCTION_GELU_TANH,
    FUNCTION_ELU,
    FUNCTION_SOFT_RELU,
    FUNCTION_EXP,
    FUNCTION_LOG,
    FUNCTION_ERF,
    FUNCTION_SQRT,
    FUNCTION_RSQRT,
    FUNCTION_RECIPROCAL,
    FUNCTION_FLOOR,
    FUNCTION_CEIL,
    FUNCTION_ROUND,
    FUNCTION_SIN,
    FUNCTION_COS,
    FUNCTION_ATAN,
    FUNCTION_WHOLE_POWER,       // x to the a
    FUNCTION_HALF_POWER,        // likewise
    FUNCTION_FRACTIONAL_POWER,  // likewise
});
// clang-format on

// `a` and `b` are ActivationDescriptor's. The table is indexed by the stored byte, taken as unsigned.
// With `rescales`, a float function's result is then multiplied by `scale` and moved by `shift`.
ANN_ARGUMENTS(activation_args, {
    int32_t function;
    float a, b;
    const int8_t *table;
    bool rescales;
    float scale, shift;
});

enum { ADD_FRACTION_BITS = 6 };

// The sum is clamped to `low` and `high`, which in q8 are stored values.
//
// In q8 it is `a * scales[0] + b * scales[1] + offset`. With `is_fixed_point`, which needs the scales to add up to less
// than 4, it is computed in 16 bits from `multipliers` and `bias`.
ANN_ARGUMENTS(add_args, {
    float low, high;
    float scales[2], offset;
    int16_t multipliers[2], bias;
    bool is_fixed_point;
});

// `kind` is a `binary_operation`, and `add` bounds every one. The scales and zero points are for q8: the result's, and
// then the operands'.
ANN_ARGUMENTS(operation_args, {
    int32_t kind;
    add_args add;
    float scales[3];
    int32_t zero_points[3];
});

// Rows of `count` elements, each of which meets the same run `b`. The strides are in bytes.
typedef struct {
    char *out;
    const char *a;
    const void *b;
    ptrdiff_t count, rows, out_stride, a_stride;
} binary_rows;

#if defined(ANN_F32) || defined(ANN_F16) || defined(ANN_Q8)
#include "simd/precision.h"

void ANN_NAME(activate)(const activation_args *args, const element *in, element *out, ptrdiff_t count);
void ANN_NAME(add_run)(const add_args *args, const element *a, const element *b, element *out, ptrdiff_t count);
void ANN_NAME(combine_rows)(const operation_args *args, const binary_rows *job);
#endif
