// A pointwise convolution or fully connected layer in seven half-sized products instead of eight: one level of
// Strassen's algorithm, in Winograd's form.
//
// A is cut into the upper and lower rows of a band and the two halves of its depth; B into those halves and a pair of
// neighbouring panels. Three products read B's panels as they are, and four read sums of them that are made at load.
#include "convolution/product.h"
#include "matmul/band.h"

enum { SUM_COUNT = 4, PRODUCT_COUNT = 7 };

// Rounding errors cross from each row to its partner. Bands whose partners differ in size by more than this, or that
// are not finite, are multiplied the usual way.
static const float LARGEST_IMBALANCE = 64;

// The source and the output are single columns of pixels, and the depth is an even number of vectors. `b_sums` has
// four blocks for each pair of panels. Units run across the groups of columns, and then down the bands.
ANN_ARGUMENTS(strassen_args, {
    product_args product;
    image_args output;
    bands_args bands;
    const float *b_sums;
    ptrdiff_t a_sums_at, products_at;  // in the scratch
});

// The upper and the lower `height` rows of a band. If it has an odd number of rows, they share the middle one.
typedef struct {
    ptrdiff_t height, lower, depth, width;  // the depth and the width of a block
    const char *a;
    char *a_sums;
    float *products;
} halves;

// Blocks that are walked together lie an odd number of cache lines apart.
ANN_INLINE ptrdiff_t a_sum_bytes(const halves *h) { return scratch_pitch(h->height * staged_pitch(h->depth)); }
ANN_INLINE ptrdiff_t product_floats(const halves *h) {
    return scratch_pitch(h->height * h->width * ELEMENT_BYTES) / ELEMENT_BYTES;
}

// Gives whether the rows are balanced.
static bool sum_rows(const halves *h, ptrdiff_t stride) {
    const ptrdiff_t depth = h->depth, apart = a_sum_bytes(h) / ELEMENT_BYTES;
    bool is_balanced = true;
    for (ptrdiff_t m = 0; m < h->height; m++) {
        const float *upper = (const float *)(h->a + m * stride),
                    *lower = (const float *)(h->a + (h->lower + m) * stride);
        float *target = (float *)(h->a_sums + m * staged_pitch(depth));
        vf upper_sizes = {0}, lower_sizes = {0};
        for (ptrdiff_t k = 0; k < depth; k += LANES) {
            const vf a11 = vf_load(upper + k), a12 = vf_load(upper + depth + k);
            const vf a21 = vf_load(lower + k), a22 = vf_load(lower + depth + k);
            const vf s1 = a21 + a22, s2 = s1 - a11;
            vf_store(target + k, s1), vf_store(target + apart + k, s2);
            vf_store(target + 2 * apart + k, a11 - a21), vf_store(target + 3 * apart + k, a12 - s2);
            upper_sizes += vf_abs(a11) + vf_abs(a12), lower_sizes += vf_abs(a21) + vf_abs(a22);
        }
        const float first = vf_sum(upper_sizes), second = vf_sum(lower_sizes);
        is_balanced &=
            first + second < 1e30f && first <= LARGEST_IMBALANCE * second && second <= LARGEST_IMBALANCE * first;
    }
    return is_balanced;
}

// `direct` reads rows of A, and `summed` rows of its sums.
static void multiply_blocks(const halves *h, gemm_job *direct, gemm_job *summed, ptrdiff_t stride, const float *left,
                            const float *b_sums) {
    const ptrdiff_t b_block = h->depth * h->width, a_block = a_sum_bytes(h), second_half = h->depth * ELEMENT_BYTES;
    const float *b11 = left + h->width, *b21 = b11 + b_block, *b22 = b21 + 2 * b_block + h->width;
    const struct {
        gemm_job *job;
        const char *a;
        const float *b;
    } products[PRODUCT_COUNT + 1] = {
        {direct, h->a, b11},
        {direct, h->a + second_half, b21},
        {summed, h->a_sums + 3 * a_block, b22},
        {direct, h->a + h->lower * stride + second_half, b_sums + 3 * b_block},
        {summed, h->a_sums, b_sums},
        {summed, h->a_sums + a_block, b_sums + b_block},
        {summed, h->a_sums + 2 * a_block, b_sums + 2 * b_block},
        {NULL, NULL, b22 + b_block + h->width},  // the next pair's first
    };
    for (int index = 0; index < PRODUCT_COUNT; index++) {
        gemm_job *job = products[index].job;
        job->rows = h->height, job->a = products[index].a;
        job->panels = (const char *)(products[index].b - h->width);  // where a header would be
        job->upcoming = (const char *)products[index + 1].b;
        job->c = (char *)(h->products + index * product_floats(h));
        gemm(job);
    }
}

// Where a row of the pair's results goes, and what is added to it.
typedef struct {
    float *output;
    const float *residual;
} result_row;

ANN_INLINE result_row locate_row(const strassen_args *args, const ann_task *task, ptrdiff_t row, ptrdiff_t column) {
    const epilogue_args *epilogue = &args->product.epilogue;
    const bool adds = exists(epilogue->residual.data) && !epilogue->adds_last;
    return (result_row){(float *)image_row(&args->output, task, 0, row) + column,
                        adds ? (const float *)image_row(&epilogue->residual, task, 0, row) + column : NULL};
}

ANN_INLINE void store_result(result_row row, ptrdiff_t at, vf x, vf low, vf high) {
    vf_store(row.output + at, vf_clamp(row.residual ? x + vf_load(row.residual + at) : x, low, high));
}

