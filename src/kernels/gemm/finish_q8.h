// How a tile of 8-bit products starts, and how it is requantised and stored.
#pragma once

#include "gemm/requantizer.h"

typedef requantizer finisher;

enum { FEWEST_ROWS_TO_BOUND = 6 };  // fewer do not repay working out the short cuts

ANN_INLINE void begin_job(finisher *f, const gemm_job *job) { set_output(f, job->zero_point, job->low, job->high); }

ANN_INLINE void begin_short_panel(finisher *f, const strip *s, int vectors) {
    set_unbounded_channels(f, s->panel, s->panel + vectors * VECTOR_BYTES, vectors);
}

ANN_INLINE void begin_panel(finisher *f, const strip *s, int vectors) {
    const gemm_job *job = s->job;
    const char *biases = s->panel, *scales = biases + vectors * VECTOR_BYTES;
    if (job->output == GEMM_SUMS || job->rows < FEWEST_ROWS_TO_BOUND) {
        begin_short_panel(f, s, vectors);
        return;
    }
    const float any_weights = (job->row_terms ? 255 : 128) * (float)(job->tap_count * job->depth);
    const float largest_sum = (128 + OPERAND_OFFSET) * (job->magnitude > 0 ? job->magnitude : any_weights);
    set_channels(f, biases, scales, vectors, largest_sum, job->output == GEMM_TENSOR && !s->is_ragged);
}

ANN_INLINE void start_tile(sums tile[][MAX_TILE_VECTORS], const strip *s, const finisher *f, ptrdiff_t row,
                           const int rows, const int vectors) {
    (void)s, (void)row;
    EACH_SUM(tile[m][v] = f->start[v])
}

ANN_INLINE void store_ragged_rows(sums tile[][MAX_TILE_VECTORS], const strip *s, const finisher *f, ptrdiff_t row,
                                  int rows, const int vectors) {
    char *const c = s->c;
    const ptrdiff_t columns = s->columns, *offsets = s->job->c_offsets + row;
    const bool are_floats = AVOIDS_CONVERSIONS && f->sums_are_floats;
    for (int m = 0; m < rows; m++) {
        vf values[4];
        ANN_UNROLL
        for (int v = 0; v < 4; v++) {
            values[v] =
                v < vectors ? vf_clamp(scaled_sum(f, tile[m][v], v, are_floats), f->low, f->high) : values[v % vectors];
        }
        vb_store_n(c + offsets[m], narrow(values, f->zero_point), columns);
    }
}

static void finish_ragged(sums tile[][MAX_TILE_VECTORS], const strip *s, const finisher *f, ptrdiff_t row, int rows) {
    if (s->columns < LANES)
        store_ragged_rows(tile, s, f, row, rows, 1);
    else if (s->columns < 2 * LANES)
        store_ragged_rows(tile, s, f, row, rows, 2);
    else if (s->columns < 3 * LANES)
        store_ragged_rows(tile, s, f, row, rows, 3);
    else
        store_ragged_rows(tile, s, f, row, rows, 4);
}

// Four vectors of sums make one of bytes, so rows of the tile share a conversion if they are narrower than that.
ANN_INLINE void store_bytes(sums tile[][MAX_TILE_VECTORS], const strip *s, const finisher *f, ptrdiff_t row,
                            const int rows, const int vectors, const bool rectifies) {
    const vs zero_point = f->zero_point;
    char *out[MAX_TILE_ROWS];
    locate_rows(out, s->c, s->job->c_offsets + row, rows);
    ANN_UNROLL
    for (int first = 0; first < rows * vectors; first += 4) {
        vf values[4];
        ANN_UNROLL
        for (int part = 0; part < 4; part++) {
            const int index = (int)ann_min(first + part, rows * vectors - 1);
            values[part] = (vf)tile[index / vectors][index % vectors];
        }
        const vb bytes = rectifies ? rectified_bytes(values) : narrow(values, zero_point);
        const int parts_per_store = vectors == 3 ? 1 : vectors;
        ANN_UNROLL
        for (int part = 0; part < 4; part += parts_per_store) {
            const int m = (first + part) / vectors, v = (first + part) % vectors;
            if (m < rows) vb_store_quarters(out[m] + v * LANES, bytes, part, parts_per_store);
        }
    }
}

// Completes the sums, and says whether it has stored them too, in the way that most layers allow.
#define FINISHES_EARLY
ANN_INLINE bool finish_early(sums tile[][MAX_TILE_VECTORS], const strip *s, const finisher *f, ptrdiff_t row,
                             const int rows, const int vectors) {
    const int32_t *terms = s->job->row_terms;
    if (terms) EACH_SUM(tile[m][v] = (vi)((vu)tile[m][v] + (uint32_t)terms[row + m]))
    if (!CAN_RECTIFY || !f->rectifies) return false;
    f = opaque(f);
    EACH_SUM(tile[m][v] = (vi)rectified_sum(f, tile[m][v], v))
    store_bytes(tile, s, f, row, rows, vectors, true);
    return true;
}

ANN_INLINE void finish_tile(sums tile[][MAX_TILE_VECTORS], const strip *s, const finisher *f, ptrdiff_t row,
                            const int rows, const int vectors) {
    if (rows > 1) f = opaque(f);  // the sums have had the registers
    const gemm_output output = s->job->output;
    if (output != GEMM_SUMS) {
        if (AVOIDS_CONVERSIONS && f->sums_are_floats)
            EACH_SUM(tile[m][v] = (vi)scaled_sum(f, tile[m][v], v, true))
        else
            EACH_SUM(tile[m][v] = (vi)scaled_sum(f, tile[m][v], v, false))
        if (f->clamps || output == GEMM_REALS) EACH_SUM(tile[m][v] = (vi)vf_clamp((vf)tile[m][v], f->low, f->high))
    }
    if (output == GEMM_TENSOR) {
        store_bytes(tile, s, f, row, rows, vectors, false);
        return;
    }
    if (output == GEMM_REALS) EACH_SUM(tile[m][v] = (vi)vf_round_small((vf)tile[m][v]))
    store_vectors(tile, s, row, rows, vectors);
}
