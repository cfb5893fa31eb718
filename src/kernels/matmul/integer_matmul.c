// (A - a_zero) x (B - b_zero), for zero points that are known only at run time: as exact int32, or scaled to float32.
//
// That is A x B, less a_zero times the sum of each column of B, less b_zero times the sum of each row of A - a_zero.
// B is packed without scales, so its panels hold the sums of its columns.
#include "elementwise/runs.h"
#include "matmul/band.h"

// The flips are XORed into bytes to make them signed. `b_zeros`, `scales` and `bias` have a value for each column, and
// are optional; without `scales` the result is int32. Sums are made and finished `span` columns at a time.
// The last `repeat_count` rows of B take once more the elements of A that `repeats` lists.
ANN_ARGUMENTS(integer_matmul_args, {
    product_stack_args product;
    ann_tensor a_zero, b_zeros, scales, bias;
    int8_t a_flip, b_flip;
    const int32_t *repeats;
    ptrdiff_t repeat_count, span;
    ptrdiff_t line_at, row_sums_at, sums_at;  // in the scratch, which starts with the staged band
    activation_args activation;
});

#define activate_floats ANN_JOIN(activate, f32, ANN_BASELINE)
void activate_floats(const activation_args *args, const float *in, float *out, ptrdiff_t count);

static void stage_signed(const integer_matmul_args *args, const ann_task *task, const product_part *part) {
    const ptrdiff_t staged = args->product.b.depth, depth = staged - args->repeat_count, pitch = staged_pitch(staged);
    const int8_t flip = args->a_flip;
    char *line = task->scratch + args->line_at;
    for (ptrdiff_t m = 0; m < part->rows; m++) {
        const char *row = part->a + m * args->product.a.row_stride;
        ptrdiff_t at = 0;
        for (; at + VECTOR_BYTES <= depth; at += VECTOR_BYTES) vb_store(line + at, vb_load(row + at) ^ flip);
        if (at < depth) vb_store(line + at, vb_load_n(row + at, depth - at) ^ flip);
        for (ptrdiff_t k = 0; k < args->repeat_count; k++) line[depth + k] = line[args->repeats[k]];
        stage_band(task->scratch + m * pitch, line, 0, 1, staged);
    }
}

// What turns the sums of a vector of columns into results.
typedef struct {
    vu offset, b_zero;
    vf scale, bias;
} column_terms;

enum { TERMS_AT_ONCE = 256 / LANES };

// For the vector `at` columns into a job that starts at `first_column`.
ANN_INLINE column_terms load_terms(const integer_matmul_args *args, const ann_task *task, const gemm_job *job,
                                   ptrdiff_t first_column, ptrdiff_t at) {
    const int8_t *b_zeros = ann_address(task, args->b_zeros);
    const float *scales = ann_address(task, args->scales), *biases = ann_address(task, args->bias);
    const ptrdiff_t count = ann_min(LANES, job->columns - at), column = first_column + at;
    const ptrdiff_t lane = (uint32_t)at % (uint32_t)(job->panel_vectors * LANES);
    const ptrdiff_t width = ann_min(job->panel_vectors * LANES, round_up(job->columns - (at - lane), LANES));
    const int32_t *header = (const int32_t *)gemm_panel(job->panels, at - lane, 1, job->depth);
    const int32_t a_zero = *(const int8_t *)ann_address(task, args->a_zero) ^ args->a_flip;
    const vb zero_bytes = b_zeros ? vb_load_n(b_zeros + column, count) ^ args->b_flip : vb_set(0);
    const vu b_zero = (vu)vi_load_bytes((const int8_t *)&zero_bytes);
    const uint32_t zero_row_sum = (uint32_t)(a_zero + OPERAND_OFFSET) * (uint32_t)args->product.b.depth;
    return (column_terms){(vu)vi_load(header + width + lane) * (uint32_t)a_zero - b_zero * zero_row_sum, b_zero,
                          scales ? vf_load_n(scales + column, count) : vf_set(0),
                          biases ? vf_load_n(biases + column, count) : vf_set(0)};
}

ANN_INLINE void finish_row(int32_t *target, const int32_t *totals, const column_terms *terms, ptrdiff_t columns,
                           const uint32_t *row_sum, bool is_scaled) {
    const vu of_row = row_sum ? (vu)vi_set((int32_t)*row_sum) : (vu){0};
    for (ptrdiff_t at = 0; at < columns; at += LANES, terms++) {
        vu exact = (vu)vi_load(totals + at) - terms->offset;
        if (row_sum) exact -= terms->b_zero * of_row;
        const vi result = is_scaled ? (vi)(vf_from_int((vi)exact) * terms->scale + terms->bias) : (vi)exact;
        if (ANN_UNLIKELY(columns - at < LANES))
            vi_store_n(target + at, result, columns - at);
        else
            vi_store(target + at, result);
    }
}

// Stores the results of a job that started `first` columns into a part.
static void finish_span(const integer_matmul_args *args, const ann_task *task, const gemm_job *job,
                        const product_part *part, ptrdiff_t first) {
    const uint32_t *row_sums = ann_address(task, args->b_zeros) ? (void *)(task->scratch + args->row_sums_at) : NULL;
    const bool is_scaled = ann_address(task, args->scales);
    column_terms terms[TERMS_AT_ONCE];
    for (ptrdiff_t done = 0; done < job->columns; done += TERMS_AT_ONCE * LANES) {
        const ptrdiff_t columns = ann_min(TERMS_AT_ONCE * LANES, job->columns - done);
        for (ptrdiff_t at = 0; at < columns; at += LANES)
            terms[at / LANES] = load_terms(args, task, job, part->first_column + first, done + at);
        for (ptrdiff_t m = 0; m < part->rows; m++) {
            int32_t *target = (int32_t *)(part->c + m * args->product.c.row_stride) + first + done;
            const int32_t *totals = (const int32_t *)(job->c + job->c_offsets[m]) + done;
            finish_row(target, totals, terms, columns, row_sums ? row_sums + m : NULL, is_scaled);
            if (args->activation.function != FUNCTION_NONE)
                activate_floats(&args->activation, (float *)target, (float *)target, columns);
        }
    }
}

static void integer_matmul(const void *arguments, const ann_task *task) {
    const integer_matmul_args *args = arguments;
    const product_stack_args *product = &args->product;
    // Sums go straight to the output if they can, where the products hide its cache misses. They are whole vectors.
    const bool is_direct = product->b.columns % LANES == 0;
    const ptrdiff_t sums_pitch = is_direct ? product->c.row_stride : args->span * (ptrdiff_t)sizeof(int32_t);
    band rows;
    gemm_job *job =
        start_band(&rows, &product->b, product->band_rows, staged_pitch(product->b.depth), sums_pitch, GEMM_SUMS);
    job->a = task->scratch, job->c = task->scratch + args->sums_at;
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const product_part part = locate_part(product, task, unit);
        job->rows = part.rows;
        if (part.has_new_rows) {
            stage_signed(args, task, &part);
            if (ann_address(task, args->b_zeros))
                gemm_row_terms(job, 1, (int32_t *)(task->scratch + args->row_sums_at));
        }
        for (ptrdiff_t first = 0; first < part.columns; first += args->span) {
            job->columns = ann_min(args->span, part.columns - first);
            job->panels = gemm_panel(part.panels, first, 1, job->depth);
            if (is_direct) job->c = part.c + first * (ptrdiff_t)sizeof(int32_t);
            gemm(job);
            finish_span(args, task, job, &part, first);
        }
    }
}

ANN_EXPORT(integer_matmul, ANN_KERNEL(integer_matmul, integer_matmul_args));
