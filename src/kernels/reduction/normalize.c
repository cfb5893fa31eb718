// Normalises each row by its own statistics.
#include "reduction/rows.h"

// `gammas` and `betas` are padded to whole blocks; without them `gamma` and `beta` serve every element.
ANN_ARGUMENTS(normalize_args, {
    rows_args rows;
    const float *gammas, *betas;
    float gamma, beta, eps;
});

static void standardize_row(const void *arguments, const float *row, float *out, ptrdiff_t length) {
    const normalize_args *args = arguments;
    const float *gammas = args->gammas, *betas = args->betas;
    const double share = 1 / (double)length;
    const float mean = (float)(row_sum(row, length) * share);
    const float scale = 1 / sqrtf((float)(squares_about(mean, row, length) * share) + args->eps);
    if (gammas) {
        EACH_VECTOR(length,
                    vf_store(out + at, (vf_load(row + at) - mean) * scale * vf_load(gammas + at) + vf_load(betas + at)))
    } else {
        const float gamma = args->gamma * scale, beta = args->beta;
        EACH_VECTOR(length, vf_store(out + at, (vf_load(row + at) - mean) * gamma + beta))
    }
}

static void unit_length_row(const void *arguments, const float *row, float *out, ptrdiff_t length) {
    const float squares = (float)squares_about(0, row, length), eps = ((const normalize_args *)arguments)->eps;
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
