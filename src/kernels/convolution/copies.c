// Shifted copies of filters make several pixels at once, and multiply the other pixels' inputs by zeros. That changes
// nothing unless an input is NaN or infinite, and then it makes a NaN, which is cheap to look for.
#include "convolution/product.h"

static bool holds_nan(const element *values, ptrdiff_t count) {
    vi found = {0};
    ptrdiff_t at = 0;
    for (; at + LANES <= count; at += LANES) {
        const vf x = vf_read(values + at);
        found |= x != x;
    }
    if (at < count) {
        const vf x = vf_read_n(values + at, count - at);
        found |= x != x;
    }
    return vi_sum(found) != 0;
}

// Multiplies one row again: once for each copy, with only that copy's inputs.
static void mend_row(const gemm_job *job, const product_args *product, ptrdiff_t first_column, ptrdiff_t row,
                     char *scratch) {
    const ptrdiff_t width = product->copy_columns, end_column = first_column + job->columns;
    const ptrdiff_t length = job->tap_count * job->depth, window_bytes = length * (ptrdiff_t)sizeof(operand);
    ptrdiff_t windows[MAX_TILE_ROWS], results[MAX_TILE_ROWS], residuals[MAX_TILE_ROWS];
    const int most_rows = (const int[]){TILE_ROWS}[0];
    for (int m = 0; m < most_rows; m++) {
        windows[m] = m * window_bytes, results[m] = m * job->columns * ELEMENT_BYTES;
        residuals[m] = job->residual ? job->residual_offsets[row] : 0;
    }
    gemm_job again = *job;
    again.a = scratch, again.a_offsets = again.taps = windows, again.tap_count = 1, again.depth = length;
    again.c = scratch + most_rows * window_bytes, again.c_offsets = results, again.residual_offsets = residuals;
    for (ptrdiff_t copy = first_column / width; copy * width < end_column; copy += again.rows) {
        again.rows = ann_min(most_rows, ann_divide_up(end_column, width) - copy);
        memset(scratch, 0, (size_t)(again.rows * window_bytes));
        for (ptrdiff_t m = 0; m < again.rows; m++) {
            const ptrdiff_t *span = product->copy_spans + 2 * (copy + m);
            for (ptrdiff_t tap = 0; tap < job->tap_count; tap++) {
                memcpy((operand *)(scratch + windows[m]) + tap * job->depth + span[0],
                       (const operand *)(job->a + job->a_offsets[row] + job->taps[tap]) + span[0],
                       (size_t)(span[1] - span[0]) * sizeof(operand));
            }
        }
        gemm(&again);
        for (ptrdiff_t m = 0; m < again.rows; m++) {
            const ptrdiff_t begin = ann_max((copy + m) * width - first_column, 0) * ELEMENT_BYTES;
            const ptrdiff_t end = ann_min((copy + m + 1) * width - first_column, job->columns) * ELEMENT_BYTES;
            memcpy(job->c + job->c_offsets[row] + begin, again.c + results[m] + begin, (size_t)(end - begin));
        }
    }
}

void mend_copies(const gemm_job *job, const product_args *product, const block *part, char *scratch) {
    const ptrdiff_t *offsets = job->c_offsets;
    const ptrdiff_t length = part->width > 1 ? part->width : job->rows;  // of a row of pixels, or a column
    const bool is_one_run = length > 1 && offsets[1] == job->columns * ELEMENT_BYTES;
    for (ptrdiff_t first = 0; first < job->rows; first += length) {
        if (is_one_run && !holds_nan((const element *)(job->c + offsets[first]), length * job->columns)) continue;
        for (ptrdiff_t row = first; row < first + length; row++) {
            if (holds_nan((const element *)(job->c + offsets[row]), job->columns))
                mend_row(job, product, part->first_column, row, scratch);
        }
    }
}
