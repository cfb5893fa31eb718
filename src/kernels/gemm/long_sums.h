// Float32 products too deep for one chain of additions, each of which may round the same way. They are summed in parts.
#pragma once

#include "gemm/chains.h"

enum { ROWS_AT_ONCE = 96, TOTAL_VECTORS = ROWS_AT_ONCE * MAX_TILE_VECTORS };

// Takes the part of a job's depth that starts at operand `*done` of a row: whole taps, or a piece of one.
static void take_part(gemm_job *part, const gemm_job *job, ptrdiff_t *done) {
    const ptrdiff_t tap = *done / job->depth, within = *done % job->depth;
    const ptrdiff_t row_bytes = ann_min(ann_divide_up(job->columns, LANES), job->panel_vectors) * VECTOR_BYTES;
    const ptrdiff_t piece = ann_divide_up(job->depth, ann_divide_up(job->depth, LONGEST_CHAIN));
    part->a = job->a + within * (ptrdiff_t)sizeof(operand), part->taps = job->taps + tap;
    part->depth = ann_min(ann_divide_up(piece, UNROLLED_DEPTH) * UNROLLED_DEPTH, job->depth - within);
    part->tap_count = ann_min(ann_max(LONGEST_CHAIN / job->depth, 1), job->tap_count - tap);
    part->panels = job->panels + *done * row_bytes, part->omits_bias = job->omits_bias || *done > 0;
    *done += part->tap_count * part->depth;
    part->upcoming = job->panels + *done * row_bytes;
}

// `job` has panels of one width, and results that fit in `totals`. Each part takes the total so far as its residual.
static void add_up_parts(const gemm_job *job, char *totals, const ptrdiff_t *offsets) {
    const ptrdiff_t depth = job->tap_count * job->depth;
    gemm_job part = *job;
    part.c = totals, part.c_offsets = offsets, part.output = GEMM_TENSOR, part.low = -INFINITY, part.high = INFINITY;
    for (ptrdiff_t done = 0; done < depth; part.residual = totals, part.residual_offsets = offsets) {
        take_part(&part, job, &done);
        if (done == depth) {
            part.c = job->c, part.c_offsets = job->c_offsets, part.output = job->output;
            part.low = job->low, part.high = job->high, part.upcoming = job->upcoming;
        }
        multiply_panels(&part);
    }
}

// Several rows take a panel at a time, to keep it in cache. One row takes many, which it can read side by side.
static void multiply_in_parts(const gemm_job *job) {
    const ptrdiff_t width = job->panel_vectors * LANES, rows = ann_min(job->rows, ROWS_AT_ONCE);
    const ptrdiff_t widest = rows > 1 ? width : ROWS_AT_ONCE * width;
    vf totals[TOTAL_VECTORS];
    ptrdiff_t offsets[ROWS_AT_ONCE];
    memset(totals, 0, (size_t)(rows * width) * sizeof(float));  // for the lanes beyond the last column
    for (ptrdiff_t row = 0; row < rows; row++) offsets[row] = row * width * (ptrdiff_t)sizeof(float);
    gemm_job some = *job;
    some.panel_stride = steps_of(job).panel;
    for (ptrdiff_t column = 0, left = job->columns; left > 0; column += some.columns, left -= some.columns) {
        const strip first = whole_strip(job, steps_of(job), column / width);
        some.columns = left < width ? left : ann_min(left - left % width, widest);
        some.panels = first.panel, some.c = first.c, some.residual = first.residual;
        some.upcoming = some.columns < left || !job->upcoming ? first.panel + some.panel_stride : job->upcoming;
        for (ptrdiff_t row = 0; row < job->rows; row += some.rows) {
            some.rows = ann_min(rows, job->rows - row);
            some.a_offsets = job->a_offsets + row, some.c_offsets = job->c_offsets + row;
            if (job->residual) some.residual_offsets = job->residual_offsets + row;
            add_up_parts(&some, (char *)totals, offsets);
        }
    }
}
