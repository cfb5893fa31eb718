// Reduces an axis that is not the last.
#include "reduction/columns.h"

#include "simd/doubles.h"
#include "simd/reals.h"

enum {
    WIDE = 64,                   // narrower rows are joined to about this width, for enough independent totals
    BATCH = 8,                   // the rows that are converted, or added in float32, at a time
    BYTE_ROWS = 256,             // how many bytes can be added in 16 bits
    LONGEST_BYTE_SUM = 1 << 23,  // and in 32
};

// Whether sums have code of their own for float16, which widens it in registers.
#if defined(ANN_NEON)
enum { SUMS_FLOAT16 = true };
#else
enum { SUMS_FLOAT16 = false };
#endif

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

ANN_INLINE void sum_float16(int vectors, const char *source, ptrdiff_t stride, ptrdiff_t rows, float *totals) {
    vf total[4];
    ANN_UNROLL
    for (int part = 0; part < vectors; part++) total[part] = vf_load_half((const half *)source + part * LANES);
    for (ptrdiff_t row = 1; row < rows; row++) {
        ANN_UNROLL
        for (int part = 0; part < vectors; part++)
            total[part] += vf_load_half((const half *)(source + row * stride) + part * LANES);
    }
    ANN_UNROLL
    for (int part = 0; part < vectors; part++) vf_store(totals + part * LANES, total[part]);
}

// For at least a vector of columns.
static void sum_float16_columns(const char *source, ptrdiff_t stride, ptrdiff_t rows, ptrdiff_t columns,
                                float *totals) {
    ptrdiff_t at = 0;
    for (; at + 4 * LANES <= columns; at += 4 * LANES) sum_float16(4, source + at * 2, stride, rows, totals + at);
    for (; at < columns; at += LANES) {
        at = ann_min(at, columns - LANES);
        sum_float16(1, source + at * 2, stride, rows, totals + at);
    }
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
    if (format->type == TYPE_INT8 && op == REDUCE_SUM && rows < LONGEST_BYTE_SUM) {
        sum_byte_columns(format, source, stride, rows, columns, totals);
        return;
    }
    if (SUMS_FLOAT16 && format->type == TYPE_FLOAT16 && op == REDUCE_SUM && columns >= LANES) {
        sum_float16_columns(source, stride, rows, columns, totals);
        return;
    }
    _Alignas(64) float batch[BATCH][COLUMN_CHUNK];  // after the first batch, row 0 carries the totals so far
    for (ptrdiff_t at = 0; at < columns; at += COLUMN_CHUNK) {
        const ptrdiff_t count = ann_min(COLUMN_CHUNK, columns - at);
        for (ptrdiff_t row = 0, held = 0; row < rows; row++) {
            ANN_SHARED(read_floats)(format, source + row * stride + at * format->element_bytes, batch[held++], count);
            if (held < BATCH && row + 1 < rows) continue;
            reduce_floats(op, batch, sizeof *batch, held, count, totals + at);
            memcpy(batch[0], totals + at, (size_t)count * sizeof(float));
            held = 1;
        }
    }
}

// Rows are added in pairs, which is exact for equal values, and those sums in float64.
#define ADD_VECTOR(load)                                                                             \
    {                                                                                                \
        vf x[BATCH];                                                                                 \
        ANN_UNROLL                                                                                   \
        for (int row = 0; row < rows; row++) x[row] = load;                                          \
        if (rows == BATCH) x[0] = ((x[0] + x[1]) + (x[2] + x[3])) + ((x[4] + x[5]) + (x[6] + x[7])); \
        vd_accumulate(totals, x[0]);                                                                 \
    }

ANN_INLINE void add_batch(const float *const lines[], const int rows, ptrdiff_t columns, vd *totals) {
    ptrdiff_t at = 0;
    for (; at + LANES <= columns; at += LANES, totals += 2) ADD_VECTOR(vf_load(lines[row] + at))
    if (at < columns) ADD_VECTOR(vf_load_n(lines[row] + at, columns - at))
}

// For whole vectors of columns.
static void add_float16_batch(const char *source, ptrdiff_t stride, ptrdiff_t columns, vd *totals) {
    const int rows = BATCH;
    for (ptrdiff_t at = 0; at < columns; at += LANES, totals += 2)
        ADD_VECTOR(vf_load_half((const half *)(source + row * stride) + at))
}

