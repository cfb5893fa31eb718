// Lays weights out in panels and reads them back, and tells the planner the shape of this variant's tiles.
#include "gemm/gemm.h"
#include "gemm/weights.h"
#include "simd/transpose.h"

// A unit is one panel. Each tap has `depth` of a column's weights; the rest of `padded_depth` is filled.
ANN_ARGUMENTS(pack_args, {
    stored_weights source;
    ptrdiff_t tap_count, depth, padded_depth, panel_vectors;
    const char *bias;
    const float *scales;
    int32_t input_zero_point, weight_zero_point, weight_shift;  // the shift is added to each byte, and wraps
    char *panels;
});

// A panel is the transpose of its columns, in cells of DEPTH_GROUP weights. It is made a chunk of depth at a time.
enum {
    CELL_BYTES = DEPTH_GROUP * sizeof(weight),
    SIDE = 16 / CELL_BYTES,
    CHUNK = 256 / sizeof(weight),
    MAX_WIDTH = MAX_TILE_VECTORS * REAL_LANES,
};
_Static_assert(16 % CELL_BYTES == 0 && CHUNK % DEPTH_STEP == 0, "cells and chunks are whole");

typedef struct {
    char *start, *source;
    ptrdiff_t first, columns, width;
} panel;

typedef struct {
    weight *packed;
    ptrdiff_t count, padded_count, offsets[CHUNK];
    bool is_run;
} chunk;

static panel panel_at(const pack_args *args, ptrdiff_t unit) {
    const ptrdiff_t first = unit * args->panel_vectors * REAL_LANES;
    const ptrdiff_t columns = ann_min(args->panel_vectors * REAL_LANES, args->source.shape[0] - first);
    return (panel){(char *)gemm_panel(args->panels, first, args->tap_count, args->padded_depth),
                   args->source.data + first * args->source.strides[0], first, columns,
                   ann_divide_up(columns, REAL_LANES) * REAL_LANES};
}

static void locate_chunk(const pack_args *args, const panel *p, ptrdiff_t tap, ptrdiff_t k, chunk *c) {
    c->packed = (weight *)(p->start + p->width * HEADER_BYTES) + (tap * args->padded_depth + k) * p->width;
    c->count = ann_min(CHUNK, args->depth - k), c->padded_count = ann_min(CHUNK, args->padded_depth - k);
    c->is_run = locate_weights(&args->source, tap * args->depth + k, c->count, sizeof(weight), c->offsets);
}

static void gather(weight *row, const char *column, const chunk *c) {
    gather_weights(row, column, c->offsets, c->count, sizeof(weight), c->is_run);
}

static void transpose_cells(const chunk *c, weight rows[][CHUNK], ptrdiff_t width) {
    const ptrdiff_t cells = c->padded_count / DEPTH_GROUP, whole_width = width - width % SIDE;
    for (ptrdiff_t cell = 0; cell < cells; cell += SIDE) {
        weight *target = c->packed + cell * width * DEPTH_GROUP;
        const ptrdiff_t count = ann_min(SIDE, cells - cell);
        ptrdiff_t lane = 0;
        for (; SIDE > 2 && count == SIDE && lane < whole_width; lane += SIDE) {
            transpose_tile((char *)(target + lane * DEPTH_GROUP), width * CELL_BYTES,
                           (const char *)&rows[lane][cell * DEPTH_GROUP], sizeof rows[0], CELL_BYTES);
        }
        for (; lane < width; lane++) {
            for (ptrdiff_t i = 0; i < count; i++)
                memcpy(target + (i * width + lane) * DEPTH_GROUP, &rows[lane][(cell + i) * DEPTH_GROUP], CELL_BYTES);
        }
    }
}

#if defined(ANN_Q8)
// Makes a row signed and fills it with zw. Returns sum(w - zw).
static uint32_t finish_row(const pack_args *args, weight *row, ptrdiff_t count, ptrdiff_t padded_count) {
    typedef uint8_t bytes __attribute__((vector_size(VECTOR_BYTES)));
    const ptrdiff_t filled = ann_divide_up(padded_count, VECTOR_BYTES) * VECTOR_BYTES;
    if (count < filled) memset(row + count, args->weight_zero_point - args->weight_shift, (size_t)(filled - count));
    vs totals = {0};
    for (ptrdiff_t k = 0; k < filled; k += VECTOR_BYTES) {
        vb_store(row + k, (vb)((bytes)vb_load(row + k) + (uint8_t)args->weight_shift));
        totals += vs_load_bytes(row + k) + vs_load_bytes(row + k + VECTOR_BYTES / 2);
    }
    return (uint32_t)(vi_sum(((vi)totals >> 16) + ((vi)((vu)totals << 16) >> 16)) - filled * args->weight_zero_point);
}

