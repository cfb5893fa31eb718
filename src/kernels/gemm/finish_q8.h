// How a tile of 8-bit products starts, and how it is requantised and stored.
#pragma once

typedef struct {
    quantizer bytes;
    vf low, high;  // in steps from the zero point
} finisher;

ANN_INLINE finisher make_finisher(const gemm_job *job) {
    return (finisher){make_quantizer(job->zero_point, (int)job->low, (int)job->high),
                      vf_set(job->low - (float)job->zero_point), vf_set(job->high - (float)job->zero_point)};
}

ANN_INLINE void start_tile(sums tile[][MAX_TILE_VECTORS], const strip *s, ptrdiff_t row, const int rows,
                           const int vectors) {
    EACH_SUM(tile[m][v] = vi_load(s->panel + v * VECTOR_BYTES))
    if (s->job->row_terms) EACH_SUM(tile[m][v] = (vi)((vu)tile[m][v] + (uint32_t)s->job->row_terms[row + m]))
}

ANN_INLINE void load_scales(vf scales[], const strip *s, const int vectors) {
    ANN_UNROLL
    for (int v = 0; v < vectors; v++) scales[v] = vf_load(s->panel + (vectors + v) * VECTOR_BYTES);
}

static void finish_ragged(sums tile[][MAX_TILE_VECTORS], const strip *s, const finisher *f, ptrdiff_t row, int rows) {
    const int vectors = (int)ann_min(ann_divide_up(s->columns, LANES), MAX_TILE_VECTORS);
    vf scales[MAX_TILE_VECTORS], values[4] = {0};
    load_scales(scales, s, vectors);
    for (int m = 0; m < rows; m++) {
        for (int v = 0; v < vectors; v++) values[v] = vf_from_int(tile[m][v]) * scales[v];
        vb_store_n(s->c + s->job->c_offsets[row + m], vb_quantize(values, &f->bytes), s->columns);
    }
}

// Four vectors of sums make one of bytes, so rows of the tile share a conversion if they are narrower than that.
ANN_INLINE void store_bytes(sums tile[][MAX_TILE_VECTORS], char *const out[], const quantizer q, const int rows,
                            const int vectors) {
    ANN_UNROLL
    for (int first = 0; first < rows * vectors; first += 4) {
        vf values[4];
        ANN_UNROLL
        for (int part = 0; part < 4; part++) {
            const int index = (int)ann_min(first + part, rows * vectors - 1);
            values[part] = (vf)tile[index / vectors][index % vectors];
        }
        const vb bytes = vb_quantize(values, &q);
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
    vf scales[MAX_TILE_VECTORS];
    if (s->job->output == GEMM_TENSOR) {
        char *out[MAX_TILE_ROWS];
        load_scales(scales, s, vectors);
        EACH_SUM(tile[m][v] = (vi)(vf_from_int(tile[m][v]) * scales[v]))
        locate_rows(out, s->c, s->job->c_offsets + row, rows);
        store_bytes(tile, out, f->bytes, rows, vectors);
    } else if (s->job->output == GEMM_REALS) {
        const vf low = f->low, high = f->high;
        load_scales(scales, opaque(s), vectors);
        EACH_SUM(tile[m][v] = (vi)vf_round_small(vf_clamp(vf_from_int(in_register(tile[m][v])) * scales[v], low, high)))
        store_vectors(tile, s, row, rows, vectors);
    } else {
        store_vectors(tile, s, row, rows, vectors);
    }
}
