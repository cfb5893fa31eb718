// The contract between a kernel and the plan that runs it.
//
// A kernel's work is a number of equal units (rows, bands, tiles) and a call does any range of them. It holds no
// state, allocates nothing, and touches no byte outside its tensors and its thread's scratch memory.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ANN_INLINE static inline __attribute__((always_inline))
#if defined(ANN_ROLLED)
#define ANN_UNROLL
#elif defined(ANN_F16) && !defined(ANN_NEON) && !defined(ANN_AVX2) && !defined(ANN_AVX512)
#define ANN_UNROLL  // converting float16 in software takes the time, so unrolling would only add size
#else
#define ANN_UNROLL _Pragma("GCC unroll 32")
#endif
#define ANN_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// The same pointer or integer, but the compiler forgets how it was made. That keeps it from hoisting arithmetic on it
// out of a loop that has no registers to spare.
#define opaque(value)                        \
    __extension__({                          \
        __typeof__(value) hidden = (value);  \
        __asm__ volatile("" : "+r"(hidden)); \
        hidden;                              \
    })

// Declares a struct that Python fills in by field name. Python reads the layout from the declaration's own text, so
// the two cannot disagree. Fields are scalars, pointers to constant tables, tensors, structs listed in
// plan/layouts.c, or arrays of those with a literal length.
#define ANN_ARGUMENTS(name, ...)     \
    typedef struct __VA_ARGS__ name; \
    __attribute__((unused)) static const char name##_layout[] = #__VA_ARGS__

// Declares an enum whose values Python reads by name from the declaration's own text. They count from 0, or are given
// as plain numbers. List it in plan/layouts.c.
#define ANN_ENUM(name, ...)        \
    typedef enum __VA_ARGS__ name; \
    __attribute__((unused)) static const char name##_layout[] = #__VA_ARGS__

// A place in the arena, in one of the call's arrays, or (base 0) at an absolute address. All zero means "none".
typedef struct {
    ptrdiff_t base, offset;
} ann_tensor;

typedef struct {
    ptrdiff_t begin, end;    // the units to do
    bool continues;          // this thread has just done the unit before `begin`, and its scratch is as it left it
    char *scratch;           // aligned to a cache line
    const uintptr_t *bases;  // indexed by ann_tensor.base
    atomic_bool *rejected;   // set by a kernel that meets bad data, such as an index out of range
} ann_task;

ANN_INLINE void *ann_address(const ann_task *task, ann_tensor tensor) {
    return (void *)(task->bases[tensor.base] + (uintptr_t)tensor.offset);
}

typedef void ann_function(const void *arguments, const ann_task *task);

typedef struct {
    const char *name;
    ann_function *run;
    const char *layout;
    size_t argument_bytes;
} ann_kernel;

// A source file is compiled once per instruction set and precision; these give each copy its own names.
#define ANN_JOIN_(a, b, c) a##_##b##_##c
#define ANN_JOIN(a, b, c) ANN_JOIN_(a, b, c)
#define ANN_TEXT_(token) #token
#define ANN_TEXT(token) ANN_TEXT_(token)
#define ANN_NAME(name) ANN_JOIN(name, ANN_PRECISION, ANN_VARIANT)
#define ANN_SHARED(name) ANN_JOIN(name, any, ANN_BASELINE)  // a typeless function that every precision calls

// Ends a file: `ANN_EXPORT(pool, ANN_KERNEL(max_pool, pool_args))` in pool.c offers "max_pool_f32" and so on.
#define ANN_KERNEL(function, arguments) \
    { #function "_" ANN_TEXT(ANN_PRECISION), function, arguments##_layout, sizeof(arguments) }
#define ANN_EXPORT(file, ...) const ann_kernel ANN_NAME(ann_kernels_##file)[] = {__VA_ARGS__, {NULL, NULL, NULL, 0}}

ANN_INLINE ptrdiff_t ann_min(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
ANN_INLINE ptrdiff_t ann_max(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }
ANN_INLINE ptrdiff_t ann_divide_up(ptrdiff_t a, ptrdiff_t b) { return (a + b - 1) / b; }
