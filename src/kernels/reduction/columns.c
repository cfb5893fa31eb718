// Reduces an axis that is not the last.
#include "reduction/columns.h"

#include "simd/reals.h"

enum {
    CHUNK = 256,      // the columns of a unit
    WIDE = 64,        // narrower rows are joined to about this width, for enough independent totals
    BYTE_ROWS = 256,  // how many bytes can be added in 16 bits
};

ANN_INLINE void combine_vectors(reduction op, int vectors, const char *source, ptrdiff_t stride, ptrdiff_t rows,
                                float *totals) {
    vf total[4];
    ANN_UNROLL
    for (int part = 0; part < vectors; part++) total[part] = vf_load(source + part * VECTOR_BYTES);
    for (ptrdiff_t row = 1; row < rows; row++) {
        const char *next = source + row * stride;
        ANN_UNROLL
        for (int part = 0; part < vectors; part++)
            total[part] = combine(op, total[part], vf_load(next + part * VECTOR_BYTES));
    }
    ANN_UNROLL
    for (int part = 0; part < vectors; part++) vf_store(totals + part * LANES, total[part]);
}

ANN_INLINE void combine_floats(reduction op, const char *source, ptrdiff_t stride, ptrdiff_t rows, ptrdiff_t columns,
                               float *totals) {
    if (columns < LANES) {
        vf total = vf_load_n(source, columns);
        for (ptrdiff_t row = 1; row < rows; row++)
            total = combine(op, total, vf_load_n(source + row * stride, columns));
        vf_store_n(totals, total, columns);
        return;
    }
    ptrdiff_t at = 0;
    for (; at + 4 * LANES <= columns; at += 4 * LANES)
        combine_vectors(op, 4, source + at * 4, stride, rows, totals + at);
    for (; at < columns; at += LANES) {
        at = ann_min(at, columns - LANES);
        combine_vectors(op, 1, source + at * 4, stride, rows, totals + at);
    }
}

static void reduce_floats(reduction op, const void *source, ptrdiff_t stride, ptrdiff_t rows, ptrdiff_t columns,
                          float *totals) {
    if (op == REDUCE_SUM) combine_floats(REDUCE_SUM, source, stride, rows, columns, totals);
    if (op == REDUCE_MAX) combine_floats(REDUCE_MAX, source, stride, rows, columns, totals);
    if (op == REDUCE_MIN) combine_floats(REDUCE_MIN, source, stride, rows, columns, totals);
    if (op == REDUCE_PROD) combine_floats(REDUCE_PROD, source, stride, rows, columns, totals);
}

// Exact, for `halves` half vectors of columns.
ANN_INLINE void sum_bytes(int halves, const format_args *format, const char *source, ptrdiff_t stride, ptrdiff_t rows,
                          float *totals) {
    vi total[8];
    ANN_UNROLL
    for (int part = 0; part < 2 * halves; part++) total[part] = vi_set((int32_t)(-rows * format->zero_point));
    for (; rows > 0; rows -= BYTE_ROWS) {
        vs sums[4] = {0};
        for (ptrdiff_t row = ann_min(rows, BYTE_ROWS); row > 0; row--, source += stride) {
            ANN_UNROLL
            for (int part = 0; part < halves; part++)
                sums[part] += vs_load_bytes((const int8_t *)source + part * 2 * LANES);
        }
        int16_t words[8 * LANES];
        ANN_UNROLL
        for (int part = 0; part < halves; part++) vs_store(words + part * 2 * LANES, sums[part]);
        ANN_UNROLL
        for (int part = 0; part < 2 * halves; part++) total[part] += vi_load_words(words + part * LANES);
    }
    ANN_UNROLL
    for (int part = 0; part < 2 * halves; part++)
        vf_store(totals + part * LANES, vf_from_int(total[part]) * format->scale);
}