static void combine(const strassen_args *args, const ann_task *task, const halves *h, const float *left,
                    ptrdiff_t first_row, ptrdiff_t column) {
    const ptrdiff_t width = h->width, apart = product_floats(h);
    const float *right = left + (1 + 2 * h->depth) * width;
    const vf low = vf_set(args->product.epilogue.low), high = vf_set(args->product.epilogue.high);
    for (ptrdiff_t m = 0; m < h->height; m++) {
        const result_row upper = locate_row(args, task, first_row + m, column);
        const result_row lower = locate_row(args, task, first_row + h->lower + m, column);
        for (ptrdiff_t n = 0; n < width; n += LANES) {
            vf p[PRODUCT_COUNT];
            ANN_UNROLL
            for (int index = 0; index < PRODUCT_COUNT; index++)
                p[index] = vf_load(h->products + index * apart + m * width + n);
            const vf left_bias = vf_load(left + n), right_bias = vf_load(right + n);
            const vf u2 = p[0] + p[5], u3 = u2 + p[6];
            store_result(upper, n, p[0] + p[1] + left_bias, low, high);
            store_result(upper, width + n, u2 + p[4] + p[2] + right_bias, low, high);
            store_result(lower, n, u3 - p[3] + left_bias, low, high);
            store_result(lower, width + n, u3 + p[4] + right_bias, low, high);
        }
    }
}

static void strassen(const void *arguments, const ann_task *task) {
    const strassen_args *args = arguments;
    const product_args *product = &args->product;
    const bands_args *bands = &args->bands;
    const ptrdiff_t depth = product->depth / 2, width = product->panel_vectors * LANES;
    const ptrdiff_t stride = product->source.image.row_stride,
                    groups = ann_divide_up(bands->columns, bands->group_columns);
    const char *pixels = image_row(&product->source.image, task, 0, 0);
    const panels_args shape = {.depth = depth, .columns = width, .vectors = product->panel_vectors};
    const ptrdiff_t tallest = ann_divide_up(bands->rows, 2), pitch = width * ELEMENT_BYTES;
    band direct, summed;
    start_band(&direct, &shape, tallest, stride, pitch, GEMM_REALS)->omits_bias = true;
    start_band(&summed, &shape, tallest, staged_pitch(depth), pitch, GEMM_REALS)->omits_bias = true;
    bool *is_balanced = (bool *)task->scratch;

    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        block part = unit_block(bands, unit % groups * bands->count + unit / groups);
        const halves h = {ann_divide_up(part.rows, 2),
                          part.rows / 2,
                          depth,
                          width,
                          pixels + part.first_row * stride,
                          task->scratch + args->a_sums_at,
                          (float *)(task->scratch + args->products_at)};
        if (part.first_column == 0 || (unit == task->begin && !task->continues)) *is_balanced = sum_rows(&h, stride);
        for (; *is_balanced && part.columns >= 2 * width; part.first_column += 2 * width, part.columns -= 2 * width) {
            const float *left = (const float *)gemm_panel(product->panels, part.first_column, 1, product->depth);
            multiply_blocks(&h, &direct.job, &summed.job, stride, left,
                            args->b_sums + part.first_column * product->depth);
            combine(args, task, &h, left, part.first_row, part.first_column);
            block pair = part;
            pair.columns = 2 * width;
            finish_block(&product->epilogue, &args->output, &pair, task);
        }
        if (part.columns > 0) {
            gemm_job job;
            begin_product(&job, product, pixels, part.first_row, part.rows, task->scratch);
            finish_product(&job, product, &args->output, &part, task);
        }
    }
}

// A unit is one pair of panels, of which `sizes` receives the summed sizes of the weights at each depth.
ANN_ARGUMENTS(strassen_pack_args, {
    const char *panels;
    ptrdiff_t depth, panel_vectors;
    float *b_sums, *sizes;
});

static void strassen_pack(const void *arguments, const ann_task *task) {
    const strassen_pack_args *args = arguments;
    const ptrdiff_t depth = args->depth / 2, width = args->panel_vectors * LANES, apart = depth * width;
    for (ptrdiff_t pair = task->begin; pair < task->end; pair++) {
        const float *left = (const float *)gemm_panel(args->panels, 2 * pair * width, 1, args->depth) + width;
        const float *right = left + 2 * apart + width;
        float *target = args->b_sums + pair * SUM_COUNT * apart, *sizes = args->sizes + pair * args->depth;
        for (ptrdiff_t k = 0; k < depth; k++) {
            vf first = {0}, second = {0};
            for (ptrdiff_t at = k * width; at < (k + 1) * width; at += LANES) {
                const vf b11 = vf_load(left + at), b21 = vf_load(left + apart + at);
                const vf b12 = vf_load(right + at), b22 = vf_load(right + apart + at);
                const vf t1 = b12 - b11, t2 = b22 - t1;
                vf_store(target + at, t1), vf_store(target + apart + at, t2);
                vf_store(target + 2 * apart + at, b22 - b12), vf_store(target + 3 * apart + at, t2 - b21);
                first += vf_abs(b11) + vf_abs(b12), second += vf_abs(b21) + vf_abs(b22);
            }
            sizes[k] = vf_sum(first), sizes[depth + k] = vf_sum(second);
        }
    }
}

ANN_EXPORT(strassen, ANN_KERNEL(strassen, strassen_args), ANN_KERNEL(strassen_pack, strassen_pack_args));