// sum((a - za)(w - zw)) = sum(a w) - zw sum(a) - za sum(w - zw). The last term joins the bias.
static void pack_chunk(const pack_args *args, const panel *p, const chunk *c) {
    weight rows[MAX_WIDTH][CHUNK];
    for (ptrdiff_t lane = 0; lane < p->width; lane++) {
        const bool exists = lane < p->columns;
        if (exists) gather(rows[lane], p->source + lane * args->source.strides[0], c);
        const uint32_t sum = finish_row(args, rows[lane], exists ? c->count : 0, c->padded_count);
        ((uint32_t *)p->start)[lane] -= (uint32_t)(args->input_zero_point + OPERAND_OFFSET) * sum;
    }
    transpose_cells(c, rows, p->width);
}

static void pack_header(const pack_args *args, const panel *p) {
    memcpy(p->start, (const int32_t *)args->bias + p->first, (size_t)p->columns * sizeof(int32_t));
    memcpy((float *)p->start + p->width, args->scales + p->first, (size_t)p->columns * sizeof(float));
}
#else
static void pack_chunk(const pack_args *args, const panel *p, const chunk *c) {
    if (DEPTH_STEP == 1 && args->source.strides[0] == sizeof(weight) && p->columns == p->width) {
        for (ptrdiff_t k = 0; k < c->count; k++)
            memcpy(c->packed + k * p->width, p->source + c->offsets[k], (size_t)p->width * sizeof(weight));
        return;
    }
    weight rows[MAX_WIDTH][CHUNK];
    if (p->columns < p->width || c->count < c->padded_count) memset(rows, 0, (size_t)p->width * sizeof rows[0]);
    for (ptrdiff_t lane = 0; lane < p->columns; lane++)
        gather(rows[lane], p->source + lane * args->source.strides[0], c);
    transpose_cells(c, rows, p->width);
}

static void pack_header(const pack_args *args, const panel *p) {
    memcpy(p->start, args->bias + p->first * ELEMENT_BYTES, (size_t)(p->columns * ELEMENT_BYTES));
}
#endif

static void unpack_chunk(const pack_args *args, const panel *p, const chunk *c) {
    for (ptrdiff_t lane = 0; lane < p->columns; lane++) {
        char *column = p->source + lane * args->source.strides[0];
        for (ptrdiff_t k = 0; k < c->count; k++) {
            weight value = c->packed[(k / DEPTH_GROUP * p->width + lane) * DEPTH_GROUP + k % DEPTH_GROUP];
#if defined(ANN_Q8)
            value = (weight)(value - args->weight_shift);
#endif
            *(weight *)(column + c->offsets[k]) = value;
        }
    }
}

ANN_INLINE void for_each_chunk(const pack_args *args, const panel *p,
                               void visit(const pack_args *, const panel *, const chunk *)) {
    chunk c;
    for (ptrdiff_t tap = 0; tap < args->tap_count; tap++) {
        for (ptrdiff_t k = 0; k < args->depth; k += CHUNK) {
            locate_chunk(args, p, tap, k, &c);
            visit(args, p, &c);
        }
    }
}

static void pack(const void *arguments, const ann_task *task) {
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const panel p = panel_at(arguments, unit);
        memset(p.start, 0, (size_t)(p.width * HEADER_BYTES));
        pack_header(arguments, &p);
        for_each_chunk(arguments, &p, pack_chunk);
    }
}

// Writes `source` from the panels, bit for bit as it was.
static void unpack(const void *arguments, const ann_task *task) {
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const panel p = panel_at(arguments, unit);
        for_each_chunk(arguments, &p, unpack_chunk);
    }
}

static void describe_tiles(const void *arguments, const ann_task *task) {
    (void)task;
    gemm_describe(arguments);
}

ANN_EXPORT(pack, ANN_KERNEL(pack, pack_args), ANN_KERNEL(unpack, pack_args), ANN_KERNEL(describe_tiles, describe_args));
