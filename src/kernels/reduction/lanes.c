// Turns groups of rows on their side, and finds each row's extreme that way.
#include "reduction/lanes.h"

#include "movement/walk.h"
#include "reduction/columns.h"

void ANN_SHARED(each_strip)(const lanes_args *lanes, const ann_task *task, strip_function *function,
                            const void *arguments) {
    const ptrdiff_t groups = ann_divide_up(lanes->count, LANE_GROUP), length = lanes->length;
    const ptrdiff_t in_bytes = lanes->source.element_bytes, out_bytes = lanes->target.element_bytes;
    const ptrdiff_t *in = lanes->input_strides, *out = lanes->output_strides;
    float *values = (float *)task->scratch, *stored = values + (length + 1) * LANE_GROUP;
    const plane gathered = {(char *)floats_for(&lanes->source, values, stored), LANE_GROUP * in_bytes, in_bytes};
    const plane results = {(char *)floats_for(&lanes->target, values, stored), LANE_GROUP * out_bytes, out_bytes};
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const ptrdiff_t matrix = unit / groups, first = unit % groups * LANE_GROUP;
        const ptrdiff_t rows = ann_min(LANE_GROUP, lanes->count - first);
        const plane source = {(char *)ann_address(task, lanes->input) + matrix * in[0] + first * in[1], in[2], in[1]};
        ANN_SHARED(copy_patch)(&gathered, &source, length, rows, in_bytes);
        ANN_SHARED(read_floats)(&lanes->source, gathered.start, values, length * LANE_GROUP);
        for (ptrdiff_t at = 0; at < rows; at += STRIP_VECTORS * LANES) function(arguments, values + at, length);
        ANN_SHARED(write_floats)(&lanes->target, results.start, values, lanes->results * LANE_GROUP);
        char *target = (char *)ann_address(task, lanes->output) + matrix * out[0] + first * out[1];
        ANN_SHARED(copy_patch)(&(plane){target, out[2], out[1]}, &results, lanes->results, rows, out_bytes);
    }
}

// A maximum or a minimum.
ANN_ARGUMENTS(arg_lanes_args, {
    lanes_args lanes;
    int32_t operation;
});

static void locate_extremes(const void *arguments, float *strip, ptrdiff_t length) {
    const float sign = ((const arg_lanes_args *)arguments)->operation == REDUCE_MAX ? 1 : -1;
    leader best[STRIP_VECTORS];
    vf position = vf_set(0);
    EACH_OF_STRIP best[part] = (leader){vf_load(in_strip(strip, 0, part)) * sign, position};
    for (ptrdiff_t at = 1; at < length; at++) {
        position += 1;
        EACH_OF_STRIP best[part] = challenge(best[part], vf_load(in_strip(strip, at, part)) * sign, position, true);
    }
    EACH_OF_STRIP vf_store(in_strip(strip, 0, part), best[part].position);
}

static void arg_min_max_lanes(const void *arguments, const ann_task *task) {
    ANN_SHARED(each_strip)(&((const arg_lanes_args *)arguments)->lanes, task, locate_extremes, arguments);
}

ANN_EXPORT(lanes, ANN_KERNEL(arg_min_max_lanes, arg_lanes_args));
