// Running sums along an axis. Floats are summed in double precision, so that a long run does not drift.
#include "conversion/floats.h"

// Both tensors are dense [outer, length, columns] of float32, int32 or int64. A unit is one column of one matrix.
ANN_ARGUMENTS(running_sum_args, {
    ann_tensor input, output;
    ptrdiff_t length, columns;
    int32_t type;
    bool is_exclusive, is_reversed;
});

enum { MOST_COLUMNS = 64 };  // that are summed side by side, to read whole cache lines

#define DEFINE_SUM_COLUMNS(name, stored, wide)                                                               \
    static void name(const running_sum_args *args, const ann_task *task, ptrdiff_t first, ptrdiff_t count) { \
        const stored *input = ann_address(task, args->input);                                                \
        stored *output = ann_address(task, args->output);                                                    \
        wide sums[MOST_COLUMNS];                                                                             \
        memset(sums, 0, (size_t)count * sizeof *sums);                                                       \
        for (ptrdiff_t row = 0; row < args->length; row++) {                                                 \
            const ptrdiff_t at = first + (args->is_reversed ? args->length - 1 - row : row) * args->columns; \
            for (ptrdiff_t column = 0; column < count; column++) {                                           \
                const wide before = sums[column];                                                            \
                sums[column] += input[at + column];                                                          \
                output[at + column] = (stored)(args->is_exclusive ? before : sums[column]);                  \
            }                                                                                                \
        }                                                                                                    \
    }

DEFINE_SUM_COLUMNS(sum_floats, float, double)
DEFINE_SUM_COLUMNS(sum_words, uint32_t, uint32_t)
DEFINE_SUM_COLUMNS(sum_long_words, uint64_t, uint64_t)

static void running_sum(const void *arguments, const ann_task *task) {
    const running_sum_args *args = arguments;
    for (ptrdiff_t unit = task->begin, count; unit < task->end; unit += count) {
        const ptrdiff_t column = unit % args->columns, first = (unit - column) * args->length + column;
        count = ann_min(ann_min(task->end - unit, args->columns - column), MOST_COLUMNS);
        if (args->type == TYPE_FLOAT32) sum_floats(args, task, first, count);
        if (args->type == TYPE_INT32) sum_words(args, task, first, count);
        if (args->type == TYPE_INT64) sum_long_words(args, task, first, count);
    }
}

ANN_EXPORT(running_sum, ANN_KERNEL(running_sum, running_sum_args));
