// Kernels round to nearest and keep denormals, whatever mode their caller is in.
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

enum { KERNEL_FLOAT_MODE = 0x1F80 };  // exceptions masked
static inline uint64_t get_float_mode(void) { return _mm_getcsr(); }
static inline void set_float_mode(uint64_t mode) { _mm_setcsr((unsigned)mode); }

#elif defined(__aarch64__)

enum { KERNEL_FLOAT_MODE = 0 };

static inline uint64_t get_float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }

#elif defined(__ARM_PCS_VFP)
// This governs only VFP. ARMv7's NEON always rounds to nearest, and always takes denormals for zeros.

enum { KERNEL_FLOAT_MODE = 0 };

static inline uint64_t get_float_mode(void) {
    uint32_t mode;
    __asm__ volatile("vmrs %0, fpscr" : "=r"(mode));
    return mode;
}

static inline void set_float_mode(uint64_t mode) {
    __asm__ volatile("vmsr fpscr, %0" : : "r"((uint32_t)mode) : "memory");
}

#else
#include <fenv.h>

enum { KERNEL_FLOAT_MODE = FE_TONEAREST };
static inline uint64_t get_float_mode(void) { return (uint64_t)fegetround(); }
static inline void set_float_mode(uint64_t mode) { fesetround((int)mode); }
#endif
