// Lays weights out in panels and reads them back, and tells the planner the shape of this variant's tiles.
// It packs constants once, and the right-hand sides of other products in every call.
#include "gemm/gemm.h"
#include "gemm/stacks.h"
#include "movement/walk.h"

// A unit is one panel of one matrix. A column of the source has `channels` rows at each place of a window, which is
// `window_width` wide. In C order they make `tap_count` taps of the target's depth, each filled up to a DEPTH_STEP.
//
// The optional bias has an element, or in q8 an int32, for each column. In q8 `shift` is added to each byte, and wraps.
// Without `scales`, the header holds the sum of each column's weights in their place.
ANN_ARGUMENTS(pack_args, {
    matrices_args source;
    ptrdiff_t channels, window_width, window_strides[2];
    panels_args target;
    ptrdiff_t tap_count;
    ann_tensor bias;
    const float *scales;
    bool has_one_scale;
    int32_t input_zero_point, shift;
});

// A panel is the transpose of its columns, in cells of DEPTH_GROUP weights. It is made a chunk of depth at a time.
enum {
    CELL_BYTES = DEPTH_GROUP * sizeof(weight),
    CHUNK = 256 / sizeof(weight),
    MAX_WIDTH = MAX_TILE_VECTORS * REAL_LANES,
};
_Static_assert(CHUNK % DEPTH_STEP == 0, "only a tap's last chunk needs filling");

typedef struct {
    char *start, *source;
    ptrdiff_t first, columns, width;
} panel;

typedef struct {
    plane cells;  // in the panel
    ptrdiff_t first, count, padded_count;
} chunk;

static panel panel_at(const pack_args *args, const ann_task *task, ptrdiff_t unit) {
    const panels_args *target = &args->target;
    const ptrdiff_t width = target->vectors * REAL_LANES, count = ann_divide_up(target->columns, width);
    const ptrdiff_t index = unit / count, first = unit % count * width;
    const ptrdiff_t columns = ann_min(width, target->columns - first);
    const char *panels = matrix_row(&target->stack, task, index, 0);
    return (panel){(char *)gemm_panel(panels, first, args->tap_count, round_up(target->depth, DEPTH_STEP)),
                   matrix_row(&args->source, task, index, 0) + first * args->source.column_stride, first, columns,
                   round_up(columns, REAL_LANES)};
}

ANN_INLINE void for_each_chunk(const pack_args *args, const panel *p,
                               void visit(const pack_args *, const panel *, const chunk *)) {
    const ptrdiff_t depth = args->target.depth;
    char *cells = p->start + p->width * HEADER_BYTES;
    for (ptrdiff_t tap = 0; tap < args->tap_count; tap++) {
        for (ptrdiff_t k = 0; k < depth; k += CHUNK) {
            const ptrdiff_t count = ann_min(CHUNK, depth - k), padded_count = round_up(count, DEPTH_STEP);
            visit(args, p, &(chunk){{cells, p->width * CELL_BYTES, CELL_BYTES}, tap * depth + k, count, padded_count});
            cells += padded_count * p->width * (ptrdiff_t)sizeof(weight);
        }
    }
}

typedef enum { FROM_SOURCE, TO_SOURCE } direction;

// Copies between the source and a plane that has a row for each of the chunk's weights.
static void copy_chunk(const pack_args *args, const panel *p, const chunk *c, plane other, direction way) {
    ptrdiff_t place = c->first / args->channels, channel = c->first % args->channels;
    for (ptrdiff_t left = c->count; left > 0; place++, channel = 0) {
        const ptrdiff_t rows = ann_min(args->channels - channel, left), stride = args->source.row_stride;
        const ptrdiff_t y = place / args->window_width, x = place % args->window_width;
        const plane stored = {p->source + y * args->window_strides[0] + x * args->window_strides[1] + channel * stride,
                              stride, args->source.column_stride};
        const plane *to = way == TO_SOURCE ? &stored : &other, *from = way == TO_SOURCE ? &other : &stored;
        ANN_SHARED(copy_patch)(to, from, rows, p->columns, sizeof(weight));
        other.start += rows * other.row_stride, left -= rows;
    }
}

// A chunk with each column in a line of its own.
typedef weight lines[MAX_WIDTH][CHUNK];

ANN_INLINE plane in_pieces(lines columns, ptrdiff_t bytes) { return (plane){(char *)columns, bytes, sizeof *columns}; }

#if defined(ANN_Q8)
typedef uint8_t unsigned_bytes __attribute__((vector_size(VECTOR_BYTES)));

