#include "convolution/product.h"

static void fill(char *target, ptrdiff_t bytes, vb pattern) {
    for (ptrdiff_t at = 0; at < bytes; at += VECTOR_BYTES) vb_store(target + at, pattern);
}

void stage_rows(const source_args *source, const char *pixels, ptrdiff_t first, ptrdiff_t rows, char *target) {
    const vb zero_points[] = {vb_set((int8_t)source->zero_point), vb_set((int8_t)source->zero_point)};
    vb padding;
    stage_vector((operand *)&padding, (const element *)zero_points);

    const ptrdiff_t channels = source->channels, width = source->width, pixel_stride = source->image.pixel_stride;
    const ptrdiff_t pixel_bytes = channels * (ptrdiff_t)sizeof(operand), pitch = source->padded_width * pixel_bytes;
    const ptrdiff_t left = source->pad_left * pixel_bytes, right = left + width * pixel_bytes;
    const bool has_dense_rows = width == 1 || pixel_stride == channels * ELEMENT_BYTES;
    const bool rows_join =
        has_dense_rows && right - left == pitch && source->image.row_stride == width * channels * ELEMENT_BYTES;
    for (ptrdiff_t y = first, count; y < first + rows; y += count, target += count * pitch) {
        count = 1;
        if (y < 0 || y >= source->height) {
            fill(target, pitch, padding);
            continue;
        }
        const char *row = pixels + y * source->image.row_stride;
        if (rows_join) {
            count = ann_min(first + rows, source->height) - y;
            stage_run((operand *)target, (const element *)row, count * width * channels);
            continue;
        }
        fill(target, left, padding);
        if (has_dense_rows) {
            stage_run((operand *)(target + left), (const element *)row, width * channels);
        } else {
            for (ptrdiff_t x = 0; x < width; x++) {
                stage_run((operand *)(target + left + x * pixel_bytes), (const element *)(row + x * pixel_stride),
                          channels);
            }
        }
        fill(target + right, pitch - right, padding);
    }
}

ANN_INLINE void find_row_terms(gemm_job *job, const product_args *product, char *scratch) {
#if defined(ANN_Q8)
    if (product->weight_zero_point == 0) return;
    int32_t *terms = (int32_t *)(scratch + product->row_terms_at);
    gemm_row_terms(job, -product->weight_zero_point, terms);
    job->row_terms = terms;
#else
    (void)job, (void)product, (void)scratch;
#endif
}

void begin_product(gemm_job *job, const product_args *product, const char *pixels, ptrdiff_t first, ptrdiff_t rows,
                   char *scratch) {
    const ptrdiff_t top = first * product->stride_y - product->source.pad_top;
    char *staged = scratch + product->staged_at;
    if (product->is_staged)
        stage_rows(&product->source, pixels, top, (rows - 1) * product->stride_y + product->extent_y, staged);
    *job = (gemm_job){
        .rows = rows * product->output_width,
        .a = product->is_staged ? staged : pixels + top * product->source.image.row_stride,
        .a_offsets = product->input_offsets,
        .taps = product->taps,
        .tap_count = product->tap_count,
        .depth = product->depth,
        .panel_vectors = product->panel_vectors,
        .has_extreme_weights = product->has_extreme_weights,
        .magnitude = product->magnitude,
        .c_offsets = product->output_offsets,
        .low = product->epilogue.low,
        .high = product->epilogue.high,
        .zero_point = product->epilogue.zero_point,
    };
    if (!product->columns_per_group) find_row_terms(job, product, scratch);
}

static char *block_start(const image_args *image, const block *part, const ann_task *task) {
    return image_row(image, task, part->image, part->first_row) + part->first_column * ELEMENT_BYTES;
}

static void multiply_groups(gemm_job job, const product_args *product, const block *part, char *scratch) {
    const ptrdiff_t columns = product->columns_per_group, first = part->first_column / columns;
    const ptrdiff_t padded_columns = ann_divide_up(columns, REAL_LANES) * REAL_LANES;
    const ptrdiff_t input_bytes = product->channels_per_group * (ptrdiff_t)sizeof(operand);
    job.columns = columns, job.a += first * input_bytes;
    for (ptrdiff_t group = first; group < first + part->columns / columns; group++) {
        job.panels = gemm_panel(product->panels, group * padded_columns, product->tap_count, product->depth);
        find_row_terms(&job, product, scratch);
        gemm(&job);
        job.a += input_bytes, job.c += columns * ELEMENT_BYTES;
        if (job.residual) job.residual += columns * ELEMENT_BYTES;
    }
}

void finish_product(gemm_job *job, const product_args *product, const image_args *output, const block *part,
                    const ann_task *task) {
    const epilogue_args *epilogue = &product->epilogue;
    job->columns = part->columns;
    job->panels = gemm_panel(product->panels, part->first_column, product->tap_count, product->depth);
    job->c = block_start(output, part, task);
    if (adds_first(epilogue)) {
        job->residual = block_start(&epilogue->residual, part, task);
        job->residual_offsets = product->residual_offsets;
    }
    if (product->columns_per_group)
        multiply_groups(*job, product, part, task->scratch);
    else
        gemm(job);
#if !defined(ANN_Q8) && !defined(ANN_BF16)
    if (product->copy_spans) mend_copies(job, product, part, task->scratch + product->copies_at);
#endif
    finish_block(epilogue, output, part, task);
}

static void apply_slopes(const epilogue_args *epilogue, const image_args *output, const block *part,
                         const ann_task *task) {
    const ptrdiff_t stride = part->width == 1 ? output->row_stride : output->pixel_stride;
    const bool rows_join = output->row_stride == part->width * stride;
    char *row = block_start(output, part, task);
    for (ptrdiff_t left = rows_join ? 1 : part->rows; left > 0; left--, row += output->row_stride) {
        const binary_rows pixels = {row,
                                    row,
                                    epilogue->slopes + part->first_column * ELEMENT_BYTES,
                                    part->columns,
                                    rows_join ? part->rows * part->width : part->width,
                                    stride,
                                    stride};
        ANN_NAME(combine_rows)(&epilogue->prelu, &pixels);
    }
}

void finish_block(const epilogue_args *epilogue, const image_args *output, const block *part, const ann_task *task) {
    if (epilogue->slopes) apply_slopes(epilogue, output, part, task);
    const bool activates = epilogue->activation.function != 0, adds = epilogue->adds_last;
    if (!activates && !adds) return;
    const image_args *residual = adds ? &epilogue->residual : output;

    // Pixels, and then rows, join into one run where both tensors allow.
    ptrdiff_t run = part->columns, width = part->width, rows = part->rows;
    if (width == 1 || (output->pixel_stride == run * ELEMENT_BYTES && residual->pixel_stride == run * ELEMENT_BYTES)) {
        run *= width, width = 1;
        if (output->row_stride == run * ELEMENT_BYTES && residual->row_stride == run * ELEMENT_BYTES)
            run *= rows, rows = 1;
    }
    char *results = block_start(output, part, task);
    const char *addends = block_start(residual, part, task);
    for (ptrdiff_t y = 0; y < rows; y++, results += output->row_stride, addends += residual->row_stride) {
        for (ptrdiff_t x = 0; x < width; x++) {
            element *values = (element *)(results + x * output->pixel_stride);
            if (activates) ANN_NAME(activate)(&epilogue->activation, values, values, run);
            if (adds) {
                ANN_NAME(add_run)
                (&epilogue->add, values, (const element *)(addends + x * residual->pixel_stride), values, run);
            }
        }
    }
}
