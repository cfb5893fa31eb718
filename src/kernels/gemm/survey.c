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

// Where `count` of a column's weights are, from number `first`. Returns whether they are neighbours.
static bool locate_weights(const stored_weights *weights, ptrdiff_t first, ptrdiff_t count, ptrdiff_t offsets[]) {
    const ptrdiff_t *strides = weights->strides, width = weights->shape[2], channels = weights->shape[3];
    bool is_run = true;
    for (ptrdiff_t k = 0, tap = first / channels, channel = first % channels; k < count; tap++, channel = 0) {
        const ptrdiff_t start = tap / width * strides[1] + tap % width * strides[2];
        for (; channel < channels && k < count; channel++, k++) {
            offsets[k] = start + channel * strides[3];
            is_run &= offsets[k] == offsets[0] + k;
        }
    }
    return is_run;
}

static void survey(const void *arguments, const ann_task *task) {
    const survey_args *args = arguments;
    const ptrdiff_t depth = args->source.shape[1] * args->source.shape[2] * args->source.shape[3];
    ptrdiff_t offsets[CHUNK];
    for (ptrdiff_t first = 0; first < depth; first += CHUNK) {
        const ptrdiff_t count = ann_min(CHUNK, depth - first);
        const bool is_run = locate_weights(&args->source, first, count, offsets);
        int8_t row[CHUNK];
        memset(row, args->zero_point ^ args->flip, CHUNK);
        for (ptrdiff_t column = task->begin; column < task->end; column++) {
            const char *start = args->source.data + column * args->source.strides[0];
            if (is_run)
                memcpy(row, start + offsets[0], (size_t)count);
            else
                for (ptrdiff_t k = 0; k < count; k++) row[k] = (int8_t)start[offsets[k]];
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
