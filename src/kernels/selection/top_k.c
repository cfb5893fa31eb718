// The positions of each row's largest or smallest values, in order.
#include "conversion/floats.h"
#include "selection/heap.h"
#include "simd/masks.h"

enum { CHUNK = 512, RUN = 32 };

// The input and the outputs are dense, and the values are copied as they are stored. A unit is one row. The scratch
// holds `k` candidates.
ANN_ARGUMENTS(top_k_args, {
    ann_tensor input, values, positions;
    format_args source;
    ptrdiff_t length, k, position_bytes;
    bool largest;
});

// A bit for each of a run of values that may beat an earlier one. An empty place in the list has a `bar` of NaN.
ANN_INLINE uint32_t contenders(const float *run, float bar, bool largest) {
    uint32_t beaten = 0;
    ANN_UNROLL
    for (int at = 0; at < RUN; at += LANES) {
        const vf x = vf_load(run + at);
        beaten |= mask_bits(largest ? x <= bar : x >= bar) << at;
    }
    return ~beaten;
}

ANN_INLINE void enter(shortlist list, float score, ptrdiff_t index, bool largest) {
    const candidate c = make_candidate(score, index);
    offer(list, largest ? c : lowest_first(c));
}

static const candidate *rank_row(const top_k_args *args, const char *row, candidate *room) {
    const shortlist list = make_shortlist(room, args->k);
    const bool largest = args->largest;
    _Alignas(64) float buffer[CHUNK];
    for (ptrdiff_t first = 0; first < args->length; first += CHUNK) {
        const ptrdiff_t count = ann_min(CHUNK, args->length - first);
        const float *x =
            ANN_SHARED(read_floats)(&args->source, row + first * args->source.element_bytes, buffer, count);
        ptrdiff_t at = 0;
        for (; at + RUN <= count; at += RUN) {
            const candidate worst = worst_of(list);
            const float bar = score_of(largest ? worst : lowest_first(worst));
            for (uint32_t lanes = contenders(x + at, bar, largest); lanes; lanes &= lanes - 1)
                enter(list, x[at + __builtin_ctz(lanes)], first + at + __builtin_ctz(lanes), largest);
        }
        for (; at < count; at++) enter(list, x[at], first + at, largest);
    }
    return best_first(list);
}

static void top_k(const void *arguments, const ann_task *task) {
    const top_k_args *args = arguments;
    const ptrdiff_t size = args->source.element_bytes;
    char *values = ann_address(task, args->values);
    void *positions = ann_address(task, args->positions);
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const char *row = (const char *)ann_address(task, args->input) + unit * args->length * size;
        const candidate *best = rank_row(args, row, (candidate *)task->scratch);
        for (ptrdiff_t at = unit * args->k; at < (unit + 1) * args->k; at++) {
            const ptrdiff_t position = index_of(*best++);
            memcpy(values + at * size, row + position * size, (size_t)size);
            if (args->position_bytes == 4) {
                ((int32_t *)positions)[at] = (int32_t)position;
            } else {
                ((int64_t *)positions)[at] = position;
            }
        }
    }
}

ANN_EXPORT(top_k, ANN_KERNEL(top_k, top_k_args));
