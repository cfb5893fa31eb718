// Joins the results that a query has from each chunk of the keys, each by its share of the softmax's sum.
#include <float.h>

#include "attention/arguments.h"
#include "attention/runs.h"
#include "simd/functions.h"

// A unit is one head. The scratch holds a float for each chunk.
ANN_ARGUMENTS(join_chunks_args, {
    matrices_args output;
    ann_tensor partials;
    ptrdiff_t chunks, width;
    float beta;
    bool zeroes_blind_rows, zeroes_nan_rows;
});

// False if the result is to be zeros.
static bool find_shares(const join_chunks_args *args, partial_result *first, float *shares) {
    float largest = -FLT_MAX, total = 0;
    bool has_keys = false;
    for (ptrdiff_t chunk = 0; chunk < args->chunks; chunk++) {
        const float own = partial_at(first, chunk, args->width)->terms.largest;
        largest = own > largest ? own : largest;
    }
    for (ptrdiff_t chunk = 0; chunk < args->chunks; chunk++) {
        const softmax_terms terms = partial_at(first, chunk, args->width)->terms;
        const bool is_empty = terms.sum < 0;
        shares[chunk] =
            is_empty ? 0 : terms.sum * vf_exp_of_negative(vf_set((terms.largest - largest) * args->beta))[0];
        total += shares[chunk], has_keys |= !is_empty;
    }
    for (ptrdiff_t chunk = 0; chunk < args->chunks; chunk++) shares[chunk] /= total;
    return total > 0 || (has_keys && !args->zeroes_nan_rows && !(total == 0 && args->zeroes_blind_rows));
}

static void join_chunks(const void *arguments, const ann_task *task) {
    const join_chunks_args *args = arguments;
    float *shares = (float *)task->scratch;
    for (ptrdiff_t head = task->begin; head < task->end; head++) {
        partial_result *first = partial_at(ann_address(task, args->partials), head * args->chunks, args->width);
        const ptrdiff_t chunks = find_shares(args, first, shares) ? args->chunks : 0;
        element *output = (element *)matrix_row(&args->output, task, head, 0);
        for (ptrdiff_t at = 0; at < args->width; at += LANES) {
            const ptrdiff_t left = args->width - at;
            vf sum = {0};
            for (ptrdiff_t chunk = 0; chunk < chunks; chunk++) {
                const float *values = partial_at(first, chunk, args->width)->values + at;
                sum = vf_fma(vf_set(shares[chunk]), left < LANES ? vf_load_n(values, left) : vf_load(values), sum);
            }
            write_up_to(output + at, sum, left);
        }
    }
}

ANN_EXPORT(join_chunks, ANN_KERNEL(join_chunks, join_chunks_args));
