// Any convolution or fully connected layer, as one GEMM per band.
#include "convolution/product.h"

ANN_ARGUMENTS(convolution_args, {
    product_args product;
    image_args output;
    bands_args bands;
});

static void convolution(const void *arguments, const ann_task *task) {
    const convolution_args *args = arguments;
    gemm_job job;
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const block part = unit_block(&args->bands, unit);
        if (unit == task->begin || args->bands.count * args->bands.images > 1) {  // else only the columns are new
            const char *pixels = image_row(&args->product.source.image, task, part.image, 0);
            begin_product(&job, &args->product, pixels, part.first_row, part.rows, task->scratch);
        }
        finish_product(&job, &args->product, &args->output, &part, task);
    }
}

ANN_EXPORT(direct, ANN_KERNEL(convolution, convolution_args));
