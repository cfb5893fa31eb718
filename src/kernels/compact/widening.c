// Reads compact weights as exactly the floats that they stand for: to multiply rows by them, or to look columns up.
#include "compact/panels.h"
#include "gemm/chains.h"
#include "matmul/band.h"
#include "movement/slices.h"
#include "simd/reals.h"

enum { STEP = BLOCK_MULTIPLE, CHAINS = 4 };  // weights at a time, and sums at once, to hide the latency of adding
enum { FLOAT16 = 16, BFLOAT16 };             // a `format` is one of these, or the bits of a code

// A code needs no conversion: among the low 16 bits of the float 2^11, it adds itself times the value of its place.
// `offsets` take the 2^11 and the zero point away, and `factors` are the scale over the value of the place. No place is
// worth more than 1, so no factor underflows.
typedef struct {
    vf offsets[4], factors[4];
} block_terms;

ANN_INLINE void load_terms(block_terms *terms, const compact_args *weights, ptrdiff_t at, const int bits) {
    const vf zero_points = weights->zero_points ? load_zero_points(weights, at) : vf_set((float)weights->zero_point);
    const vf scales = load_scales(weights, at);
    const int places = 16 / bits;
    ANN_UNROLL
    for (int place = 0; place < places; place++) {
        const float value = 0x1p-12f * (float)(1 << place * bits);
        terms->offsets[place] = vf_fma(zero_points, vf_set(value), vf_set(0x1p11f));
        terms->factors[place] = scales * (1 / value);
    }
}

// A vector of columns at depth `k` of a step.
ANN_INLINE vf widen(cursor codes, const block_terms *terms, const int k, const int format) {
    const half *halves = (const half *)line_at(codes, k / 2) + k % 2 * PANEL_COLUMNS;
    if (format == FLOAT16) return vf_load_half(halves);
    if (format == BFLOAT16) return (vf)((vu)vi_load_words(halves) << 16);
    const int places = 16 / format, place = k % places;
    const vu word = (vu)vi_load(line_at(codes, k / (2 * places)));
    vu both = (k / places % 2 ? word >> 16 : word & UINT16_MAX) | (vu)vf_set(0x1p11f);
    const vu one = in_register(both) & (0xFFFF0000 | ((1u << format) - 1) << place * format);
    return ((vf)one - terms->offsets[place]) * terms->factors[place];
}

#define WITH_FORMAT(weights, function, ...)                            \
    ((weights)->bits == 4   ? function(weights, __VA_ARGS__, 4)        \
     : (weights)->bits == 8 ? function(weights, __VA_ARGS__, 8)        \
     : (weights)->is_bfloat ? function(weights, __VA_ARGS__, BFLOAT16) \
                            : function(weights, __VA_ARGS__, FLOAT16))

// Writes a vector of columns, `pitch` floats apart. Meanwhile it fetches the next panel.
ANN_INLINE void widen_as(const compact_args *weights, ptrdiff_t column, float *target, ptrdiff_t pitch,
                         const int format) {
    const int bits = (int)ann_min(format, 16), step_bytes = stream_bytes(STEP, bits);
    const ptrdiff_t block = weights->padded_block, distance = panel_bytes(weights);
    cursor codes = first_codes(weights, column);
    block_terms terms;
    for (ptrdiff_t left = weights->blocks, at = first_block(weights, column); left > 0; left--, at += PANEL_COLUMNS) {
        if (bits < 16) load_terms(&terms, weights, at, bits);
        for (ptrdiff_t done = 0; done < block; done += STEP, codes = moved(codes, step_bytes)) {
            if ((column + LANES) % PANEL_COLUMNS == 0) prefetch_codes(codes, distance, step_bytes);
            ANN_UNROLL
            for (int k = 0; k < STEP; k++, target += pitch) vf_store(target, widen(codes, &terms, k, format));
        }
    }
}

static void widen_columns(const compact_args *weights, ptrdiff_t column, float *target, ptrdiff_t pitch) {
    WITH_FORMAT(weights, widen_as, column, target, pitch);
}

ANN_INLINE void end_chains(vf results[], vf totals[][CHAINS]) {
    ANN_UNROLL
    for (int v = 0; v < PANEL_VECTORS; v++) {
        results[v] += (totals[v][0] + totals[v][1]) + (totals[v][2] + totals[v][3]);
        totals[v][0] = totals[v][1] = totals[v][2] = totals[v][3] = vf_set(0);
    }
}

