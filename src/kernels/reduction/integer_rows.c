// Reduces rows of int32 or int64, which float32 would round. They are few and short: masks, lengths and positions.
#include "reduction/columns.h"

// A unit is one row of `length` integers, `stride` integers from the next. The output is dense and of the same type.
ANN_ARGUMENTS(reduce_integers_args, {
    ann_tensor input, output;
    ptrdiff_t length, stride;
    int32_t operation;
    bool is_wide;
});

static void reduce_integers(const void *arguments, const ann_task *task) {
    const reduce_integers_args *args = arguments;
    const void *input = ann_address(task, args->input);
    void *output = ann_address(task, args->output);
    for (ptrdiff_t row = task->begin; row < task->end; row++) {
        int64_t result = args->operation == REDUCE_SUM ? 0 : args->operation == REDUCE_MAX ? INT64_MIN : INT64_MAX;
        for (ptrdiff_t at = row * args->stride, end = at + args->length; at < end; at++) {
            const int64_t x = args->is_wide ? ((const int64_t *)input)[at] : ((const int32_t *)input)[at];
            if (args->operation == REDUCE_SUM) {
                result = (int64_t)((uint64_t)result + (uint64_t)x);
            } else if ((x > result) == (args->operation == REDUCE_MAX)) {
                result = x;
            }
        }
        if (args->is_wide) {
            ((int64_t *)output)[row] = result;
        } else {
            ((int32_t *)output)[row] = (int32_t)result;
        }
    }
}

ANN_EXPORT(integer_rows, ANN_KERNEL(reduce_integers, reduce_integers_args));
