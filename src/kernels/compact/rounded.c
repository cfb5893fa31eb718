// Multiplies codes as they are, by rows that are rounded to 8 bits with a scale for each block.
#include <math.h>

#include "compact/panels.h"
#include "compact/runs.h"
#include "simd/shuffles.h"

enum { LARGEST_STEP = 127 };
enum { GROUP_COLUMNS = 8 * PANEL_COLUMNS };  // a few rows go across these at once, and so write long runs

ANN_INLINE int run_length(const compact_args *weights) {
    return weights->padded_block % LONG_RUN ? BLOCK_MULTIPLE : LONG_RUN;
}

// What the unpacked codes exceed the weights by, if they have no zero points of their own.
ANN_INLINE int common_offset(const compact_args *weights) {
    return weights->zero_point - (weights->bits == 8 ? BYTE_OFFSET : 0);
}

// The largest size among some values, or NaN if one is not finite. That of a block of zeros can still be divided by.
ANN_INLINE float largest_size(const float *values, ptrdiff_t count) {
    vf largest = vf_set(1e-30f), poison = {0};
    for (ptrdiff_t at = 0; at < count; at += LANES) {
        const vf x = vf_load(values + at);
        largest = vf_max(largest, vf_abs(x)), poison = (vf)((vi)poison | (vi)(x - x));
    }
    return vf_largest(largest) + vf_sum(poison);
}

// Of each eight codes of 4 bits, the low nibbles hold the even ones, so the steps take that order too.
ANN_INLINE void round_run(rounded_run *run, const float *values, float factor, int bits, int offset, const int length) {
    const quantizer bytes = make_quantizer(0, -LARGEST_STEP, LARGEST_STEP);
    vf x[LONG_RUN / LANES + 4] = {0}, total = {0};
    ANN_UNROLL
    for (int part = 0; part < length / LANES; part++)
        total += x[part] = vf_round_small(vf_load(values + part * LANES) * factor);
    ANN_UNROLL
    for (int first = 0; first < length; first += VECTOR_BYTES) {
        const vb steps = vb_quantize(x + first / LANES, &bytes);
        ANN_UNROLL
        for (int at = 0; at < ann_min(VECTOR_BYTES, length); at += 16) {
            const bytes16 some = load16((const char *)&steps + at);
            store16(
                run->steps + first + at,
                bits == 4 ? SHUFFLE(bytes16, some, some, 0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15) : some);
        }
    }
    run->sum = vf_sum(total);
    run->start = (__typeof__(run->start)){0} + (FIRST_SUM - offset * (isnan(run->sum) ? 0 : (int32_t)run->sum));
}

static void round_row(const compact_args *weights, rounded_run *run, const float *row) {
    const int length = run_length(weights), bits = weights->bits, offset = common_offset(weights);
    const ptrdiff_t block = weights->padded_block;
    for (const float *end = row + padded_depth(weights); row < end; row += block) {
        const float largest = largest_size(row, block), factor = LARGEST_STEP / largest;
        for (ptrdiff_t at = 0; at < block; at += length, run++) {
            if (length == LONG_RUN)
                round_run(run, row + at, factor, bits, offset, LONG_RUN);
            else
                round_run(run, row + at, factor, bits, offset, BLOCK_MULTIPLE);
            run->scale = largest / LARGEST_STEP;
        }
    }
}

#define EACH_SUM(statement)                 \
    ANN_UNROLL                              \
    for (int m = 0; m < rows; m++) {        \
        ANN_UNROLL                          \
        for (int v = 0; v < vectors; v++) { \
            statement;                      \
        }                                   \
    }

// The codes of a vector of columns from depth `k` of a run, as two vectors of four bytes a column.
ANN_INLINE void unpack_octet(vb codes[2], cursor run, const int k, const int bits) {
    typedef uint8_t unsigned_bytes __attribute__((vector_size(VECTOR_BYTES)));
    const int line = k * bits / 32;
    const vb first = vb_load(line_at(run, line));
    codes[0] = bits == 4 ? first & 15 : first ^ (int8_t)BYTE_OFFSET;
    codes[1] = bits == 4 ? (vb)((unsigned_bytes)first >> 4) : vb_load(line_at(run, line + 1)) ^ (int8_t)BYTE_OFFSET;
}

