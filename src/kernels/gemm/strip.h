// The life of a tile: how it starts, takes its products and is stored.
#pragma once

#include <math.h>

#include "gemm/gemm.h"

// One panel's part of a job.
typedef struct {
    const gemm_job *job;
    const char *panel, *residual;
    char *c;
    ptrdiff_t columns;
    bool is_ragged;  // the last vector must be stored in part
} strip;

#define EACH_SUM(statement)                 \
    ANN_UNROLL                              \
    for (int m = 0; m < rows; m++) {        \
        ANN_UNROLL                          \
        for (int v = 0; v < vectors; v++) { \
            statement;                      \
        }                                   \
    }

// The addresses of a tile's rows, from a table of offsets.
ANN_INLINE void locate_rows(char *addresses[], const char *base, const ptrdiff_t *offsets, const int rows) {
    base = opaque(base), offsets = opaque(offsets);
    ANN_UNROLL
    for (int m = 0; m < rows; m++) addresses[m] = (char *)base + offsets[m];
}

ANN_INLINE void store_vectors(sums tile[][MAX_TILE_VECTORS], const strip *s, ptrdiff_t row, const int rows,
                              const int vectors) {
    const ptrdiff_t stride = s->job->vector_stride;
    char *out[MAX_TILE_ROWS];
    locate_rows(out, s->c, s->job->c_offsets + row, rows);
    EACH_SUM(vb_store(out[m] + v * stride, (vb)tile[m][v]))
}

#if defined(ANN_WIDE_GEMM)
#include "gemm/finish_wide.h"
#elif defined(ANN_Q8)
#include "gemm/finish_q8.h"
#else
#include "gemm/finish_float.h"
#endif

ANN_INLINE void open_tile(sums tile[][MAX_TILE_VECTORS], const strip *s, const finisher *f, ptrdiff_t row,
                          const int rows, const int vectors) {
    start_tile(tile, s, f, row, rows, vectors);
#if defined(REGROUPS_TILE)
    if (rows % 2) memcpy(tile[rows], tile[rows - 1], (size_t)vectors * sizeof(sums));
    regroup(tile, rows, vectors);
#endif
}

#if defined(multiply_extreme)
#define add_products(job, ...) \
    (ANN_UNLIKELY((job)->has_extreme_weights) ? multiply_extreme(__VA_ARGS__) : multiply(__VA_ARGS__))
#else
#define add_products(job, ...) multiply(__VA_ARGS__)
#endif

ANN_INLINE void close_tile(sums tile[][MAX_TILE_VECTORS], const strip *s, const finisher *f, ptrdiff_t row,
                           const int rows, const int vectors) {
#if defined(REGROUPS_TILE)
    regroup(tile, rows, vectors);
#endif
#if defined(FINISHES_EARLY)
    if (finish_early(tile, s, f, row, rows, vectors)) return;
#endif
    if (ANN_UNLIKELY(s->is_ragged)) {
        sums spilled[MAX_TILE_ROWS][MAX_TILE_VECTORS];
        EACH_SUM(spilled[m][v] = tile[m][v])
        finish_ragged(spilled, s, f, row, rows);
    } else {
        finish_tile(tile, s, f, row, rows, vectors);
    }
}

// The bytes from one whole panel's part of a job to the next's.
typedef struct {
    ptrdiff_t panel, residual, c;
} strip_steps;

ANN_INLINE strip_steps steps_of(const gemm_job *job) {
    const ptrdiff_t width = job->panel_vectors * REAL_LANES;
    return (strip_steps){
        job->panel_stride ? job->panel_stride : width * gemm_column_bytes(job->tap_count, job->depth),
        width * ELEMENT_BYTES,
        job->output == GEMM_TENSOR ? width * ELEMENT_BYTES : job->panel_vectors * job->vector_stride,
    };
}

// The part of a job that its panel of this number makes, if that is a whole one.
ANN_INLINE strip whole_strip(const gemm_job *job, strip_steps steps, ptrdiff_t number) {
    return (strip){job,
                   job->panels + number * steps.panel,
                   job->residual ? job->residual + number * steps.residual : NULL,
                   job->c + number * steps.c,
                   job->panel_vectors * REAL_LANES,
                   false};
}

ANN_INLINE void move_on(strip *s, strip_steps steps) {
    s->panel += steps.panel, s->c += steps.c;
    if (s->residual) s->residual += steps.residual;
}

// Does as many of the first panels of a job with one row as it can do faster than tiles, and gives their number.
#define gemm_one_row ANN_NAME(gemm_one_row)
ptrdiff_t gemm_one_row(const gemm_job *job);
