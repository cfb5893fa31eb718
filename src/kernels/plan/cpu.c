// What the CPU can do. This file is compiled for the architecture's baseline.
#include <unistd.h>

#include "plan/plan.h"

extern const ann_variant ann_variant_portable;

#if defined(__x86_64__)
extern const ann_variant ann_variant_avx2, ann_variant_avx512;
static const ann_variant *const variants[] = {&ann_variant_portable, &ann_variant_avx2, &ann_variant_avx512};

// These builtins also ask whether the operating system saves the registers. Every AVX2 CPU has F16C.
static int supported_count(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 1;
    return 2 + (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni"));
}

#elif defined(__aarch64__)
extern const ann_variant ann_variant_neon, ann_variant_dotprod, ann_variant_i8mm;
static const ann_variant *const variants[] = {&ann_variant_portable, &ann_variant_neon, &ann_variant_dotprod,
                                              &ann_variant_i8mm};

#if defined(__APPLE__)
#include <sys/sysctl.h>

static bool has(const char *feature) {
    int value = 0;
    size_t size = sizeof value;
    return sysctlbyname(feature, &value, &size, NULL, 0) == 0 && value != 0;
}

static bool has_dotprod(void) { return has("hw.optional.arm.FEAT_DotProd") && has("hw.optional.arm.FEAT_FP16"); }
static bool has_i8mm(void) { return has("hw.optional.arm.FEAT_I8MM") && has("hw.optional.arm.FEAT_BF16"); }
#elif defined(__linux__)
#include <sys/auxv.h>

enum { SCALAR_FP16 = 1 << 9, VECTOR_FP16 = 1 << 10, DOTPROD = 1 << 20, I8MM = 1 << 13, BF16 = 1 << 14 };

static bool has(unsigned long word, unsigned long features) { return (getauxval(word) & features) == features; }
static bool has_dotprod(void) { return has(AT_HWCAP, SCALAR_FP16 | VECTOR_FP16 | DOTPROD); }
static bool has_i8mm(void) { return has(AT_HWCAP2, I8MM | BF16); }
#else
static bool has_dotprod(void) { return false; }
static bool has_i8mm(void) { return false; }
#endif

static int supported_count(void) { return !has_dotprod() ? 2 : !has_i8mm() ? 3 : 4; }

#elif defined(__ARM_PCS_VFP) && defined(__linux__)
#include <sys/auxv.h>

extern const ann_variant ann_variant_armv7;
static const ann_variant *const variants[] = {&ann_variant_portable, &ann_variant_armv7};

enum { NEON = 1 << 12, VFPV4 = 1 << 16, DIVISION = 1 << 17, NEEDED = NEON | VFPV4 | DIVISION };

static int supported_count(void) { return 1 + ((getauxval(AT_HWCAP) & NEEDED) == NEEDED); }

#else
static const ann_variant *const variants[] = {&ann_variant_portable};
static int supported_count(void) { return 1; }
#endif

const ann_variant *ann_supported_variant(int index) { return index < supported_count() ? variants[index] : NULL; }

ptrdiff_t ann_cache_bytes(int level) {
    long bytes = 0;
#if defined(_SC_LEVEL2_CACHE_SIZE)
    bytes = sysconf(level == 1 ? _SC_LEVEL1_DCACHE_SIZE : _SC_LEVEL2_CACHE_SIZE);
#endif
    // Arm Linux does not say. These are one core's share on a Raspberry Pi 5, and on a 4, whose cores share their L2.
    return bytes > 0 ? bytes : level == 1 ? 32 << 10 : supported_count() > 2 ? 512 << 10 : 256 << 10;
}
