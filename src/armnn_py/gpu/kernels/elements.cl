// Between stored elements and vectors of LANES real numbers.
//
// INPUT, SECOND and OUTPUT name the stored types of a kernel's tensors: float, half, or the quantised char and uchar.
// Every buffer has room for a whole vector after its last element. So a load may run past the end of a row, and only a
// store needs to know how many lanes count.

#include "vectors.cl"

typedef VECTOR(float) Real;
typedef VECTOR(int) Ints;

// real = scale * (stored - zero_point). Floats ignore it.
typedef struct {
    float scale, inverse_scale, zero_point;
} Coding;

#define LOAD(type) JOIN(load_, type)
#define STORE(type) JOIN(store_, type)
// What would come back from a store and a load.
#define ROUNDED(type) JOIN(rounded_, type)

INLINE Real load_float(__global const float *at, Coding coding) { return VECTOR(vload)(0, at); }

INLINE void store_float(Real values, __global float *at, int count, Coding coding) {
    STORE_LANES(float, values, at, count);
}

INLINE Real rounded_float(Real values, Coding coding) { return values; }

INLINE Real load_half(__global const half *at, Coding coding) { return VECTOR(vload_half)(0, at); }

INLINE void store_half(Real values, __global half *at, int count, Coding coding) {
    VECTOR(ushort) bits;
    VECTOR(vstore_half)(values, 0, (half *)&bits);
    STORE_LANES(ushort, bits, (__global ushort *)at, count);
}

// Fused layers keep the bits that float16 would lose between them.
INLINE Real rounded_half(Real values, Coding coding) { return values; }

// The nearest stored value. NaN stands for zero.
INLINE Real quantized(Real values, Coding coding, float lowest, float highest) {
    const Real steps = isnan(values) ? 0.0f : rint(values * coding.inverse_scale);
    const Real codes = steps + coding.zero_point;
    return codes < lowest ? lowest : codes > highest ? highest : codes;
}

#define QUANTIZED_TYPE(type, lowest, highest)                                                          \
    INLINE Real load_##type(__global const type *at, Coding coding) {                                  \
        return (VECTOR(convert_float)(VECTOR(vload)(0, at)) - coding.zero_point) * coding.scale;       \
    }                                                                                                  \
    INLINE void store_##type(Real values, __global type *at, int count, Coding coding) {               \
        const VECTOR(type) codes = VECTOR(convert_##type)(quantized(values, coding, lowest, highest)); \
        STORE_LANES(type, codes, at, count);                                                           \
    }                                                                                                  \
    INLINE Real rounded_##type(Real values, Coding coding) {                                           \
        return (quantized(values, coding, lowest, highest) - coding.zero_point) * coding.scale;        \
    }

QUANTIZED_TYPE(char, -128.0f, 127.0f)
QUANTIZED_TYPE(uchar, 0.0f, 255.0f)
