// Packs a stack of right-hand sides, fast enough to do in every call.
#include "matmul/panels.h"

#include "simd/reals.h"

// A unit is one panel of one matrix. The optional bias has an element, or in q8 an int32, for each column.
//
// In q8 `flip` is XORed into each byte, the scales are optional, and the scratch holds a panel's columns as lines.
ANN_ARGUMENTS(pack_matrices_args, {
    matrices_args source;
    panels_args target;
    ann_tensor bias;
    const float *scales;
    int32_t input_zero_point;
    int8_t flip;
});

#if defined(ANN_Q8)
// Flips a column, fills the rest of its line with the zero point, and gives the sum of its distances from that.
static uint32_t complete_column(const pack_matrices_args *args, char *line, ptrdiff_t pitch) {
    const ptrdiff_t depth = args->target.depth;
    memset(line + depth, args->target.zero_point ^ args->flip, (size_t)(pitch - depth));
    vi total = {0};
    for (ptrdiff_t at = 0; at < pitch; at += VECTOR_BYTES) {
        const vb bytes = vb_load(line + at) ^ args->flip;
        vi wide[4];
        vb_store(line + at, bytes);
        vi_widen_bytes(wide, bytes, 0);
        total += (wide[0] + wide[1]) + (wide[2] + wide[3]);
    }
    return (uint32_t)(vi_sum(total) - pitch * args->target.zero_point);
}

// The input's zero point goes into the bias, as in gemm/pack.c.
static void pack_panel(const pack_matrices_args *args, const ann_task *task, char *panel, plane source, ptrdiff_t first,
                       ptrdiff_t count) {
    const ptrdiff_t depth = args->target.depth, pitch = scratch_pitch(depth), width = round_up(count, LANES);
    const uint32_t *bias = ann_address(task, args->bias);
    char *lines = task->scratch;
    ANN_SHARED(copy_patch)(&(plane){lines, 1, pitch}, &source, depth, count, 1);
    memset(lines + count * pitch, 0, (size_t)((width - count) * pitch));
    memset(panel, 0, (size_t)(width * HEADER_BYTES));
    for (ptrdiff_t lane = 0; lane < count; lane++) {
        const uint32_t sum = complete_column(args, lines + lane * pitch, pitch);
        ((uint32_t *)panel)[lane] =
            (bias ? bias[first + lane] : 0) - (uint32_t)(args->input_zero_point + OPERAND_OFFSET) * sum;
    }
    if (args->scales) memcpy((float *)panel + width, args->scales + first, (size_t)count * sizeof(float));
    const plane groups = {panel + width * HEADER_BYTES, width * DEPTH_GROUP, DEPTH_GROUP};
    ANN_SHARED(copy_patch)(&groups, &(plane){lines, DEPTH_GROUP, pitch}, round_up(depth, DEPTH_STEP) / DEPTH_GROUP,
                           width, DEPTH_GROUP);
}
#else
static void pack_panel(const pack_matrices_args *args, const ann_task *task, char *panel, plane source, ptrdiff_t first,
                       ptrdiff_t count) {
    const element *bias = ann_address(task, args->bias);
    pack_float_panel(panel, source, args->target.depth, count, bias ? bias + first : NULL);
}
#endif

static void pack_matrices(const void *arguments, const ann_task *task) {
    const pack_matrices_args *args = arguments;
    const matrices_args *source = &args->source;
    const panels_args *target = &args->target;
    const ptrdiff_t width = target->vectors * REAL_LANES, count = ann_divide_up(target->columns, width);
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const ptrdiff_t index = unit / count, first = unit % count * width;
        const plane columns = {matrix_row(source, task, index, 0) + first * source->column_stride, source->row_stride,
                               source->column_stride};
        const char *panel =
            gemm_panel(matrix_row(&target->stack, task, index, 0), first, 1, round_up(target->depth, DEPTH_STEP));
        pack_panel(args, task, (char *)panel, columns, first, ann_min(width, target->columns - first));
    }
}

ANN_EXPORT(panels, ANN_KERNEL(pack_matrices, pack_matrices_args));