// A row times a panel.
ANN_INLINE void multiply_as(const compact_args *weights, ptrdiff_t column, const float *row, vf results[],
                            const int format) {
    const int bits = (int)ann_min(format, 16), lane_bytes = bits < 16 ? 4 : 2, chains = CHAINS / PANEL_VECTORS;
    const ptrdiff_t block = weights->padded_block;
    cursor codes = first_codes(weights, column);
    vf totals[PANEL_VECTORS][CHAINS] = {0};
    block_terms terms[PANEL_VECTORS];
    int steps_left = LONGEST_CHAIN * chains / STEP;
    memset(results, 0, PANEL_VECTORS * sizeof *results);
    for (ptrdiff_t left = weights->blocks, at = first_block(weights, column); left > 0; left--, at += PANEL_COLUMNS) {
        ANN_UNROLL
        for (int v = 0; v < PANEL_VECTORS && bits < 16; v++) load_terms(terms + v, weights, at + v * LANES, bits);
        for (const float *end = row + block; row < end; row += STEP, codes = moved(codes, stream_bytes(STEP, bits))) {
            prefetch_codes(codes, PREFETCH_DISTANCE, stream_bytes(STEP, bits));
            if (ANN_UNLIKELY(--steps_left == 0))
                end_chains(results, totals), steps_left = LONGEST_CHAIN * chains / STEP;
            ANN_UNROLL
            for (int k = 0; k < STEP; k++) {
                const vf factor = vf_set(row[k]);
                ANN_UNROLL
                for (int v = 0; v < PANEL_VECTORS; v++) {
                    const vf x = widen(moved(codes, v * LANES * lane_bytes), terms + v, k, format);
                    totals[v][k % chains] = vr_accumulate(totals[v][k % chains], factor, x);
                }
            }
        }
    }
    end_chains(results, totals);
}

static void multiply_row(const compact_product_args *args, const band_part *part, const float *row) {
    for (ptrdiff_t first = part->first_column; first < part->end_column; first += PANEL_COLUMNS) {
        vf totals[PANEL_VECTORS];
        WITH_FORMAT(&args->weights, multiply_as, first, row, totals);
        for (ptrdiff_t v = 0, column = first; v < PANEL_VECTORS; v++, column += LANES)
            store_columns((float *)part->output + column, totals[v] + load_bias(args, column),
                          part->end_column - column);
    }
}

// Several rows repay widening one of the GEMM's panels at a time.
static void multiply_rows(const compact_product_args *args, const band_part *part, const char *rows, ptrdiff_t stride,
                          float *panel) {
    const panels_args shape = {.depth = padded_depth(&args->weights), .vectors = PREFERRED_VECTORS};
    band tables;
    gemm_job *job = start_band(&tables, &shape, part->rows, stride, args->output_stride, GEMM_TENSOR);
    job->a = rows, job->upcoming = job->panels = (const char *)panel;
    for (ptrdiff_t first = part->first_column; first < part->end_column; first += PREFERRED_VECTORS * LANES) {
        job->columns = ann_min(PREFERRED_VECTORS * LANES, part->end_column - first);
        const ptrdiff_t width = round_up(job->columns, LANES);
        for (ptrdiff_t at = 0; at < width; at += LANES) {
            vf_store(panel + at, load_bias(args, first + at));
            widen_columns(&args->weights, first + at, panel + width + at, width);
        }
        job->c = part->output + first * ELEMENT_BYTES;
        gemm(job);
    }
}

// The spare scratch holds a panel of the GEMM.
static void compact_product(const void *arguments, const ann_task *task) {
    const compact_product_args *args = arguments;
    const bool is_staged = padded_depth(&args->weights) != args->weights.depth;
    for (ptrdiff_t unit = task->begin; unit < task->end;) {
        const band_part part = locate_band_part(args, task, unit);
        for (ptrdiff_t m = 0; m < part.rows && is_staged && part.has_new_rows; m++) {
            spread_row(&args->weights, (float *)(task->scratch + m * args->pitch),
                       (const float *)(part.input + m * args->input_stride));
        }
        const char *rows = is_staged ? task->scratch : part.input;
        if (part.rows == 1) {
            multiply_row(args, &part, (const float *)rows);
        } else {
            multiply_rows(args, &part, rows, is_staged ? args->pitch : args->input_stride,
                          (float *)(task->scratch + args->spare_at));
        }
        activate_band_part(args, &part);
        unit += part.units;
    }
}

// A unit is one index, which names a column. The scratch holds a vector of columns.
ANN_ARGUMENTS(compact_gather_args, {
    compact_args weights;
    ann_tensor indices, output;
    ptrdiff_t index_bytes;
});

static void compact_gather(const void *arguments, const ann_task *task) {
    const compact_gather_args *args = arguments;
    const compact_args *weights = &args->weights;
    float *columns = (float *)task->scratch;
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        ptrdiff_t column = 0;
        if (!take_index(&column, ann_address(task, args->indices), unit, args->index_bytes, weights->columns)) {
            atomic_store(task->rejected, true);
            return;
        }
        widen_columns(weights, column - column % LANES, columns, LANES);
        float *row = (float *)ann_address(task, args->output) + unit * weights->depth;
        const float *block = columns + column % LANES;
        for (ptrdiff_t at = 0; at < weights->depth; at += weights->block_size, block += weights->padded_block * LANES) {
            for (ptrdiff_t k = 0; k < ann_min(weights->block_size, weights->depth - at); k++)
                row[at + k] = block[k * LANES];
        }
    }
}

ANN_EXPORT(widening, ANN_KERNEL(compact_product, compact_product_args),
           ANN_KERNEL(compact_gather, compact_gather_args));
