// The arithmetic of convolutions and products: what is multiplied, what it is summed in, and how sums become real.
//
// A Term is an input or a weight as the multiplier takes it. A short run of products makes a Sum, and Sums make a
// Total.

#include "elements.cl"

#if IS_QUANTIZED
#define TERM short
#define SUM int
#define TOTAL int
#define LOAD_TERMS(count, at) JOIN(convert_short, count)(JOIN(vload, count)(0, at))
#define CENTRED(terms, zero_point) ((terms) - (zero_point))
#else
#define TOTAL float
#define CENTRED(terms, zero_point) (terms)
#if IS_HALF && HAS_HALF_ARITHMETIC
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define TERM half
#define SUM half
#define LOAD_TERMS(count, at) JOIN(vload, count)(0, at)
#elif IS_HALF
#define TERM float
#define SUM float
#define LOAD_TERMS(count, at) JOIN(vload_half, count)(0, at)
#else
#define TERM float
#define SUM float
#define LOAD_TERMS(count, at) JOIN(vload, count)(0, at)
#endif
#endif

typedef VECTOR(TERM) Terms;
typedef VECTOR(SUM) Sums;
typedef VECTOR(TOTAL) Totals;
#define TO_SUMS VECTOR(JOIN(convert_, SUM))
#define TO_TOTALS VECTOR(JOIN(convert_, TOTAL))

// What LANES neighbouring filters have beside their weights. Totals begin at `start`: in 8 bits that holds the bias, so
// that it cancels exactly, and `bias` is what is left of it.
typedef struct {
    Ints zero_point, start;
    Real scale, bias;
} Filters;

INLINE Real real_totals(Totals totals, __global const Filters *filters) {
    return (IS_QUANTIZED ? VECTOR(convert_float)(totals) * filters->scale : VECTOR(convert_float)(totals)) +
           filters->bias;
}
