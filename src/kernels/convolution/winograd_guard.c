// The guard's rare paths: it looks closer at a doubtful tile, and makes rejected outputs from their own windows alone.
#include "convolution/winograd_guard.h"

static bool is_all_zeros(const winograd_args *args, const char *transformed) {
    const ptrdiff_t positions = (args->size + 2) * (args->size + 2), bytes = args->depth * (ptrdiff_t)sizeof(operand);
    vb bits = {0};
    for (ptrdiff_t at = 0; at < bytes; at += VECTOR_BYTES) {
        for (ptrdiff_t position = 0; position < positions; position += 4)
            EACH(next, 4) bits |= vb_load(transformed + (position + next) * args->inputs_stride + at);
        if (vi_sum((vi)magnitude_of((vr)bits) != 0)) return false;
    }
    return true;
}

ANN_INLINE vf window_sum(const vf *corner, int span) {
    vf rows[3];
    EACH(y, 3) rows[y] = corner[y * span] + corner[y * span + 1] + corner[y * span + 2];
    return rows[0] + rows[1] + rows[2];
}

verdict judge_windows(const winograd_args *args, char *const pixels[], const char *transformed, int rows, int columns,
                      float need) {
    verdict found = {0};
    if (need == INFINITY && is_all_zeros(args, transformed)) return found;  // whose transforms are exact

    const int size = (int)args->size, span = size + 2;
    vf plain[MAX_SPAN * MAX_SPAN], weighted[MAX_SPAN * MAX_SPAN];
    for (int pixel = 0; pixel < span * span; pixel++) {
        const element *values = (const element *)pixels[pixel];
        vf sum = {0}, weighted_sum = {0};
        for (ptrdiff_t at = 0, left = args->source.channels; left > 0; at += LANES, left -= LANES) {
            const vf magnitude = vf_abs(left < LANES ? vf_read_n(values + at, left) : vf_read(values + at));
            sum += magnitude, weighted_sum = vf_fma(magnitude, vf_load(args->gains + at), weighted_sum);
        }
        plain[pixel] = sum, weighted[pixel] = weighted_sum;
    }
    for (int y = 0; y < rows; y++) {
        for (int x = 0; x < columns; x++) {
            if (meets(window_sum(weighted + y * span + x, span), need)) continue;
            const bool is_blank = vf_sum(window_sum(plain + y * span + x, span)) == 0;
            *(is_blank ? &found.blank : &found.unsafe) |= (uint16_t)(1 << (y * size + x));
        }
    }
    return found;
}

// A tile's first output, and the residual that is added to it before the clamp.
typedef struct {
    ptrdiff_t top, left;
    char *output, *residual;
} tile_place;

ANN_INLINE ptrdiff_t offset_in_tile(const image_args *image, int pixel, int size) {
    return pixel / size * image->row_stride + pixel % size * image->pixel_stride;
}

static void write_biases(const winograd_args *args, const block *band, const tile_place *tile, unsigned chosen) {
    const vr low = vr_set(args->epilogue.low), high = vr_set(args->epilogue.high);
    const ptrdiff_t end = band->first_column + band->columns;
    for (; chosen; chosen &= chosen - 1) {
        const int pixel = __builtin_ctz(chosen), size = (int)args->size;
        element *output = (element *)(tile->output + offset_in_tile(&args->output, pixel, size));
        const ptrdiff_t residual_at = offset_in_tile(&args->epilogue.residual, pixel, size);
        for (ptrdiff_t column = band->first_column; column < end; column += REAL_LANES) {
            const ptrdiff_t count = ann_min(REAL_LANES, end - column);
            vr value = vr_load((const real *)args->biases + column);
            if (tile->residual) value += vr_read_n((const element *)(tile->residual + residual_at) + column, count);
            vr_write_n(output + column, vr_clamp(value, low, high), count);
        }
    }
}

static void multiply_directly(const winograd_args *args, const ann_task *task, const block *band,
                              const tile_place *tile, unsigned chosen) {
    const source_args *source = &args->source;
    const int size = (int)args->size, span = size + 2;
    const ptrdiff_t channels = source->channels, pixel_bytes = channels * (ptrdiff_t)sizeof(operand);
    char *pixels[MAX_SPAN * MAX_SPAN], *staged = task->scratch + args->staged_at;
    locate(pixels, image_row(&source->image, task, band->image, 0), &source->image, tile->top - source->pad_top,
           tile->left - source->pad_left, source->height, source->width, task->scratch + args->padding_at, span);
    for (int pixel = 0; pixel < span * span; pixel++)
        stage_run((operand *)(staged + pixel * pixel_bytes), (const element *)pixels[pixel], channels);

    ptrdiff_t windows[MAX_SIZE * MAX_SIZE], results[MAX_SIZE * MAX_SIZE], residuals[MAX_SIZE * MAX_SIZE], count = 0;
    for (; chosen; chosen &= chosen - 1, count++) {
        const int pixel = __builtin_ctz(chosen);
        windows[count] = (pixel / size * span + pixel % size) * pixel_bytes;
        results[count] = offset_in_tile(&args->output, pixel, size);
        residuals[count] = offset_in_tile(&args->epilogue.residual, pixel, size);
    }
    gemm(&(gemm_job){
        .rows = count,
        .columns = band->columns,
        .a = staged,
        .a_offsets = windows,
        .taps = (ptrdiff_t[]){0, span * pixel_bytes, 2 * span * pixel_bytes},
        .tap_count = 3,
        .depth = 3 * channels,
        .panels = gemm_panel(args->direct_panels, band->first_column, 3, 3 * channels),
        .panel_vectors = args->panel_vectors,
        .c = tile->output + band->first_column * ELEMENT_BYTES,
        .c_offsets = results,
        .residual = tile->residual ? tile->residual + band->first_column * ELEMENT_BYTES : NULL,
        .residual_offsets = residuals,
        .low = args->epilogue.low,
        .high = args->epilogue.high,
    });
}

void mend_batch(const winograd_args *args, const ann_task *task, const tile_batch *batch) {
    const verdict *verdicts = (const verdict *)(task->scratch + args->verdicts_at);
    const image_args *residual = &args->epilogue.residual;
    const block *band = batch->band;
    for (ptrdiff_t index = 0; index < batch->count; index++) {
        if (!(verdicts[index].blank | verdicts[index].unsafe)) continue;
        const ptrdiff_t top = band->first_row + (batch->first + index) / batch->per_row * args->size;
        const ptrdiff_t left = (batch->first + index) % batch->per_row * args->size;
        char *output = image_row(&args->output, task, band->image, top) + left * args->output.pixel_stride;
        tile_place tile = {top, left, output, NULL};
        if (adds_first(&args->epilogue))
            tile.residual = image_row(residual, task, band->image, top) + left * residual->pixel_stride;
        write_biases(args, band, &tile, verdicts[index].blank);
        if (verdicts[index].unsafe) multiply_directly(args, task, band, &tile, verdicts[index].unsafe);
    }
}
