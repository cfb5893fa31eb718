// (A - a_zero) x (B - b_zero), for zero points that are known only at run time: as exact int32, or scaled to float32.
//
// Each band gets one more row, which holds A's zero point throughout. Taking that row's sums from the others' corrects
// for the zero point, for the offset that staging adds and for the panels' bias, whatever they are.
#include "matmul/outputs.h"

// The flips are XORed into bytes to make them signed. `b_zeros`, `scales` and `bias` have a value for each column, and
// are optional; without `scales` the result is int32.
ANN_ARGUMENTS(integer_matmul_args, {
    product_stack_args product;
    ann_tensor a_zero, b_zeros, scales, bias;
    int8_t a_flip, b_flip;
    ptrdiff_t line_at, row_sums_at, sums_at;  // in the scratch, which starts with the staged band
    activation_args activation;
});

static void stage_with_zero_row(const integer_matmul_args *args, const ann_task *task, const product_part *part) {
    const ptrdiff_t depth = args->product.b.depth, pitch = staged_pitch(depth);
    const int8_t flip = args->a_flip;
    char *line = task->scratch + args->line_at;
    for (ptrdiff_t m = 0; m < part->rows; m++) {
        const char *row = part->a + m * args->product.a.row_stride;
        ptrdiff_t at = 0;
        for (; at + VECTOR_BYTES <= depth; at += VECTOR_BYTES) vb_store(line + at, vb_load(row + at) ^ flip);
        if (at < depth) vb_store(line + at, vb_load_n(row + at, depth - at) ^ flip);
        stage_band(task->scratch + m * pitch, line, 0, 1, depth);
    }
    memset(line, *(const int8_t *)ann_address(task, args->a_zero) ^ flip, (size_t)depth);
    stage_band(task->scratch + part->rows * pitch, line, 0, 1, depth);
}

// Finishes `count` columns from `column` of B, a vector at most, down all the rows.
ANN_INLINE void finish_columns(const integer_matmul_args *args, const ann_task *task, const char *source,
                               ptrdiff_t pitch, char *target, ptrdiff_t rows, ptrdiff_t column, ptrdiff_t count) {
    const int8_t *b_zeros = ann_address(task, args->b_zeros);
    const float *scales = ann_address(task, args->scales), *biases = ann_address(task, args->bias);
    const uint32_t *row_sums = (const uint32_t *)(task->scratch + args->row_sums_at);
    const vb zero_bytes = b_zeros ? vb_load_n(b_zeros + column, count) ^ args->b_flip : vb_set(0);
    const vu b_zero = (vu)vi_load_bytes((const int8_t *)&zero_bytes), of_zero_row = (vu)vi_load(source + rows * pitch);
    const vf scale = scales ? vf_load_n(scales + column, count) : vf_set(0);
    const vf bias = biases ? vf_load_n(biases + column, count) : vf_set(0);
    const ptrdiff_t stride = args->product.c.row_stride;
    for (ptrdiff_t m = 0; m < rows; m++, source += pitch, target += stride) {
        vu exact = (vu)vi_load(source) - of_zero_row;
        if (b_zeros) exact -= b_zero * (row_sums[m] - row_sums[rows]);
        store_words(target, scales ? (vi)(vf_from_int((vi)exact) * scale + bias) : (vi)exact, count);
    }
}

static void integer_matmul(const void *arguments, const ann_task *task) {
    const integer_matmul_args *args = arguments;
    const product_stack_args *product = &args->product;
    const ptrdiff_t width = product->b.vectors * LANES, pitch = product->b.vectors * VECTOR_BYTES;
    band rows;
    gemm_job *job =
        start_band(&rows, &product->b, product->band_rows + 1, staged_pitch(product->b.depth), pitch, GEMM_SUMS);
    job->a = task->scratch, job->c = task->scratch + args->sums_at;
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const product_part part = locate_part(product, task, unit);
        job->rows = part.rows + 1;
        if (part.has_new_rows) {
            stage_with_zero_row(args, task, &part);
            if (ann_address(task, args->b_zeros))
                gemm_row_terms(job, 1, (int32_t *)(task->scratch + args->row_sums_at));
        }
        for (ptrdiff_t first = 0; first < part.columns; first += width) {
            multiply_panel(job, &part, first);
            for (ptrdiff_t at = 0; at < job->columns; at += LANES) {
                finish_columns(args, task, job->c + at * 4, pitch, part.c + (first + at) * 4, part.rows,
                               part.first_column + first + at, ann_min(LANES, job->columns - at));
            }
        }
        activate_part(&args->activation, &part, product->c.row_stride);
    }
}

ANN_EXPORT(integer_matmul, ANN_KERNEL(integer_matmul, integer_matmul_args));
