// Counts: the positions along an axis, and the sizes that a model reads from its shapes.
#include "kernel.h"

// A unit is one element of the output, which is int32 or int64.
ANN_ARGUMENTS(range_args, {
    ann_tensor output;
    int64_t start, step;
    bool is_wide;
});

static void range(const void *arguments, const ann_task *task) {
    const range_args *args = arguments;
    void *output = ann_address(task, args->output);
    for (ptrdiff_t index = task->begin; index < task->end; index++) {
        const uint64_t value = (uint64_t)args->start + (uint64_t)index * (uint64_t)args->step;
        if (args->is_wide) {
            ((uint64_t *)output)[index] = value;
        } else {
            ((uint32_t *)output)[index] = (uint32_t)value;
        }
    }
}

// For each position of a padded axis, the int64 position that it copies. The pattern repeats with `period`, and runs
// back from `mirror` where it passes the end. Without a period the ends are repeated.
ANN_ARGUMENTS(padded_range_args, {
    ann_tensor output;
    ptrdiff_t before, length, period, mirror;
});

static void padded_range(const void *arguments, const ann_task *task) {
    const padded_range_args *args = arguments;
    int64_t *output = ann_address(task, args->output);
    for (ptrdiff_t index = task->begin; index < task->end; index++) {
        ptrdiff_t at = index - args->before;
        if (at < 0 || at >= args->length) {
            at = args->period ? (at % args->period + args->period) % args->period : at < 0 ? 0 : args->length - 1;
        }
        output[index] = at < args->length ? at : args->mirror - at;
    }
}

ANN_EXPORT(range, ANN_KERNEL(range, range_args), ANN_KERNEL(padded_range, padded_range_args));