// Adds up to COLUMN_CHUNK columns to their totals.
static void add_columns(const format_args *format, const char *source, ptrdiff_t stride, ptrdiff_t rows,
                        ptrdiff_t columns, vd *totals) {
    _Alignas(64) float batch[BATCH][COLUMN_CHUNK];
    const float *lines[BATCH] = {batch[0]};
    if (format->type == TYPE_INT8 && rows < LONGEST_BYTE_SUM) {
        sum_byte_columns(format, source, stride, rows, columns, batch[0]);
        add_batch(lines, 1, columns, totals);
        return;
    }
    if (SUMS_FLOAT16 && format->type == TYPE_FLOAT16 && columns % LANES == 0) {
        for (; rows >= BATCH; rows -= BATCH, source += BATCH * stride)
            add_float16_batch(source, stride, columns, totals);
    }
    while (rows > 0) {
        const int count = rows < BATCH ? 1 : BATCH;
        for (int row = 0; row < count; row++, source += stride) {
            const bool is_float = format->type == TYPE_FLOAT32;
            lines[row] =
                is_float ? (const float *)source : ANN_SHARED(read_floats)(format, source, batch[row], columns);
        }
        if (count == BATCH)
            add_batch(lines, BATCH, columns, totals);
        else
            add_batch(lines, 1, columns, totals);
        rows -= count;
    }
}

// The input is [outer, rows, columns] with `stride` bytes between rows, and the output is dense. A unit is up to
// COLUMN_CHUNK columns of one matrix.
ANN_ARGUMENTS(reduce_args, {
    ann_tensor input, output;
    format_args source, target;
    ptrdiff_t rows, columns, stride;
    int32_t operation;
});

// This and the next take `joined` rows at a time as one.
static void sum_unit(const reduce_args *args, const char *source, ptrdiff_t joined, ptrdiff_t count, float *results) {
    const ptrdiff_t rows = args->rows, stride = args->stride, rest = rows % joined;
    union {
        vd vectors[2 * COLUMN_CHUNK / LANES];
        double columns[COLUMN_CHUNK];
    } totals;
    memset(&totals, 0, (size_t)ann_divide_up(joined * count, LANES) * 2 * sizeof(vd));
    add_columns(&args->source, source, joined * stride, rows / joined, joined * count, totals.vectors);
    if (rest) add_columns(&args->source, source + (rows - rest) * stride, 0, 1, rest * count, totals.vectors);
    for (ptrdiff_t at = joined * count - 1; at >= count; at--) totals.columns[at - count] += totals.columns[at];
    const double share = args->operation == REDUCE_MEAN ? 1 / (double)rows : 1;
    const vd *pair = totals.vectors;
    for (ptrdiff_t at = 0; at < count; at += LANES, pair += 2)
        vf_store(results + at, vf_from_doubles((vd[]){pair[0] * share, pair[1] * share}));
}

static void combine_unit(const reduce_args *args, const char *source, ptrdiff_t joined, ptrdiff_t count,
                         float *results) {
    const reduction op = (reduction)args->operation;
    const ptrdiff_t rows = args->rows, stride = args->stride, rest = rows % joined;
    if (joined == 1) {
        ANN_SHARED(reduce_columns)(op, &args->source, source, stride, rows, count, results);
        return;
    }
    _Alignas(64) float partial[4 * WIDE];
    ANN_SHARED(reduce_columns)(op, &args->source, source, joined * stride, rows / joined, joined * count, partial);
    ANN_SHARED(reduce_columns)
    (op, &args->source, source + (rows - rest) * stride, 0, 1, rest * count, partial + joined * count);
    reduce_floats(op, partial, count * 4, joined + rest, count, results);
}

static void reduce(const void *arguments, const ann_task *task) {
    const reduce_args *args = arguments;
    const ptrdiff_t chunks = ann_divide_up(args->columns, COLUMN_CHUNK), element_bytes = args->source.element_bytes;
    const bool is_dense = args->stride == args->columns * element_bytes;
    const ptrdiff_t joined = is_dense && args->rows >= WIDE ? ann_divide_up(WIDE, args->columns) : 1;
    const char *input = ann_address(task, args->input);
    char *output = ann_address(task, args->output);
    _Alignas(64) float results[COLUMN_CHUNK];
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const ptrdiff_t matrix = unit / chunks, at = unit % chunks * COLUMN_CHUNK,
                        count = ann_min(COLUMN_CHUNK, args->columns - at);
        const char *source = input + matrix * args->rows * args->stride + at * element_bytes;
        (is_sum((reduction)args->operation) ? sum_unit : combine_unit)(args, source, joined, count, results);
        ANN_SHARED(write_floats)
        (&args->target, output + (matrix * args->columns + at) * args->target.element_bytes, results, count);
    }
}

ANN_EXPORT(columns, ANN_KERNEL(reduce, reduce_args));
