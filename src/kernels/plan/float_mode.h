// Kernels round to nearest and flush denormals, whatever mode their caller is in.
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

enum { KERNEL_FLOAT_MODE = 0x9FC0 };  // flush-to-zero, denormals-are-zero, exceptions masked
static inline uint64_t get_float_mode(void) { return _mm_getcsr(); }
static inline void set_float_mode(uint64_t mode) { _mm_setcsr((unsigned)mode); }

#elif defined(__aarch64__)

enum { KERNEL_FLOAT_MODE = 1 << 24 };  // FPCR.FZ, which leaves float16 denormals alone

static inline uint64_t get_float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }

#else
#include <fenv.h>

enum { KERNEL_FLOAT_MODE = FE_TONEAREST };
static inline uint64_t get_float_mode(void) { return (uint64_t)fegetround(); }
static inline void set_float_mode(uint64_t mode) { fesetround((int)mode); }
#endif
