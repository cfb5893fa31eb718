// Reduces the last axis.
#include "reduction/rows.h"

#include "reduction/columns.h"

void ANN_SHARED(each_row)(const rows_args *rows, const ann_task *task, row_function *function, const void *arguments) {
    const ptrdiff_t length = rows->length, stride = rows->stride,
                    room = (rows->group * stride + 2 * ROW_BLOCK) & -ROW_BLOCK;
    float *inputs = (float *)task->scratch, *addends = inputs + room, *outputs = addends + room;
    const char *input = ann_address(task, rows->input), *addend = ann_address(task, rows->addend);
    const bool is_ragged = length % ROW_BLOCK != 0;
    for (ptrdiff_t first = task->begin; first < task->end; first += rows->group) {
        const ptrdiff_t count = ann_min(rows->group, task->end - first), elements = (count - 1) * stride + length;
        const ptrdiff_t offset = first * stride * rows->source.element_bytes;
        const float *values = ANN_SHARED(read_floats)(&rows->source, input + offset, inputs, elements);
        if (is_ragged && values != inputs) values = memcpy(inputs, values, (size_t)elements * sizeof(float));
        if (addend) {
            const float *more = ANN_SHARED(read_floats)(&rows->source, addend + offset, addends, elements);
            ptrdiff_t at = 0;
            for (; at + LANES <= elements; at += LANES)
                vf_store(inputs + at, vf_load(values + at) + vf_load(more + at));
            for (; at < elements; at++) inputs[at] = values[at] + more[at];
            values = inputs;
        }
        char *target = (char *)ann_address(task, rows->output) + first * rows->results * rows->target.element_bytes;
        float *results = is_ragged ? outputs : floats_for(&rows->target, target, outputs);
        for (ptrdiff_t row = 0; row < count; row++)
            function(arguments, values + row * stride, results + row * rows->results, length);
        ANN_SHARED(write_floats)(&rows->target, target, results, count * rows->results);
    }
}

// A sum, a mean, a maximum or a minimum.
ANN_ARGUMENTS(reduce_rows_args, {
    rows_args rows;
    int32_t operation;
});

static void sum_row(const void *arguments, const float *row, float *result, ptrdiff_t length) {
    const bool is_mean = ((const reduce_rows_args *)arguments)->operation == REDUCE_MEAN;
    const double sum = row_sum(row, length);
    *result = (float)(is_mean ? sum / (double)length : sum);
}

ANN_INLINE float sign_for(const reduce_rows_args *args) { return args->operation == REDUCE_MAX ? 1 : -1; }

// The first of the extremes, or the first NaN, in a row of fewer than 2^23 elements.
static void locate_extreme(const void *arguments, const float *row, float *result, ptrdiff_t length) {
    const float sign = sign_for(arguments), extreme = sign * row_largest(row, length, sign), end = (float)length;
    vf best = vf_set(0);  // scores fall along the row, and a NaN scores above any number
    EACH_VECTOR(length, {
        const vf x = vf_load(row + at), score = (end - (float)at) - vf_from_int(lane_numbers());
        best = vf_max(best, INSIDE(vf_select(x == x, (vf)((vi)score & (x == extreme)), score + end), 0));
    })
    const float score = vf_largest(best);
    *result = (score > end ? 2 * end : end) - score;
}

static void extreme_of_row(const void *arguments, const float *row, float *result, ptrdiff_t length) {
    const reduce_rows_args *args = arguments;
    if (args->rows.source.type > TYPE_FLOAT16) {  // integers hold no NaN
        *result = sign_for(args) * row_largest(row, length, sign_for(args));
    } else {
        locate_extreme(arguments, row, result, length);
        *result = row[(ptrdiff_t)*result];
    }
}

static void reduce_rows(const void *arguments, const ann_task *task) {
    const reduce_rows_args *args = arguments;
    ANN_SHARED(each_row)(&args->rows, task, is_sum((reduction)args->operation) ? sum_row : extreme_of_row, args);
}

static void arg_min_max(const void *arguments, const ann_task *task) {
    ANN_SHARED(each_row)(&((const reduce_rows_args *)arguments)->rows, task, locate_extreme, arguments);
}

ANN_EXPORT(rows, ANN_KERNEL(reduce_rows, reduce_rows_args), ANN_KERNEL(arg_min_max, reduce_rows_args));
