// What the planner must know about 8-bit weights to prove that a kernel's sums are exact.
#include "gemm/weights.h"
#include "simd/simd.h"

// A unit is one column. A weight is its byte, exclusive-ored with `flip`, less the zero point.
ANN_ARGUMENTS(survey_args, {
    stored_weights source;
    int32_t flip, zero_point;
    int32_t *totals, *magnitudes, *largest;  // of the weights, of their absolute values, and the greatest of those
});

enum { CHUNK = 256 };

static void survey(const void *arguments, const ann_task *task) {
    const survey_args *args = arguments;
    const ptrdiff_t depth = args->source.shape[1] * args->source.shape[2] * args->source.shape[3];
    ptrdiff_t offsets[CHUNK];
    for (ptrdiff_t first = 0; first < depth; first += CHUNK) {
        const ptrdiff_t count = ann_min(CHUNK, depth - first);
        const bool is_run = locate_weights(&args->source, first, count, 1, offsets);
        int8_t row[CHUNK];
        memset(row, args->zero_point ^ args->flip, CHUNK);
        for (ptrdiff_t column = task->begin; column < task->end; column++) {
            gather_weights(row, args->source.data + column * args->source.strides[0], offsets, count, 1, is_run);
            vf total = {0}, magnitude = {0}, largest = vf_set((float)args->largest[column]);
            for (ptrdiff_t k = 0; k < count; k += LANES) {
                const vf weights = vf_from_int((vi_load_bytes(row + k) ^ args->flip) - args->zero_point);
                total += weights, magnitude += vf_abs(weights), largest = vf_max(largest, vf_abs(weights));
            }
            args->totals[column] += (int32_t)vf_sum(total);  // whole numbers far below 2^24, and so exact
            args->magnitudes[column] += (int32_t)vf_sum(magnitude);
            args->largest[column] = (int32_t)vf_largest(largest);
        }
    }
}

ANN_EXPORT(survey, ANN_KERNEL(survey, survey_args));