#if defined(ANN_I8MM)
// smmla takes eight steps of two rows by eight codes of two columns, and gives a square of sums.
ANN_INLINE void sum_row_pairs(vi sums[][PANEL_VECTORS], const rounded_run *const runs[], cursor codes, const int rows,
                              const int vectors, const int bits, const int length) {
#define HALVES(zip, a, b) vzip##zip##q_s64((int64x2_t)(a), (int64x2_t)(b))
    vi squares[TILE_ROWS][PANEL_VECTORS];
    EACH_SUM(squares[m][v] = (vi)HALVES(1, runs[m & ~1]->start, runs[m | 1]->start))
    ANN_UNROLL
    for (int k = 0; k < length; k += 8) {
        vb columns[PANEL_VECTORS][2], quads[2];
        ANN_UNROLL
        for (int v = 0; v < vectors; v++) {
            unpack_octet(quads, moved(codes, v * VECTOR_BYTES), k, bits);
            columns[v][0] = (vb)vzip1q_s32((vi)quads[0], (vi)quads[1]);
            columns[v][1] = (vb)vzip2q_s32((vi)quads[0], (vi)quads[1]);
        }
        EACH_SUM({
            const vb upper = vb_load(runs[m & ~1]->steps + k / 16 * 16);
            const vb lower = vb_load(runs[m | 1]->steps + k / 16 * 16);
            const vb pair = (vb)(k % 16 ? HALVES(2, upper, lower) : HALVES(1, upper, lower));
            squares[m][v] = vmmlaq_s32(squares[m][v], pair, columns[v][m % 2]);
        })
    }
    EACH_SUM(sums[m][v] = (vi)(m % 2 ? HALVES(2, squares[m - 1][v], squares[m][v])
                                     : HALVES(1, squares[m][v], squares[m + 1][v])))
#undef HALVES
}
#endif

ANN_INLINE void sum_run(vi sums[][PANEL_VECTORS], const rounded_run *const runs[], cursor codes, const int rows,
                        const int vectors, const int bits, const int length) {
#if defined(ANN_I8MM)
    if (rows % 2 == 0) {
        sum_row_pairs(sums, runs, codes, rows, vectors, bits, length);
        return;
    }
#endif
    partial partials[TILE_ROWS][PANEL_VECTORS];
    EACH_SUM(partials[m][v] = begin_run(runs[m]->start))
    ANN_UNROLL
    for (int k = 0; k < length; k += 8) {
        vb octets[PANEL_VECTORS][2];
        ANN_UNROLL
        for (int v = 0; v < vectors; v++) unpack_octet(octets[v], moved(codes, v * VECTOR_BYTES), k, bits);
        EACH_SUM(partials[m][v] = add_octet(partials[m][v], octets[v], runs[m]->steps, k, bits))
    }
    EACH_SUM(sums[m][v] = end_run(partials[m][v], runs[m]->start, bits))
}

// Where a row of tiles starts and ends.
typedef struct {
    const char *staged;
    char *output;
    ptrdiff_t column, end_column;
} corner;

