// How a tile of floats starts, and how it is stored.
#pragma once

typedef struct {
    vr low, high;
    bool has_low, has_high;
    ptrdiff_t vector_stride;
} finisher;

// A Cortex-A72 takes two cycles to store a vector, in which its arithmetic is free.
#if defined(ANN_NEON)
enum { CLAMPS_AS_IT_STORES = sizeof(element) == sizeof(real) };
#else
enum { CLAMPS_AS_IT_STORES = false };
#endif

ANN_INLINE void begin_job(finisher *f, const gemm_job *job) {
    *f = (finisher){vr_set(job->low), vr_set(job->high), job->low > -INFINITY, job->high < INFINITY,
                    job->output == GEMM_TENSOR ? VECTOR_BYTES : job->vector_stride};
}

#define begin_panel(f, s, vectors)
#define begin_short_panel(f, s, vectors)

ANN_INLINE void start_tile(sums tile[][MAX_TILE_VECTORS], const strip *s, const finisher *f, ptrdiff_t row,
                           const int rows, const int vectors) {
    (void)f, (void)row;
    ANN_UNROLL
    for (int v = 0; v < vectors; v++) {
        const vr bias = s->job->omits_bias ? vr_set(0) : vr_read((const element *)s->panel + v * REAL_LANES);
        ANN_UNROLL
        for (int m = 0; m < rows; m++) tile[m][v] = bias;
    }
}

static void finish_ragged(sums tile[][MAX_TILE_VECTORS], const strip *s, const finisher *f, ptrdiff_t row, int rows) {
    for (int m = 0; m < rows; m++) {
        element *out = (element *)(s->c + s->job->c_offsets[row + m]);
        const element *residual =
            s->residual ? (const element *)(s->residual + s->job->residual_offsets[row + m]) : NULL;
        ptrdiff_t at = 0;
        for (; at + REAL_LANES <= s->columns; at += REAL_LANES) {
            const vr x = tile[m][at / REAL_LANES];
            vr_write(out + at, vr_clamp(residual ? x + vr_read(residual + at) : x, f->low, f->high));
        }
        const vr x = tile[m][at / REAL_LANES];
        const ptrdiff_t left = s->columns - at;
        vr_write_n(out + at, vr_clamp(residual ? x + vr_read_n(residual + at, left) : x, f->low, f->high), left);
    }
}

// Where elements are reals, a tensor's vectors too are just a stride apart, and one piece of code stores every output.
ANN_INLINE void store_tile(sums tile[][MAX_TILE_VECTORS], const strip *s, const finisher *f, ptrdiff_t row,
                           const int rows, const int vectors, const bool raises_to_low) {
    const vr low = f->low;
    ptrdiff_t offsets[MAX_TILE_VECTORS] = {0};
    ANN_UNROLL
    for (int v = 1; v < vectors; v++) offsets[v] = opaque(v * f->vector_stride);
    char *out[MAX_TILE_ROWS];
    locate_rows(out, s->c, s->job->c_offsets + row, rows);
    ANN_UNROLL
    for (int m = 0; m < rows; m++) out[m] = opaque(out[m]);
    EACH_SUM(vr_store(out[m] + offsets[v], raises_to_low ? vr_max(low, tile[m][v]) : tile[m][v]))
}

ANN_INLINE void finish_tile(sums tile[][MAX_TILE_VECTORS], const strip *s, const finisher *f, ptrdiff_t row,
                            const int rows, const int vectors) {
    const gemm_job *job = s->job;
    const finisher bounds = *f;
    char *out[MAX_TILE_ROWS];
    if (s->residual) {
        locate_rows(out, s->residual, job->residual_offsets + row, rows);
        EACH_SUM(tile[m][v] += vr_read((const element *)out[m] + v * REAL_LANES))
    }
    if (bounds.has_high) EACH_SUM(tile[m][v] = vr_min(bounds.high, tile[m][v]))
    if (bounds.has_low && CLAMPS_AS_IT_STORES) {
        store_tile(tile, s, f, row, rows, vectors, true);
        return;
    }
    if (bounds.has_low) EACH_SUM(tile[m][v] = vr_max(bounds.low, tile[m][v]))
    if (sizeof(element) == sizeof(real) || job->output != GEMM_TENSOR) {
        store_tile(tile, s, f, row, rows, vectors, false);
        return;
    }
    locate_rows(out, s->c, job->c_offsets + row, rows);
    EACH_SUM(vr_write((element *)out[m] + v * REAL_LANES, tile[m][v]))
}
