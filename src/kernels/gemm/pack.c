// Lays weights out in panels, and tells the planner the shape of this variant's tiles.
#include "gemm/gemm.h"

// A unit is one panel. Weight k of a column is at `source + column * column_stride + offsets[k]`, where k counts
// `depth` weights for each tap; the rest of `padded_depth` is filled.
ANN_ARGUMENTS(pack_args, {
    const char *source;
    const ptrdiff_t *offsets;
    ptrdiff_t column_stride, columns, tap_count, depth, padded_depth, panel_vectors;
    const char *bias;
    const float *scales;
    int32_t input_zero_point, weight_zero_point, weight_shift;  // the shift is added to each byte, and wraps
    char *panels;
});

#if defined(ANN_Q8)
// sum((a - za)(w - zw)) = sum(a w) - zw sum(a) - za sum(w - zw). The last term joins the bias, and the filling is zw.
static void pack_column(const pack_args *args, ptrdiff_t column, char *panel, ptrdiff_t lane, ptrdiff_t width) {
    const bool exists = column < args->columns;
    const int8_t *source = (const int8_t *)args->source + (exists ? column : 0) * args->column_stride;
    weight *target = (weight *)(panel + width * HEADER_BYTES) + lane * DEPTH_GROUP;
    uint32_t sum = 0;
    for (ptrdiff_t tap = 0; tap < args->tap_count; tap++) {
        const ptrdiff_t *offsets = args->offsets + tap * args->depth;
        for (ptrdiff_t k = 0; k < args->padded_depth; k += DEPTH_GROUP, target += width * DEPTH_GROUP) {
            ANN_UNROLL
            for (int i = 0; i < DEPTH_GROUP; i++) {
                target[i] = (weight)(k + i < args->depth ? source[offsets[k + i]] + args->weight_shift
                                                         : args->weight_zero_point);
                sum += (uint32_t)(target[i] - args->weight_zero_point);
            }
        }
    }
    const uint32_t bias = exists ? ((const uint32_t *)args->bias)[column] : 0;
    ((uint32_t *)panel)[lane] = bias - (uint32_t)(args->input_zero_point + OPERAND_OFFSET) * sum;
    ((float *)panel)[width + lane] = exists ? args->scales[column] : 0;
}

static void pack_panel(const pack_args *args, ptrdiff_t first, char *panel, ptrdiff_t width) {
    for (ptrdiff_t lane = 0; lane < width; lane++) pack_column(args, first + lane, panel, lane, width);
}
#else
static void pack_panel(const pack_args *args, ptrdiff_t first, char *panel, ptrdiff_t width) {
    const ptrdiff_t columns = ann_min(width, args->columns - first), stride = args->column_stride;
    element *target = (element *)panel;
    if (columns < width) memset(panel, 0, (size_t)(width * gemm_column_bytes(args->tap_count, args->depth)));
    memcpy(target, args->bias + first * ELEMENT_BYTES, (size_t)(columns * ELEMENT_BYTES));
    for (ptrdiff_t k = 0; k < args->tap_count * args->depth; k++) {
        const char *source = args->source + first * stride + args->offsets[k];
        target += width;
        for (ptrdiff_t lane = 0; lane < columns; lane++) target[lane] = *(const element *)(source + lane * stride);
    }
}
#endif

static void pack(const void *arguments, const ann_task *task) {
    const pack_args *args = arguments;
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const ptrdiff_t first = unit * args->panel_vectors * REAL_LANES;
        const ptrdiff_t vectors = ann_min(args->panel_vectors, ann_divide_up(args->columns - first, REAL_LANES));
        char *panel = (char *)gemm_panel(args->panels, first, args->tap_count, args->padded_depth);
        pack_panel(args, first, panel, vectors * REAL_LANES);
    }
}

static void describe_tiles(const void *arguments, const ann_task *task) {
    (void)task;
    gemm_describe(arguments);
}

ANN_EXPORT(pack, ANN_KERNEL(pack, pack_args), ANN_KERNEL(describe_tiles, describe_args));
