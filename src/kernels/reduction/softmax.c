// Softmax and its logarithm along rows. The f32 build serves every float type, and the q8 build every quantised one.
#include "reduction/rows.h"

#if defined(ANN_Q8)
#define vf_fma(a, b, c) ((a) * (b) + (c))  // the same bits with and without fused multiply-adds
#endif
#include "simd/functions.h"

// `beta` is positive.
ANN_ARGUMENTS(softmax_args, {
    rows_args rows;
    float beta;
    bool is_log;
});

static void softmax_row(const void *arguments, const float *row, float *out, ptrdiff_t length) {
    const softmax_args *args = arguments;
    const float largest = row_largest(row, length, 1), beta = args->beta, slope = beta * LOG2_E;
    vf sums[BLOCK_VECTORS];
    fill_block(sums, 0);
    EACH_VECTOR(length, {
        const vf power = evaluate_power(split_power(vf_max(vf_set(-127), (vf_load(row + at) - largest) * slope), 1));
        vf_store(out + at, power);
        sums[part] += INSIDE(power, 0);
    })
    const float sum = block_sum(sums);
    if (args->is_log) {
        const vf logarithm = vf_log(vf_set(sum));
        EACH_VECTOR(length, vf_store(out + at, (vf_load(row + at) - largest) * beta - logarithm))
    } else {
        const float share = 1 / sum;
        EACH_VECTOR(length, vf_store(out + at, vf_load(out + at) * share))
    }
}

static void softmax(const void *arguments, const ann_task *task) {
    ANN_SHARED(each_row)(&((const softmax_args *)arguments)->rows, task, softmax_row, arguments);
}

ANN_EXPORT(softmax, ANN_KERNEL(softmax, softmax_args));
