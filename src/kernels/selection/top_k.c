// The positions of each row's largest or smallest values, in order.
#include "conversion/floats.h"
#include "selection/heap.h"

enum { CHUNK = 512 };

// The input and the outputs are dense, and the values are copied as they are stored. A unit is one row. The scratch
// holds `k` candidates.
ANN_ARGUMENTS(top_k_args, {
    ann_tensor input, values, positions;
    format_args source;
    ptrdiff_t length, k, position_bytes;
    bool largest;
});

static const candidate *rank_row(const top_k_args *args, const char *row, candidate *room) {
    const shortlist list = make_shortlist(room, args->k);
    const bool largest = args->largest;
    _Alignas(64) float buffer[CHUNK];
    for (ptrdiff_t first = 0; first < args->length; first += CHUNK) {
        const ptrdiff_t count = ann_min(CHUNK, args->length - first);
        const float *x =
            ANN_SHARED(read_floats)(&args->source, row + first * args->source.element_bytes, buffer, count);
        for (ptrdiff_t at = 0; at < count; at++) {
            const candidate c = make_candidate(x[at], first + at);
            offer(list, largest ? c : lowest_first(c));
        }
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
