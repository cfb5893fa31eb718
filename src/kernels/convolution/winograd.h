// Winograd's F(2, 3) and F(4, 3): a tile of `size` outputs from `size + 2` inputs with as many multiplications.
//
// In q8 the transforms are exact. Inputs and weights stay within 16 bits, and the output is a known multiple of the
// true sum, 4 or 576, modulo 2^32. The planner checks from the weights that no sum is too large to recover from that.
// In floats they are not, and winograd_guard.h finds the outputs that must be made in another way.
#pragma once

#if defined(ANN_Q8)
#define ANN_WIDE_GEMM
#endif
#include "convolution/product.h"

enum { MAX_SIZE = 4, MAX_SPAN = MAX_SIZE + 2 };

#define EACH(index, count) \
    ANN_UNROLL             \
    for (int index = 0; index < (count); index++)

// F(4, 3) evaluates at 0, infinity, and plus and minus these. Integers need whole points. Floats take the ones that
// magnify rounding errors least, under a third as much as 1 and 2 do, for the same number of operations.
#if defined(ANN_Q8)
enum { INNER = 1, OUTER = 2 };
typedef vs inputs;
typedef vu outputs;
#define times_plus(factor, x, y) ((x) * (factor) + (y))
#else
#define INNER 0.75f
#define OUTER 1.375f
typedef vr inputs, outputs;
#define times_plus(factor, x, y) ((factor) < 0 ? vr_fma(-(x), vr_set(-(factor)), y) : vr_fma(x, vr_set(factor), y))
#endif

ANN_INLINE void transform_inputs(const inputs d[], inputs t[], const int size) {
    if (size == 2) {
        t[0] = d[0] - d[2], t[1] = d[1] + d[2], t[2] = d[2] - d[1], t[3] = d[3] - d[1];
        return;
    }
    // NEON's multiply-add overwrites its addend. In this order the fewest must be copied first.
    const inputs last = times_plus(-INNER * INNER, d[3], d[5]);
    const inputs even = times_plus(-OUTER * OUTER, d[2], d[4]), odd = times_plus(-OUTER * OUTER, d[1], d[3]);
    const inputs outer_even = times_plus(-INNER * INNER, d[2], d[4]),
                 outer_odd = times_plus(-INNER * INNER, d[1], d[3]);
    const inputs first = times_plus(-INNER * INNER, d[0], d[2]);
    t[0] = times_plus(-OUTER * OUTER, first, outer_even);
    t[1] = times_plus(INNER, odd, even), t[2] = times_plus(-INNER, odd, even);
    t[3] = times_plus(OUTER, outer_odd, outer_even), t[4] = times_plus(-OUTER, outer_odd, outer_even);
    t[5] = times_plus(-OUTER * OUTER, outer_odd, last);
}

// In q8 it gives 2 or 24 times the transform, whose last point is 4 times too small for that to keep within 16 bits.
// In floats the pairs of points are scaled so as to save multiplications in `transform_outputs`.
ANN_INLINE void transform_weights(const vf g[3], vf t[], int size) {
#if defined(ANN_Q8)
    const float middle = 1, first = 6, inner = -4, outer = 1, last = 6;
#else
    const float middle = 0.5f, first = 1 / (INNER * INNER * OUTER * OUTER), last = 1;
    const float outer = 0.5f / (OUTER * OUTER - INNER * INNER), inner = -outer / INNER;
#endif
    if (size == 2) {
        const vf ends = g[0] + g[2];
        t[0] = 2 * middle * g[0], t[1] = middle * (ends + g[1]), t[2] = middle * (ends - g[1]),
        t[3] = 2 * middle * g[2];
        return;
    }
    const vf even = g[0] + (float)(INNER * INNER) * g[2], odd = (float)INNER * g[1];
    const vf outer_even = g[0] + (float)(OUTER * OUTER) * g[2], outer_odd = (float)OUTER * g[1];
    t[0] = first * g[0], t[1] = inner * (even + odd), t[2] = inner * (even - odd);
    t[3] = outer * (outer_even + outer_odd), t[4] = outer * (outer_even - outer_odd), t[5] = last * g[2];
}

ANN_INLINE void transform_outputs(const outputs m[], outputs y[], const int size) {
    const outputs sum = m[1] + m[2], difference = m[1] - m[2];
    if (size == 2) {
        y[0] = m[0] + sum, y[1] = difference + m[3];
        return;
    }
    const outputs outer_sum = m[3] + m[4], outer_difference = m[3] - m[4];
#if defined(ANN_Q8)
    y[0] = m[0] + sum + outer_sum;
    y[1] = times_plus(2, outer_difference, difference);
    y[2] = times_plus(4, outer_sum, sum);
    y[3] = times_plus(4, m[5], times_plus(8, outer_difference, difference));
#else
    y[0] = times_plus(1 / (OUTER * OUTER), outer_sum, times_plus(1 / INNER, sum, m[0]));
    y[3] = times_plus(OUTER, outer_difference, times_plus(INNER * INNER, difference, m[5]));
    y[1] = times_plus(1 / OUTER, outer_difference, difference);
    y[2] = times_plus(INNER, sum, outer_sum);
#endif
}