ANN_INLINE void run_tile(const compact_product_args *args, corner c, const int rows, const int vectors, const int bits,
                         const int length) {
    const compact_args weights = args->weights;
    const int run_bytes = stream_bytes(length, bits);
    cursor codes = first_codes(&weights, c.column);
    const ptrdiff_t runs_per_block = weights.padded_block / length;
    const rounded_run *runs[TILE_ROWS];
    vf totals[TILE_ROWS][PANEL_VECTORS];
    EACH_SUM(runs[m] = (const rounded_run *)(c.staged + m * args->pitch))
    EACH_SUM(totals[m][v] = load_bias(args, c.column + v * LANES))
    ptrdiff_t block = first_block(&weights, c.column), left_in_block = runs_per_block;
    for (ptrdiff_t left = weights.blocks * runs_per_block; left > 0; left--, codes = moved(codes, run_bytes)) {
        prefetch_codes(codes, PREFETCH_DISTANCE, run_bytes);
        vi sums[TILE_ROWS][PANEL_VECTORS];
        vf products[TILE_ROWS][PANEL_VECTORS], scales[PANEL_VECTORS];
        sum_run(sums, runs, codes, rows, vectors, bits, length);
        EACH_SUM(products[m][v] = sums_as_floats(sums[m][v]))
        if (ANN_UNLIKELY(weights.zero_points)) {
            EACH_SUM(products[m][v] = vf_fma((float)weights.zero_point - load_zero_points(&weights, block + v * LANES),
                                             vf_set(runs[m]->sum), products[m][v]))
        }
        ANN_UNROLL
        for (int v = 0; v < vectors; v++) scales[v] = load_scales(&weights, block + v * LANES);
        EACH_SUM(totals[m][v] = vf_fma(products[m][v] * scales[v], vf_set(runs[m]->scale), totals[m][v]))
        ANN_UNROLL
        for (int m = 0; m < rows; m++) runs[m]++;
        if (--left_in_block == 0) block += PANEL_COLUMNS, left_in_block = runs_per_block;
    }
    EACH_SUM(store_columns((float *)(c.output + m * args->output_stride) + c.column + v * LANES, totals[m][v],
                           weights.columns - c.column - v * LANES))
}

// Whole panels, for a few rows. Each kind is a function of its own, so that its sums live in registers.
typedef void tile_function(const compact_product_args *args, corner c);

#define DEFINE_TILE(bits, length, name, rows)                                                                        \
    static void tile_##bits##_##length##_##name(const compact_product_args *args, corner c) {                        \
        const int vectors = rows == 1 ? PANEL_VECTORS : TILE_VECTORS;                                                \
        for (; c.column < c.end_column; c.column += vectors * LANES) run_tile(args, c, rows, vectors, bits, length); \
    }
#define LIST_TILE(bits, length, name, rows) tile_##bits##_##length##_##name,
#define EACH_HEIGHT(X, bits, length) \
    X(bits, length, tall, TILE_ROWS) X(bits, length, half, TILE_ROWS / 2) X(bits, length, row, 1)
#define EACH_TILE(X)            \
    EACH_HEIGHT(X, 4, LONG_RUN) \
    EACH_HEIGHT(X, 4, BLOCK_MULTIPLE) EACH_HEIGHT(X, 8, LONG_RUN) EACH_HEIGHT(X, 8, BLOCK_MULTIPLE)

EACH_TILE(DEFINE_TILE)
static tile_function *const tile_functions[] = {EACH_TILE(LIST_TILE)};
static const int heights[] = {TILE_ROWS, TILE_ROWS / 2, 1};
enum { HEIGHTS = sizeof heights / sizeof *heights };

// The spare scratch holds a row of floats.
static void rounded_product(const void *arguments, const ann_task *task) {
    const compact_product_args *args = arguments;
    const compact_args *weights = &args->weights;
    tile_function *const *tiles =
        tile_functions + HEIGHTS * (2 * (weights->bits == 8) + (run_length(weights) != LONG_RUN));
    const bool is_spread = padded_depth(weights) != weights->depth;
    float *spread = (float *)(task->scratch + args->spare_at);
    for (ptrdiff_t unit = task->begin; unit < task->end;) {
        const band_part part = locate_band_part(args, task, unit);
        for (ptrdiff_t m = 0; m < part.rows && part.has_new_rows; m++) {
            const float *row = (const float *)(part.input + m * args->input_stride);
            if (is_spread) spread_row(weights, spread, row);
            round_row(weights, (rounded_run *)(task->scratch + m * args->pitch), is_spread ? spread : row);
        }
        for (ptrdiff_t column = part.first_column; column < part.end_column; column += GROUP_COLUMNS) {
            const ptrdiff_t end = ann_min(column + GROUP_COLUMNS, part.end_column);
            for (ptrdiff_t m = 0, kind = 0; m < part.rows; m += heights[kind]) {
                while (m + heights[kind] > part.rows) kind++;
                tiles[kind](args, (corner){task->scratch + m * args->pitch, part.output + m * args->output_stride,
                                           column, end});
            }
        }
        activate_band_part(args, &part);
        unit += part.units;
    }
}

ANN_EXPORT(rounded, ANN_KERNEL(rounded_product, compact_product_args));
