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

// The panel's sums have a row for each row of the part, and then the zero point's.
static void finish_panel(const integer_matmul_args *args, const ann_task *task, const product_part part,
                         ptrdiff_t first, ptrdiff_t columns) {
    const ptrdiff_t width = args->product.b.vectors * LANES, stride = args->product.c.row_stride;
    const ptrdiff_t column = part.first_column + first;
    const int8_t *b_zeros = ann_address(task, args->b_zeros);
    const float *scales = ann_address(task, args->scales), *biases = ann_address(task, args->bias);
    const int32_t *totals = (const int32_t *)(task->scratch + args->sums_at);
    const uint32_t *row_sums = (const uint32_t *)(task->scratch + args->row_sums_at);
    struct {
        vu b_zero, of_zero_row;
        vf scale, bias;
    } terms[MAX_TILE_VECTORS];
    for (ptrdiff_t at = 0; at < columns; at += LANES) {
        const ptrdiff_t count = ann_min(LANES, columns - at);
        const vb zero_bytes = b_zeros ? vb_load_n(b_zeros + column + at, count) ^ args->b_flip : vb_set(0);
        terms[at / LANES].b_zero = (vu)vi_load_bytes((const int8_t *)&zero_bytes);
        terms[at / LANES].of_zero_row = (vu)vi_load(totals + part.rows * width + at);
        terms[at / LANES].scale = scales ? vf_load_n(scales + column + at, count) : vf_set(0);
        terms[at / LANES].bias = biases ? vf_load_n(biases + column + at, count) : vf_set(0);
    }
    STORE_PANEL(&part, first, columns, stride, __extension__({
        const size_t v = (size_t)at / LANES;
        vu exact = (vu)vi_load(totals + m * width + at) - terms[v].of_zero_row;
        if (b_zeros) exact -= terms[v].b_zero * (row_sums[m] - row_sums[part.rows]);
        scales ? (vi)(vf_from_int((vi)exact) * terms[v].scale + terms[v].bias) : (vi)exact;
    }))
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
            finish_panel(args, task, part, first, job->columns);
        }
        activate_part(&args->activation, &part, product->c.row_stride);
    }
}

ANN_EXPORT(integer_matmul, ANN_KERNEL(integer_matmul, integer_matmul_args));
