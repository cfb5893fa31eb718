// One row times a matrix that is read where it is, since packing it would cost more than the product. Sums are float32.
#include "gemm/chains.h"
#include "matmul/arguments.h"
#include "simd/precision.h"

// The rows of A and of C are contiguous, and so are either the rows or the columns of B. A unit is `group_columns`
// columns of one matrix. The optional bias has an element for each column.
ANN_ARGUMENTS(matvec_args, {
    matrices_args a, b, c;
    ann_tensor bias;
    ptrdiff_t depth, columns, group_columns;
});

enum { CHAINS = 8 };  // of sums at once, to hide the latency of the multiply-add

ANN_INLINE vf read_some(const void *source, ptrdiff_t count) {
    return count == LANES ? vf_read(source) : vf_read_n(source, count);
}

// Adds up the rows of B, each times its element of A, for `vectors` vectors of `count` columns.
ANN_INLINE void add_rows(const matvec_args *args, const float *a, const char *b, const element *bias, element *c,
                         const int vectors, ptrdiff_t count) {
    vf totals[CHAINS];
    ANN_UNROLL
    for (int v = 0; v < vectors; v++) totals[v] = bias ? read_some(bias + v * LANES, count) : vf_set(0);
    for (ptrdiff_t k = 0; k < args->depth;) {
        vf sums[CHAINS] = {0};
        for (const ptrdiff_t end = ann_min(k + LONGEST_CHAIN, args->depth); k < end; k++, b += args->b.row_stride) {
            const vf factor = vf_set(a[k]);
            ANN_UNROLL
            for (int v = 0; v < vectors; v++)
                sums[v] = vf_fma(factor, read_some((const element *)b + v * LANES, count), sums[v]);
        }
        ANN_UNROLL
        for (int v = 0; v < vectors; v++) totals[v] += sums[v];
    }
    ANN_UNROLL
    for (int v = 0; v < vectors; v++) vf_write_n(c + v * LANES, totals[v], count);
}

// The dot products of A with `count` columns of B.
ANN_INLINE void dot_columns(const matvec_args *args, const float *a, const char *b, const element *bias, element *c,
                            const int count) {
    const ptrdiff_t depth = args->depth, stride = args->b.column_stride;
    vf totals[CHAINS] = {0};
    ptrdiff_t k = 0;
    while (k + LANES <= depth) {
        vf sums[CHAINS] = {0};
        for (const ptrdiff_t end = ann_min(k + LONGEST_CHAIN * LANES, depth); k + LANES <= end; k += LANES) {
            ANN_UNROLL
            for (int n = 0; n < count; n++)
                sums[n] = vf_fma(vf_load(a + k), vf_read((const element *)(b + n * stride) + k), sums[n]);
        }
        ANN_UNROLL
        for (int n = 0; n < count; n++) totals[n] += sums[n];
    }
    float results[CHAINS + LANES] = {0};
    ANN_UNROLL
    for (int n = 0; n < count; n++) {
        const element *tail = (const element *)(b + n * stride) + k;
        results[n] = vf_sum(k < depth ? vf_fma(vf_load(a + k), vf_read_n(tail, depth - k), totals[n]) : totals[n]);
    }
    for (int n = 0; n < count; n += LANES) {
        const ptrdiff_t lanes = ann_min(count - n, LANES);
        vf_write_n(c + n, vf_load(results + n) + (bias ? vf_read_n(bias + n, lanes) : vf_set(0)), lanes);
    }
}

static void matvec(const void *arguments, const ann_task *task) {
    const matvec_args *args = arguments;
    const ptrdiff_t groups = ann_divide_up(args->columns, args->group_columns);
    const element *biases = ann_address(task, args->bias);
    float *a = (float *)task->scratch;  // with zeros up to a whole vector
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const ptrdiff_t index = unit / groups;
        const element *row = (const element *)matrix_row(&args->a, task, index, 0);
        for (ptrdiff_t k = 0; k < args->depth; k += LANES)
            vf_store(a + k, read_some(row + k, ann_min(args->depth - k, LANES)));

        const char *b = matrix_row(&args->b, task, index, 0);
        element *c = (element *)matrix_row(&args->c, task, index, 0);
        ptrdiff_t n = unit % groups * args->group_columns;
        const ptrdiff_t end = ann_min(n + args->group_columns, args->columns);
#define WHILE_FITS(columns, function, ...)       \
    for (; n + (columns) <= end; n += (columns)) \
    function(args, a, b + n * args->b.column_stride, biases ? biases + n : NULL, c + n, __VA_ARGS__)
        if (args->b.column_stride == ELEMENT_BYTES) {
            WHILE_FITS(CHAINS * LANES, add_rows, CHAINS, LANES);
            WHILE_FITS(4 * LANES, add_rows, 4, LANES);
            WHILE_FITS(LANES, add_rows, 1, LANES);
            if (n < end) add_rows(args, a, b + n * ELEMENT_BYTES, biases ? biases + n : NULL, c + n, 1, end - n);
        } else {
            WHILE_FITS(CHAINS, dot_columns, CHAINS);
            WHILE_FITS(1, dot_columns, 1);
        }
#undef WHILE_FITS
    }
}

ANN_EXPORT(matvec, ANN_KERNEL(matvec, matvec_args));
