// Multiplies a stack of matrices by a packed one.
#include "matmul/band.h"

// With `gives_reals` the rows of C are whole vectors of reals. The scratch holds a staged band, then its row terms.
ANN_ARGUMENTS(matmul_args, {
    product_stack_args product;
    float low, high;
    int32_t zero_point;
    bool gives_reals;
});

static void matmul(const void *arguments, const ann_task *task) {
    const matmul_args *args = arguments;
    const product_stack_args *product = &args->product;
    const ptrdiff_t depth = product->b.depth;
    const bool is_staged = !reads_in_place(depth) || product->b.zero_point != 0;  // row terms read whole vectors
    band rows;
    gemm_job *job =
        start_band(&rows, &product->b, product->band_rows, is_staged ? staged_pitch(depth) : product->a.row_stride,
                   product->c.row_stride, args->gives_reals ? GEMM_REALS : GEMM_TENSOR);
    job->low = args->low, job->high = args->high, job->zero_point = args->zero_point;
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const product_part part = locate_part(product, task, unit);
        job->rows = part.rows, job->columns = part.columns;
        job->a = is_staged ? task->scratch : part.a, job->panels = part.panels, job->c = part.c;
        if (is_staged && part.has_new_rows) stage_band(task->scratch, part.a, product->a.row_stride, part.rows, depth);
#if defined(ANN_Q8)
        if (product->b.zero_point != 0) {
            int32_t *terms = (int32_t *)(task->scratch + product->band_rows * staged_pitch(depth));
            if (part.has_new_rows) gemm_row_terms(job, -product->b.zero_point, terms);
            job->row_terms = terms;
        }
#endif
        gemm(job);
    }
}

ANN_EXPORT(matmul, ANN_KERNEL(matmul, matmul_args));