// Shifts a line, and gives the sum of its weights' distances from their zero point.
static uint32_t shift_line(weight *line, ptrdiff_t count, int32_t shift, int32_t zero_point) {
    const ptrdiff_t filled = round_up(count, VECTOR_BYTES);
    vs totals = {0};
    for (ptrdiff_t k = 0; k < filled; k += VECTOR_BYTES) {
        vb_store(line + k, (vb)((unsigned_bytes)vb_load(line + k) + (uint8_t)shift));
        totals += vs_load_bytes(line + k) + vs_load_bytes(line + k + VECTOR_BYTES / 2);
    }
    return (uint32_t)(vi_sum(((vi)totals >> 16) + ((vi)((vu)totals << 16) >> 16)) - filled * zero_point);
}

static void pack_chunk(const pack_args *args, const panel *p, const chunk *c) {
    lines columns;
    const int32_t zero_point = args->target.zero_point;
    if (p->columns < p->width || c->count % VECTOR_BYTES)
        memset(columns, zero_point - args->shift, (size_t)p->width * sizeof *columns);
    copy_chunk(args, p, c, in_pieces(columns, 1), FROM_SOURCE);
    uint32_t *column_sums = (uint32_t *)p->start + p->width;
    for (ptrdiff_t lane = 0; lane < p->width; lane++)
        column_sums[lane] += shift_line(columns[lane], c->count, args->shift, zero_point);
    const plane cells = in_pieces(columns, CELL_BYTES);
    ANN_SHARED(copy_patch)(&c->cells, &cells, c->padded_count / DEPTH_GROUP, p->width, CELL_BYTES);
}

// sum((a - za)(w - zw)) = sum(a w) - zw sum(a) - za sum(w - zw). The last term joins the bias.
static void finish_header(const pack_args *args, const panel *p) {
    uint32_t *biases = (uint32_t *)p->start, *column_sums = biases + p->width;
    for (ptrdiff_t lane = 0; lane < p->columns; lane++) {
        biases[lane] -= (uint32_t)(args->input_zero_point + OPERAND_OFFSET) * column_sums[lane];
        if (args->scales)
            memcpy(column_sums + lane, args->scales + (args->has_one_scale ? 0 : p->first + lane), sizeof(float));
    }
}
#else
static void pack_chunk(const pack_args *args, const panel *p, const chunk *c) {
    const bool has_runs = args->source.row_stride == sizeof(weight) || args->source.column_stride == sizeof(weight);
    if (DEPTH_STEP == 1 && has_runs) {
        if (p->columns < p->width) memset(c->cells.start, 0, (size_t)(c->count * c->cells.row_stride));
        copy_chunk(args, p, c, c->cells, FROM_SOURCE);
        return;
    }
    lines columns;
    if (p->columns < p->width || c->count < c->padded_count) memset(columns, 0, (size_t)p->width * sizeof *columns);
    copy_chunk(args, p, c, in_pieces(columns, sizeof(weight)), FROM_SOURCE);
    const plane cells = in_pieces(columns, CELL_BYTES);
    ANN_SHARED(copy_patch)(&c->cells, &cells, c->padded_count / DEPTH_GROUP, p->width, CELL_BYTES);
}

#define finish_header(args, p)
#endif

static void pack(const void *arguments, const ann_task *task) {
    enum { BIAS_BYTES = ELEMENT_BYTES == 1 ? sizeof(int32_t) : sizeof(element) };
    const pack_args *args = arguments;
    const char *bias = ann_address(task, args->bias);
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const panel p = panel_at(args, task, unit);
        memset(p.start, 0, (size_t)(p.width * HEADER_BYTES));
        if (bias) memcpy(p.start, bias + p.first * BIAS_BYTES, (size_t)(p.columns * BIAS_BYTES));
        for_each_chunk(args, &p, pack_chunk);
        finish_header(args, &p);
    }
}

static void unpack_chunk(const pack_args *args, const panel *p, const chunk *c) {
    lines columns;
    const plane cells = in_pieces(columns, CELL_BYTES);
    ANN_SHARED(copy_patch)(&cells, &c->cells, c->padded_count / DEPTH_GROUP, p->columns, CELL_BYTES);
#if defined(ANN_Q8)
    for (ptrdiff_t lane = 0; lane < p->columns; lane++) shift_line(columns[lane], c->count, -args->shift, 0);
#endif
    copy_chunk(args, p, c, in_pieces(columns, sizeof(weight)), TO_SOURCE);
}

// Writes the source from the panels, bit for bit as it was.
static void unpack(const void *arguments, const ann_task *task) {
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const panel p = panel_at(arguments, task, unit);
        for_each_chunk(arguments, &p, unpack_chunk);
    }
}

static void describe_tiles(const void *arguments, const ann_task *task) {
    (void)task;
    gemm_describe(arguments);
}

ANN_EXPORT(pack, ANN_KERNEL(pack, pack_args), ANN_KERNEL(unpack, pack_args), ANN_KERNEL(describe_tiles, describe_args));