static void sum_byte_columns(const format_args *format, const char *source, ptrdiff_t stride, ptrdiff_t rows,
                             ptrdiff_t columns, float *totals) {
    ptrdiff_t at = 0;
    for (; at + 8 * LANES <= columns; at += 8 * LANES) sum_bytes(4, format, source + at, stride, rows, totals + at);
    for (; at < columns && columns >= 2 * LANES; at += 2 * LANES) {
        at = ann_min(at, columns - 2 * LANES);
        sum_bytes(1, format, source + at, stride, rows, totals + at);
    }
    for (; at < columns; at++) {
        int32_t total = 0;
        for (ptrdiff_t row = 0; row < rows; row++) total += (int8_t)source[row * stride + at] - format->zero_point;
        totals[at] = (float)total * format->scale;
    }
}

void ANN_SHARED(reduce_columns)(reduction op, const format_args *format, const char *source, ptrdiff_t stride,
                                ptrdiff_t rows, ptrdiff_t columns, float *totals) {
    if (format->type == TYPE_FLOAT32) {
        reduce_floats(op, source, stride, rows, columns, totals);
        return;
    }
    if (format->type == TYPE_INT8 && op == REDUCE_SUM && rows < 1 << 23) {
        sum_byte_columns(format, source, stride, rows, columns, totals);
        return;
    }
    enum { BATCH = 8 };
    _Alignas(64) float batch[BATCH][CHUNK];  // after the first batch, row 0 carries the totals so far
    for (ptrdiff_t at = 0; at < columns; at += CHUNK) {
        const ptrdiff_t count = ann_min(CHUNK, columns - at);
        for (ptrdiff_t row = 0, held = 0; row < rows; row++) {
            ANN_SHARED(read_floats)(format, source + row * stride + at * format->element_bytes, batch[held++], count);
            if (held < BATCH && row + 1 < rows) continue;
            reduce_floats(op, batch, sizeof *batch, held, count, totals + at);
            memcpy(batch[0], totals + at, (size_t)count * sizeof(float));
            held = 1;
        }
    }
}

// The input is [outer, rows, columns] with `stride` bytes between rows, and the output is dense. The results are
// multiplied by `factor`. A unit is up to CHUNK columns of one matrix.
ANN_ARGUMENTS(reduce_args, {
    ann_tensor input, output;
    format_args source, target;
    ptrdiff_t rows, columns, stride;
    int32_t operation;
    float factor;
});

static void reduce(const void *arguments, const ann_task *task) {
    const reduce_args *args = arguments;
    const format_args *format = &args->source;
    const reduction op = (reduction)args->operation;
    const ptrdiff_t rows = args->rows, stride = args->stride, chunks = ann_divide_up(args->columns, CHUNK);
    const bool is_dense = stride == args->columns * format->element_bytes;
    const ptrdiff_t joined = is_dense && rows >= WIDE ? ann_divide_up(WIDE, args->columns) : 1;
    _Alignas(64) float totals[CHUNK] = {0}, partial[4 * WIDE];
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const ptrdiff_t matrix = unit / chunks, at = unit % chunks * CHUNK, count = ann_min(CHUNK, args->columns - at);
        const char *source =
            (const char *)ann_address(task, args->input) + matrix * rows * stride + at * format->element_bytes;
        if (joined > 1) {
            const ptrdiff_t rest = rows % joined;
            ANN_SHARED(reduce_columns)(op, format, source, joined * stride, rows / joined, joined * count, partial);
            ANN_SHARED(reduce_columns)(op, format, source + (rows - rest) * stride, 0, 1, rest * count,
                                       partial + joined * count);
            reduce_floats(op, partial, count * 4, joined + rest, count, totals);
        } else {
            ANN_SHARED(reduce_columns)(op, format, source, stride, rows, count, totals);
        }
        for (ptrdiff_t column = 0; column < count; column += LANES)
            vf_store(totals + column, vf_load(totals + column) * args->factor);
        char *output = ann_address(task, args->output);
        ANN_SHARED(write_floats)(&args->target, output + (matrix * args->columns + at) * args->target.element_bytes,
                                 totals, count);
    }
}

ANN_EXPORT(columns, ANN_KERNEL(reduce, reduce_args));
