// Vectors of the variant's full width. C's arithmetic, bitwise and comparison operators work on them, a cast between
// two of them keeps the bits, and whatever needs an intrinsic comes from the instruction set's header:
//
//   vf_fma(a, b, c)              a * b + c, fused where the CPU can
//   vf_min(a, b), vf_max(a, b)   NaN if b is NaN
//   vf_sqrt(x), vf_round(x)      halves to even
//   vf_sum(x), vf_largest(x)     across the lanes, in an order that depends on the variant
//   vi_sum(x)
//   vf_load_half(p), vf_store_half(p, x)
//   vi_load_bytes(p)             LANES signed bytes, widened
//   vs_load_bytes(p)             2 * LANES of them
//   add_pair_products(t, a, b)   t plus the products of each lane's two 16-bit halves; not on NEON
//   vb_min(a, b), vb_max(a, b)
//   vb_quantize(x, quantizer)    four vectors rounded half to even, moved by the zero point and clamped
//
// Nothing else contracts a multiply and an add, so code without vf_fma gives the same bits on every variant.
#pragma once

#include "kernel.h"

#if defined(ANN_AVX512)
#define VECTOR_BYTES 64
#elif defined(ANN_AVX2)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

enum { LANES = VECTOR_BYTES / 4 };

typedef float vf __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vi __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vu __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t vs __attribute__((vector_size(VECTOR_BYTES)));
typedef int8_t vb __attribute__((vector_size(VECTOR_BYTES)));

typedef uint16_t half;  // the bits of a float16

// Copies fewer than `limit` bytes without a call. The limit is a constant power of two, 128 at most.
ANN_INLINE void copy_below(void *target, const void *source, ptrdiff_t bytes, const int limit) {
#define PIECE(size)                                                   \
    if (size < limit && (bytes & size)) {                             \
        const ptrdiff_t at = bytes & (limit - 1) & -(2 * size);       \
        memcpy((char *)target + at, (const char *)source + at, size); \
    }
    PIECE(64) PIECE(32) PIECE(16) PIECE(8) PIECE(4) PIECE(2) PIECE(1)
#undef PIECE
}

ANN_INLINE void copy_few(void *target, const void *source, ptrdiff_t bytes) { copy_below(target, source, bytes, 128); }

ANN_INLINE int32_t load_word(const void *source) {
    int32_t word;
    memcpy(&word, source, sizeof word);
    return word;
}

// set, load and store for one vector type; the _n forms touch only the first `count` lanes and load zeros beyond.
#define VECTOR_BASICS(vector, scalar)                                                                     \
    typedef scalar vector##_unaligned __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));  \
    ANN_INLINE vector vector##_set(scalar value) { return value - (vector){0}; }                          \
    ANN_INLINE vector vector##_load(const void *source) { return *(const vector##_unaligned *)source; }   \
    ANN_INLINE void vector##_store(void *target, vector value) { *(vector##_unaligned *)target = value; } \
    ANN_INLINE vector vector##_load_n(const void *source, ptrdiff_t count) {                              \
        return (vector)load_first_bytes(source, count * (ptrdiff_t)sizeof(scalar));                       \
    }                                                                                                     \
    ANN_INLINE void vector##_store_n(void *target, vector value, ptrdiff_t count) {                       \
        store_first_bytes(target, (vb)value, count * (ptrdiff_t)sizeof(scalar));                          \
    }

#if defined(ANN_AVX512)
#include "simd/avx512.h"
#elif defined(ANN_AVX2)
#include "simd/avx2.h"
#elif defined(ANN_NEON)
#include "simd/neon.h"
#else
#include "simd/portable.h"
#endif

#if !defined(ANN_AVX512)
ANN_INLINE vb load_first_bytes(const void *source, ptrdiff_t bytes) {
    vb value = {0};
    if (bytes == VECTOR_BYTES)
        memcpy(&value, source, VECTOR_BYTES);
    else
        copy_below(&value, source, bytes, VECTOR_BYTES);
    return value;
}

ANN_INLINE void store_first_bytes(void *target, vb value, ptrdiff_t bytes) {
    if (bytes == VECTOR_BYTES)
        memcpy(target, &value, VECTOR_BYTES);
    else
        copy_below(target, &value, bytes, VECTOR_BYTES);
}
#endif

VECTOR_BASICS(vf, float)
VECTOR_BASICS(vi, int32_t)
VECTOR_BASICS(vs, int16_t)
VECTOR_BASICS(vb, int8_t)

// The same vector, but the compiler forgets where it came from, and so loads it only once.
#if defined(__AVX__)
#define in_register(vector)                 \
    __extension__({                         \
        __typeof__(vector) held = (vector); \
        __asm__("" : "+v"(held));           \
        held;                               \
    })
#elif defined(__aarch64__) || defined(ANN_ARMV7)
#define in_register(vector)                 \
    __extension__({                         \
        __typeof__(vector) held = (vector); \
        __asm__("" : "+w"(held));           \
        held;                               \
    })
#else
#define in_register(vector) (vector)
#endif

#if defined(ANN_ARMV7)  // where GCC would make a constant anew for each use
ANN_INLINE vf vf_set_once(float value) { return in_register(vf_set(value)); }
#define vf_set vf_set_once
#endif

ANN_INLINE vf vf_from_int(vi x) { return __builtin_convertvector(x, vf); }
ANN_INLINE vf vf_abs(vf x) { return (vf)((vi)x & INT32_MAX); }
ANN_INLINE vf vf_clamp(vf x, vf low, vf high) { return vf_min(high, vf_max(low, x)); }

// For values below 2^22. Arm cores run conversions at a quarter of the rate of additions.
#if defined(ANN_AVX2) || defined(ANN_AVX512)
#define vf_round_small vf_round
#else
ANN_INLINE vf vf_round_small(vf x) { return (x + vf_set(0x1.8p23f)) - vf_set(0x1.8p23f); }
#endif

// `mask` is the result of a comparison.
ANN_INLINE vf vf_select(vi mask, vf yes, vf no) { return (vf)((mask & (vi)yes) | (~mask & (vi)no)); }

// Stores `count` quarters of a vector, from quarter `first`; both are constants.
ANN_INLINE void vb_store_quarters(void *target, vb value, int first, int count) {
    typedef int64_t vl __attribute__((vector_size(VECTOR_BYTES)));
#if defined(ANN_ARMV7)  // a move to a general register would stall the core
    if (count < 4) {
        const int8x8_t part = first < 2 ? vget_low_s8(value) : vget_high_s8(value);
        if (count == 2)
            vst1_s8(target, part);
        else if (first % 2)
            vst1_lane_s32(target, (int32x2_t)part, 1);
        else
            vst1_lane_s32(target, (int32x2_t)part, 0);
        return;
    }
#endif
    if (count * LANES == 4) {
        const int32_t word = ((vi)value)[first];
        memcpy(target, &word, 4);
    } else if (count * LANES == 8) {
        const int64_t word = ((vl)value)[first * LANES / 8];
        memcpy(target, &word, 8);
    } else {
        memcpy(target, (const char *)&value + first * LANES, (size_t)(count * LANES));
    }
}
