// What the convolution kernels share. They work on a band of output rows at a time: stage the input rows that it needs,
// multiply, and run the epilogue while the result is still in cache. All strides and offsets are in bytes.
#pragma once

#include "convolution/arguments.h"
#include "gemm/gemm.h"

ANN_INLINE char *image_row(const image_args *image, const ann_task *task, ptrdiff_t index, ptrdiff_t row) {
    return (char *)ann_address(task, image->data) + index * image->image_stride + row * image->row_stride;
}

ANN_INLINE bool exists(ann_tensor tensor) { return tensor.base != 0 || tensor.offset != 0; }

// Whether there is a residual to add before the clamp.
ANN_INLINE bool adds_first(const epilogue_args *epilogue) {
    return exists(epilogue->residual.data) && !epilogue->adds_last;
}

// Copies `rows` padded rows as operands, from row `first` of the image at `pixels`, which may lie outside it. Writes up
// to a vector past the end.
#define stage_rows ANN_NAME(stage_rows)
void stage_rows(const source_args *source, const char *pixels, ptrdiff_t first, ptrdiff_t rows, char *target);

// A job for `rows` output rows from `first` of the image at `pixels`, complete but for its columns and its output.
#define begin_product ANN_NAME(begin_product)
void begin_product(gemm_job *job, const product_args *product, const char *pixels, ptrdiff_t first, ptrdiff_t rows,
                   char *scratch);

// A box of one image of the output.
typedef struct {
    ptrdiff_t image, first_row, rows, width, first_column, columns;
} block;

// Completes a job so that it writes a block, runs it, and runs the epilogue.
#define finish_product ANN_NAME(finish_product)
void finish_product(gemm_job *job, const product_args *product, const image_args *output, const block *part,
                    const ann_task *task);

// Makes a finished job's NaN outputs again, without the inputs that met only the zeros around a copy of the filters.
#define mend_copies ANN_NAME(mend_copies)
void mend_copies(const gemm_job *job, const product_args *product, const block *part, char *scratch);

// The part of an epilogue that follows the clamp, in place.
#define finish_block ANN_NAME(finish_block)
void finish_block(const epilogue_args *epilogue, const image_args *output, const block *part, const ann_task *task);

// Units run down the bands of each image, and then across the groups of columns.
ANN_INLINE block unit_block(const bands_args *bands, ptrdiff_t unit) {
    const uint32_t band = (uint32_t)unit % (uint32_t)bands->count, rest = (uint32_t)unit / (uint32_t)bands->count;
    const ptrdiff_t first_row = band * bands->rows,
                    first_column = rest / (uint32_t)bands->images * bands->group_columns;
    return (block){rest % (uint32_t)bands->images,
                   first_row,
                   ann_min(bands->rows, bands->height - first_row),
                   bands->width,
                   first_column,
                   ann_min(bands->group_columns, bands->columns - first_column)};
}
