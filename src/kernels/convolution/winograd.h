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

#if defined(ANN_Q8)
typedef vs inputs;
typedef vu outputs;
#define times_plus(factor, x, y) ((x) * (factor) + (y))
#else
typedef vr inputs, outputs;
#define times_plus(factor, x, y) vr_fma(x, vr_set(factor), y)
#endif

ANN_INLINE void transform_inputs(const inputs d[], inputs t[], const int size) {
    if (size == 2) {
        t[0] = d[0] - d[2], t[1] = d[1] + d[2], t[2] = d[2] - d[1], t[3] = d[3] - d[1];
        return;
    }
    const inputs even = d[4] - d[2], odd = d[3] - d[1];
    const inputs even4 = times_plus(-4, d[2], d[4]), odd4 = times_plus(-4, d[1], d[3]);
    t[0] = times_plus(4, d[0] - d[2], even);
    t[1] = even4 + odd4, t[2] = even4 - odd4;
    t[3] = times_plus(2, odd, even), t[4] = times_plus(-2, odd, even);
    t[5] = times_plus(-4, odd, d[5] - d[3]);
}

// Gives 2 or 24 times the transform. Its last point is 4 times too small for that, to keep 8-bit weights within 16
// bits.
ANN_INLINE void transform_weights(const vf g[3], vf t[], int size) {
    const vf ends = g[0] + g[2];
    if (size == 2) {
        t[0] = 2 * g[0], t[1] = ends + g[1], t[2] = ends - g[1], t[3] = 2 * g[2];
        return;
    }
    t[0] = 6 * g[0], t[1] = -4 * (ends + g[1]), t[2] = -4 * (ends - g[1]);
    t[3] = g[0] + 2 * g[1] + 4 * g[2], t[4] = g[0] - 2 * g[1] + 4 * g[2], t[5] = 6 * g[2];
}

ANN_INLINE void transform_outputs(const outputs m[], outputs y[], const int size) {
    const outputs sum = m[1] + m[2], difference = m[1] - m[2];
    if (size == 2) {
        y[0] = m[0] + sum, y[1] = difference + m[3];
        return;
    }
    const outputs outer_sum = m[3] + m[4], outer_difference = m[3] - m[4];
    y[0] = m[0] + sum + outer_sum;
    y[1] = times_plus(2, outer_difference, difference);
    y[2] = times_plus(4, outer_sum, sum);
    y[3] = times_plus(4, m[5], times_plus(8, outer_difference, difference));
}
