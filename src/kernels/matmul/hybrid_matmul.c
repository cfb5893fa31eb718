// Float32 rows times 8-bit weights, on the 8-bit GEMM.
//
// Each row is scaled to its largest value and written in digits of base 254, and each digit is a row of the GEMM.
// Three digits carry as many bits as a float. One digit is what LiteRT computes.
#include "matmul/outputs.h"

enum { LARGEST_DIGIT = 127, BASE = 2 * LARGEST_DIGIT };

// `scales` and `bias` have a float for each column, up to a whole vector.
ANN_ARGUMENTS(hybrid_matmul_args, {
    product_stack_args product;
    ptrdiff_t digits;
    const float *scales, *bias;
    ptrdiff_t line_at, rest_at, steps_at, sums_at;  // in the scratch, which starts with the staged band
    activation_args activation;
});

// Copies a row with zeros up to a multiple of four vectors. Gives its largest size, or NaN if a value is not finite.
static float copy_and_measure(float *target, const float *row, ptrdiff_t depth) {
    vf largest = vf_set(1e-30f), poison = {0};
    for (ptrdiff_t at = 0; at < round_up(depth, VECTOR_BYTES); at += LANES) {
        const vf x = at + LANES <= depth ? vf_load(row + at) : at < depth ? vf_load_n(row + at, depth - at) : vf_set(0);
        vf_store(target + at, x);
        largest = vf_max(largest, vf_abs(x)), poison = (vf)((vi)poison | (vi)(x - x));
    }
    return vf_largest(largest) + vf_sum(poison);
}

// Writes the next digit of each value, and leaves what remains of it.
static void take_digit(int8_t *digits, float *rest, ptrdiff_t depth, float factor) {
    const quantizer bytes = make_quantizer(0, -LARGEST_DIGIT, LARGEST_DIGIT);
    for (ptrdiff_t at = 0; at < depth; at += VECTOR_BYTES) {
        vf x[4];
        ANN_UNROLL
        for (int part = 0; part < 4; part++) {
            x[part] = vf_load(rest + at + part * LANES) * factor;
            vf_store(rest + at + part * LANES, x[part] - vf_round_small(x[part]));
        }
        vb_store(digits + at, vb_quantize(x, &bytes));
    }
}

static void stage_digits(const hybrid_matmul_args *args, const ann_task *task, const product_part *part) {
    const ptrdiff_t depth = args->product.b.depth;
    float *rest = (float *)(task->scratch + args->rest_at), *steps = (float *)(task->scratch + args->steps_at);
    char *line = task->scratch + args->line_at, *staged = task->scratch;
    for (ptrdiff_t m = 0; m < part->rows; m++) {
        const float *row = (const float *)(part->a + m * args->product.a.row_stride);
        steps[m] = copy_and_measure(rest, row, depth) / LARGEST_DIGIT;
        for (ptrdiff_t digit = 0; digit < args->digits; digit++, staged += staged_pitch(depth)) {
            take_digit((int8_t *)line, rest, depth, digit == 0 ? 1 / steps[m] : BASE);
            stage_band(staged, line, 0, 1, depth);
        }
    }
}

// The sums of a row's digits, which are `width` apart, as one number.
ANN_INLINE vf join_digits(const int32_t *totals, ptrdiff_t digits, ptrdiff_t width) {
    vf joined = vf_from_int(vi_load(totals + (digits - 1) * width));
    for (ptrdiff_t digit = digits - 2; digit >= 0; digit--)
        joined = vf_fma(joined, vf_set(1.f / BASE), vf_from_int(vi_load(totals + digit * width)));
    return joined;
}

static void finish_panel(const hybrid_matmul_args *args, const ann_task *task, const product_part part, ptrdiff_t first,
                         ptrdiff_t columns) {
    const ptrdiff_t digits = args->digits, width = args->product.b.vectors * LANES, stride = args->product.c.row_stride;
    const float *scales = args->scales + part.first_column + first, *bias = args->bias + part.first_column + first;
    const float *steps = (const float *)(task->scratch + args->steps_at);
    const int32_t *totals = (const int32_t *)(task->scratch + args->sums_at);
    STORE_PANEL(&part, first, columns, stride,
                vf_fma(join_digits(totals + m * digits * width + at, digits, width) * vf_load(scales + at),
                       vf_set(steps[m]), vf_load(bias + at)))
}

static void hybrid_matmul(const void *arguments, const ann_task *task) {
    const hybrid_matmul_args *args = arguments;
    const product_stack_args *product = &args->product;
    const ptrdiff_t width = product->b.vectors * LANES, pitch = product->b.vectors * VECTOR_BYTES;
    band rows;
    gemm_job *job = start_band(&rows, &product->b, product->band_rows * args->digits, staged_pitch(product->b.depth),
                               pitch, GEMM_SUMS);
    job->a = task->scratch, job->c = task->scratch + args->sums_at;
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const product_part part = locate_part(product, task, unit);
        job->rows = part.rows * args->digits;
        if (part.has_new_rows) stage_digits(args, task, &part);
        for (ptrdiff_t first = 0; first < part.columns; first += width) {
            multiply_panel(job, &part, first);
            finish_panel(args, task, part, first, job->columns);
        }
        activate_part(&args->activation, &part, product->c.row_stride);
    }
}

ANN_EXPORT(hybrid_matmul, ANN_KERNEL(hybrid_matmul, hybrid_matmul_args));
