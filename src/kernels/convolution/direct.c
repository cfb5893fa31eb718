// Any convolution or fully connected layer, as one GEMM per band.
#include "convolution/product.h"

ANN_ARGUMENTS(convolution_args, {
    product_args product;
    image_args output;
    bands_args bands;

    // With `factors`, one for each channel, a pointwise product reads bands of `unscaled` times those from the scratch.
    ann_tensor factors;
    image_args unscaled;
    operation_args operation;
    ptrdiff_t scaled_at;
});

static const char *scale_band(const convolution_args *args, const block *part, const ann_task *task) {
    const ptrdiff_t channels = args->product.source.channels;
    const binary_rows pixels = {
        .out = task->scratch + args->scaled_at,
        .a = image_row(&args->unscaled, task, 0, part->first_row),
        .b = ann_address(task, args->factors),
        .count = channels,
        .rows = part->rows * part->width,
        .out_stride = channels * ELEMENT_BYTES,
        .a_stride = part->width == 1 ? args->unscaled.row_stride : args->unscaled.pixel_stride,
    };
    ANN_NAME(combine_rows)(&args->operation, &pixels);
    return pixels.out;
}

static void begin_band(gemm_job *job, const convolution_args *args, const block *part, const ann_task *task) {
    const bool scales = exists(args->factors);
    const char *pixels =
        scales ? scale_band(args, part, task) : image_row(&args->product.source.image, task, part->image, 0);
    begin_product(job, &args->product, pixels, scales ? 0 : part->first_row, part->rows, task->scratch);
}

static void convolution(const void *arguments, const ann_task *task) {
    const convolution_args *args = arguments;
    gemm_job job;
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const block part = unit_block(&args->bands, unit);
        if (unit == task->begin || args->bands.count * args->bands.images > 1)  // else only the columns are new
            begin_band(&job, args, &part, task);
        finish_product(&job, &args->product, &args->output, &part, task);
    }
}

ANN_EXPORT(direct, ANN_KERNEL(convolution, convolution_args));
