// Normalises each row by its own statistics.
#include "reduction/rows.h"

// `gammas` and `betas` are padded to whole blocks; without them `gamma` and `beta` serve every element.
ANN_ARGUMENTS(normalize_args, {
    rows_args rows;
    const float *gammas, *betas;
    float gamma, beta, eps;
});

ANN_INLINE float squares_about(float centre, const float *row, ptrdiff_t length) {
    vf sums[BLOCK_VECTORS];
    fill_block(sums, 0);
    EACH_VECTOR(length, {
        const vf x = INSIDE(vf_load(row + at) - centre, 0);
        sums[part] += x * x;
    })
    return block_sum(sums);
}

static void standardize_row(const void *arguments, const float *row, float *out, ptrdiff_t length) {
    const normalize_args *args = arguments;
    // Summing distances from the first element keeps the mean accurate under a large common offset.
    const float pivot = row[0], *gammas = args->gammas, *betas = args->betas;
    vf sums[BLOCK_VECTORS];
    fill_block(sums, 0);
    EACH_VECTOR(length, sums[part] += INSIDE(vf_load(row + at) - pivot, 0))
    const float mean = pivot + block_sum(sums) / (float)length;
    const float scale = 1 / sqrtf(squares_about(mean, row, length) / (float)length + args->eps);
    if (gammas) {
        EACH_VECTOR(length,
                    vf_store(out + at, (vf_load(row + at) - mean) * scale * vf_load(gammas + at) + vf_load(betas + at)))
    } else {
        const float gamma = args->gamma * scale, beta = args->beta;
        EACH_VECTOR(length, vf_store(out + at, (vf_load(row + at) - mean) * gamma + beta))
    }
}

static void unit_length_row(const void *arguments, const float *row, float *out, ptrdiff_t length) {
    const float squares = squares_about(0, row, length), eps = ((const normalize_args *)arguments)->eps;
    const float scale = 1 / sqrtf(squares < eps ? eps : squares);
    EACH_VECTOR(length, vf_store(out + at, vf_load(row + at) * scale))
}

static void rms_row(const void *arguments, const float *row, float *out, ptrdiff_t length) {
    const normalize_args *args = arguments;
    const float scale = 1 / sqrtf((float)(squares_about(0, row, length) / (double)length) + args->eps),
                *gammas = args->gammas;
    EACH_VECTOR(length, vf_store(out + at, vf_load(row + at) * scale * (gammas ? vf_load(gammas + at) : vf_set(1))))
}

static void standardize(const void *arguments, const ann_task *task) {
    ANN_SHARED(each_row)(&((const normalize_args *)arguments)->rows, task, standardize_row, arguments);
}

static void l2_normalize(const void *arguments, const ann_task *task) {
    ANN_SHARED(each_row)(&((const normalize_args *)arguments)->rows, task, unit_length_row, arguments);
}

static void rms_normalize(const void *arguments, const ann_task *task) {
    ANN_SHARED(each_row)(&((const normalize_args *)arguments)->rows, task, rms_row, arguments);
}

ANN_EXPORT(normalize, ANN_KERNEL(rms_normalize, normalize_args), ANN_KERNEL(standardize, normalize_args),
           ANN_KERNEL(l2_normalize, normalize_args));
