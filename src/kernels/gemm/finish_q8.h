// How a tile of 8-bit products starts, and how it is requantised and stored.
#pragma once

#include "gemm/requantizer.h"

typedef requantizer finisher;

enum { FEWEST_ROWS_TO_BOUND = 6 };  // fewer do not repay working out the short cuts

ANN_INLINE void begin_job(finisher *f, const gemm_job *job) { set_output(f, job->zero_point, job->low, job->high); }

ANN_INLINE void begin_panel(finisher *f, const strip *s, int vectors) {
    const gemm_job *job = s->job;
    const char *biases = s->panel, *scales = biases + vectors * VECTOR_BYTES;
    if (job->output == GEMM_SUMS || job->rows < FEWEST_ROWS_TO_BOUND) {
        set_unbounded_channels(f, biases, scales, vectors);
        return;
    }
    const float largest_product = (128 + OPERAND_OFFSET) * (job->row_terms ? 255 : 128);
    set_channels(f, biases, scales, vectors, largest_product * (float)(job->tap_count * job->depth));
}

ANN_INLINE void start_tile(sums tile[][MAX_TILE_VECTORS], const strip *s, const finisher *f, ptrdiff_t row,
                           const int rows, const int vectors) {
    if (s->job->row_terms)
        EACH_SUM(tile[m][v] = (vi)((vu)f->start[v] + (uint32_t)s->job->row_terms[row + m]))
    else
        EACH_SUM(tile[m][v] = f->start[v])
}

static void finish_ragged(sums tile[][MAX_TILE_VECTORS], const strip *s, const finisher *f, ptrdiff_t row, int rows) {
    const int vectors = (int)ann_min(ann_divide_up(s->columns, LANES), MAX_TILE_VECTORS);
    vf values[4] = {0};
    for (int m = 0; m < rows; m++) {
        for (int v = 0; v < vectors; v++)
            values[v] = vf_clamp(scaled_sum(f, tile[m][v], v, f->sums_are_floats), f->low, f->high);
        vb_store_n(s->c + s->job->c_offsets[row + m], narrow(values, f->zero_point), s->columns);
    }
}

// Four vectors of sums make one of bytes, so rows of the tile share a conversion if they are narrower than that.
ANN_INLINE void store_bytes(sums tile[][MAX_TILE_VECTORS], char *const out[], const vs zero_point, const int rows,
                            const int vectors) {
    ANN_UNROLL
    for (int first = 0; first < rows * vectors; first += 4) {
        vf values[4];
        ANN_UNROLL
        for (int part = 0; part < 4; part++) {
            const int index = (int)ann_min(first + part, rows * vectors - 1);
            values[part] = (vf)tile[index / vectors][index % vectors];
        }
        const vb bytes = narrow(values, zero_point);
        const int parts_per_store = vectors == 3 ? 1 : vectors;
        ANN_UNROLL
        for (int part = 0; part < 4; part += parts_per_store) {
            const int m = (first + part) / vectors, v = (first + part) % vectors;
            if (m < rows) vb_store_quarters(out[m] + v * LANES, bytes, part, parts_per_store);
        }
    }
}

ANN_INLINE void finish_tile(sums tile[][MAX_TILE_VECTORS], const strip *s, const finisher *f, ptrdiff_t row,
                            const int rows, const int vectors) {
    const gemm_output output = s->job->output;
    f = opaque(f);
    if (output != GEMM_SUMS) {
        if (AVOIDS_CONVERSIONS && f->sums_are_floats)
            EACH_SUM(tile[m][v] = (vi)scaled_sum(f, tile[m][v], v, true))
        else
            EACH_SUM(tile[m][v] = (vi)scaled_sum(f, tile[m][v], v, false))
        if (f->clamps || output == GEMM_REALS) EACH_SUM(tile[m][v] = (vi)vf_clamp((vf)tile[m][v], f->low, f->high))
    }
    if (output == GEMM_TENSOR) {
        char *out[MAX_TILE_ROWS];
        locate_rows(out, s->c, s->job->c_offsets + row, rows);
        store_bytes(tile, out, f->zero_point, rows, vectors);
        return;
    }
    if (output == GEMM_REALS) EACH_SUM(tile[m][v] = (vi)vf_round_small((vf)tile[m][v]))
    store_vectors(tile, s, row, rows, vectors);
}
