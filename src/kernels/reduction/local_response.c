// Local response normalisation across channels.
#include "reduction/rows.h"

#define vf_fma(a, b, c) ((a) * (b) + (c))  // 8-bit layers need the same bits with and without fused multiply-adds
#include "simd/functions.h"

enum { CHUNK = 256 };

// x * (k + alpha * sum(x * x)) ^ -beta, summed over the channels up to `radius` away. `beta` is not a whole number.
ANN_ARGUMENTS(local_response_args, {
    rows_args rows;
    ptrdiff_t radius;
    float k, alpha, beta;
});

ANN_INLINE vf damping(vf energy, float beta) {
    if (beta != 0.75f) return vf_exp(vf_log(energy) * -beta);
    const vf root = vf_sqrt(energy);  // nearly every model has this exponent
    return 1 / (root * vf_sqrt(root));
}

static void local_response_row(const void *arguments, const float *row, float *out, ptrdiff_t length) {
    const local_response_args *args = arguments;
    const ptrdiff_t radius = args->radius;
    const float k = args->k, alpha = args->alpha, beta = args->beta;
    float window[CHUNK + 2 * LARGEST_RADIUS + ROW_BLOCK];  // starts `radius` channels before the chunk
    for (ptrdiff_t first = 0; first < length; first += CHUNK) {
        const ptrdiff_t count = ann_min(CHUNK, length - first), start = ann_max(first - radius, 0);
        const ptrdiff_t before = start - (first - radius), known = ann_min(first + count + radius, length) - start;
        memset(window, 0, (size_t)(count + 2 * radius + ROW_BLOCK) * sizeof(float));
        memcpy(window + before, row + start, (size_t)known * sizeof(float));
        for (ptrdiff_t at = 0; at < count; at += LANES) {
            vf sum = vf_set(0);
            for (ptrdiff_t tap = 0; tap <= 2 * radius; tap++)
                sum += vf_load(window + at + tap) * vf_load(window + at + tap);
            vf_store(out + first + at, vf_load(row + first + at) * damping(k + alpha * sum, beta));
        }
    }
}

static void local_response(const void *arguments, const ann_task *task) {
    ANN_SHARED(each_row)(&((const local_response_args *)arguments)->rows, task, local_response_row, arguments);
}

ANN_EXPORT(local_response, ANN_KERNEL(local_response, local_response_args));
