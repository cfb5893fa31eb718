// The types of the precision that a file is being compiled for: f32, f16 or q8 (signed 8-bit).
//
//   element   what tensors hold
//   real, vr  the type of arithmetic and its vector of REAL_LANES: float16 where the CPU has it, else float32
//
// vr_read and vr_write move between the two. vf_read and vf_write do so for code that must work in float32.
#pragma once

#include "simd/simd.h"

#if defined(ANN_Q8)
typedef int8_t element;
ANN_INLINE vf vf_read(const element *source) { return vf_from_int(vi_load_bytes(source)); }
#elif defined(ANN_F16)
typedef half element;
ANN_INLINE vf vf_read(const element *source) { return vf_load_half(source); }
ANN_INLINE void vf_write(element *target, vf x) { vf_store_half(target, x); }
#else
typedef float element;
ANN_INLINE vf vf_read(const element *source) { return vf_load(source); }
ANN_INLINE void vf_write(element *target, vf x) { vf_store(target, x); }
#endif

enum { ELEMENT_BYTES = sizeof(element) };

ANN_INLINE vf vf_read_n(const element *source, ptrdiff_t count) {
    element padded[VECTOR_BYTES / ELEMENT_BYTES];
    vb_store(padded, load_first_bytes(source, count * ELEMENT_BYTES));
    return vf_read(padded);
}

#if !defined(ANN_Q8)
ANN_INLINE void vf_write_n(element *target, vf x, ptrdiff_t count) {
    element padded[VECTOR_BYTES / ELEMENT_BYTES] = {0};
    vf_write(padded, x);
    store_first_bytes(target, vb_load(padded), count * ELEMENT_BYTES);
}
#endif

#if defined(ANN_F16) && defined(ANN_DOTPROD)
#define ANN_NATIVE_F16 1
typedef float16_t real;
typedef float16x8_t vr;
ANN_INLINE vr vr_set(float value) { return vdupq_n_f16((real)value); }
ANN_INLINE vr vr_splat(real value) { return vdupq_n_f16(value); }
ANN_INLINE vr vr_load(const void *source) { return (vr)vs_load(source); }
ANN_INLINE void vr_store(void *target, vr x) { vs_store(target, (vs)x); }
ANN_INLINE vr vr_fma(vr a, vr b, vr c) { return vfmaq_f16(c, a, b); }
ANN_INLINE vr vr_min(vr a, vr b) { return vminq_f16(a, b); }
ANN_INLINE vr vr_max(vr a, vr b) { return vmaxq_f16(a, b); }
#define vr_read vr_load
#define vr_write vr_store
#define vr_read_n(source, count) ((vr)vs_load_n(source, count))
#define vr_write_n(target, x, count) vs_store_n(target, (vs)(x), count)
#else
typedef float real;
typedef vf vr;
#define vr_set vf_set
#define vr_splat vf_set
#define vr_load vf_load
#define vr_store vf_store
#define vr_fma vf_fma
#define vr_min vf_min
#define vr_max vf_max
#define vr_read vf_read
#define vr_write vf_write
#define vr_read_n vf_read_n
#define vr_write_n vf_write_n
#endif

enum { REAL_LANES = VECTOR_BYTES / sizeof(real) };

// `total + a * b` in total's own register. Given the choice, x86 compilers let a tile wander through the registers.
ANN_INLINE vr vr_accumulate(vr total, vr a, vr b) {
#if defined(__AVX512F__) || defined(ANN_AVX2)
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(total) : "v"(a), "v"(b));
    return total;
#else
    return vr_fma(a, b, total);
#endif
}

// A load that stays one, though a register holds the same value. To copy that would take an Arm core's multiplier a
// turn.
ANN_INLINE vr vr_load_again(const void *source) {
#if defined(ANN_NEON)
    return (vr) * (const volatile vb_unaligned *)source;
#else
    return vr_load(source);
#endif
}

ANN_INLINE vr vr_clamp(vr x, vr low, vr high) { return vr_min(high, vr_max(low, x)); }
