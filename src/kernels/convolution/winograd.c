// A 3x3 convolution of stride 1. A batch of tiles is transformed, multiplied by one GEMM for each position of a tile,
// and transformed back, a chunk of columns at a time so that the products stay in cache. Then the outputs
// that the guard has rejected are made again, each from its own window.
#include <math.h>

#include "convolution/winograd_guard.h"
#include "gemm/requantizer.h"

enum { INPUT_LANES = VECTOR_BYTES / sizeof(operand) };

#if defined(ANN_Q8)
ANN_INLINE inputs read_inputs(const element *source, ptrdiff_t count, int zero_point) {
    int8_t padded[VECTOR_BYTES];
    if (count < INPUT_LANES) vb_store(padded, vb_load_n(source, count));
    return vs_load_bytes(count < INPUT_LANES ? padded : source) - (int16_t)zero_point;
}

typedef requantizer finisher;

ANN_INLINE finisher make_finisher(const winograd_args *args, ptrdiff_t first_column, ptrdiff_t end) {
    vf largest = {0};
    for (ptrdiff_t column = first_column; column < end; column += LANES) {
        const vf bias = vf_from_int(vi_load(args->biases + column / LANES * VECTOR_BYTES));
        largest = vf_max(largest, (vf_abs(bias) + args->largest_sum) * vf_load(args->scales + column));
    }
    requantizer r;
    set_output(&r, args->epilogue.zero_point, args->epilogue.low, args->epilogue.high);
    set_bound(&r, largest);
    return r;
}

ANN_INLINE void write_outputs(const winograd_args *args, const finisher *f, const outputs y[], char *const pixels[],
                              char *const residuals[], ptrdiff_t column, ptrdiff_t count, const int size) {
    (void)residuals;
    const uint32_t inverse_of_nine = 0x38E38E39;  // modulo 2^32
    const vi bias = vi_load(args->biases + column / LANES * VECTOR_BYTES);
    const vf scale = vf_load(args->scales + column);
    EACH(group, size * size / 4) {
        vf values[4];
        EACH(part, 4) {
            const vi sum = size == 2 ? (vi)y[4 * group + part] >> 2 : (vi)(y[4 * group + part] * inverse_of_nine) >> 6;
            values[part] = vf_from_int((vi)((vu)sum + (vu)bias)) * scale;
        }
        const vb bytes = requantize(f, values);
        EACH(part, 4) {
            char *target = pixels[4 * group + part] + column;
            if (count < LANES)
                copy_below(target, (const char *)&bytes + part * LANES, count, LANES);
            else
                vb_store_quarters(target, bytes, part, 1);
        }
    }
}
#else
ANN_INLINE inputs read_inputs(const element *source, ptrdiff_t count, int zero_point) {
    (void)zero_point;
    return count < REAL_LANES ? vr_read_n(source, count) : vr_read(source);
}

typedef struct {
    vr low, high;
} finisher;

ANN_INLINE finisher make_finisher(const winograd_args *args, ptrdiff_t first_column, ptrdiff_t end) {
    (void)first_column, (void)end;
    return (finisher){vr_set(args->epilogue.low), vr_set(args->epilogue.high)};
}

ANN_INLINE void write_outputs(const winograd_args *args, const finisher *f, outputs y[], char *const pixels[],
                              char *const residuals[], ptrdiff_t column, ptrdiff_t count, const int size) {
    const vr bias = vr_load((const real *)args->biases + column);
    if (residuals)
        EACH(pixel, size * size) y[pixel] += read_inputs((const element *)residuals[pixel] + column, count, 0);
    EACH(pixel, size * size) {
        const vr value = vr_clamp(y[pixel] + bias, f->low, f->high);
        if (count < REAL_LANES)
            vr_write_n((element *)pixels[pixel] + column, value, count);
        else
            vr_write((element *)pixels[pixel] + column, value);
    }
}
#endif

ANN_INLINE void input_vector(const winograd_args *args, tile_sums *watched, char *const pixels[], ptrdiff_t channel,
                             ptrdiff_t count, char *target, const int size) {
    const int span = size + 2, zero_point = args->source.zero_point;
    const ptrdiff_t stride = args->inputs_stride;
    inputs halfway[MAX_SPAN][MAX_SPAN], line[MAX_SPAN], transformed[MAX_SPAN];
    channel_sums seen;
    EACH(x, span) {
        EACH(y, span) {
            line[y] = read_inputs((const element *)pixels[y * span + x] + channel, count, zero_point);
            watch_pixel(&seen, line[y], y, x, size);
        }
        transform_inputs(line, halfway[x], size);
    }
    watch_channels(watched, &seen, args, channel, size);
    EACH(y, span) {
        EACH(x, span) line[x] = halfway[x][y];
        transform_inputs(line, transformed, size);
        EACH(x, span) vb_store(target, (vb)transformed[x]), target += stride;
    }
}

ANN_INLINE void output_vector(const winograd_args *args, const finisher *f, const char *products, char *const pixels[],
                              char *const residuals[], ptrdiff_t column, ptrdiff_t count, const int size) {
    const int span = size + 2;
    const ptrdiff_t stride = args->products_stride;
    outputs halfway[MAX_SPAN][MAX_SIZE], line[MAX_SPAN], result[MAX_SIZE], y[MAX_SIZE * MAX_SIZE];
    EACH(row, span) {
        EACH(x, span) line[x] = (outputs)vb_load(products), products += stride;
        transform_outputs(line, halfway[row], size);
    }
    EACH(x, size) {
        EACH(row, span) line[row] = halfway[row][x];
        transform_outputs(line, result, size);
        EACH(row, size) y[row * size + x] = result[row];
    }
    write_outputs(args, f, y, pixels, residuals, column, count, size);
}

ANN_INLINE void transform_batch_in(const winograd_args *args, const ann_task *task, const tile_batch *batch,
                                   const int size) {
    const source_args *source = &args->source;
    char *image = image_row(&source->image, task, batch->band->image, 0), *pixels[MAX_SPAN * MAX_SPAN];
    for (ptrdiff_t index = 0, row = batch->first / batch->per_row, at = batch->first % batch->per_row;
         index < batch->count; index++) {
        const ptrdiff_t top = batch->band->first_row + row * size, left = at * size;
        locate(pixels, image, &source->image, top - source->pad_top, left - source->pad_left, source->height,
               source->width, task->scratch + args->padding_at, size + 2);
        const int rows = (int)ann_min(size, args->bands.height - top),
                  columns = (int)ann_min(size, args->bands.width - left);
        tile_sums watched = start_watching(rows, columns);
        operand *target = (operand *)(task->scratch + args->inputs_at + index * args->input_pitch);
        ptrdiff_t channel = 0;
        for (; channel + INPUT_LANES <= source->channels; channel += INPUT_LANES) {
            input_vector(args, &watched, pixels, channel, INPUT_LANES, (char *)(target + channel), size);
        }
        if (channel < source->channels) {
            input_vector(args, &watched, pixels, channel, (source->channels - channel) & (INPUT_LANES - 1),
                         (char *)(target + channel), size);
        }
        if (is_guarded(args)) {
            verdict *verdicts = (verdict *)(task->scratch + args->verdicts_at);
            verdicts[index] = judge_tile(args, &watched, pixels, (char *)target, rows, columns, size);
        }
        if (++at == batch->per_row) at = 0, row++;
    }
}

ANN_INLINE void transform_batch_out(const winograd_args *args, const ann_task *task, const tile_batch *batch,
                                    ptrdiff_t first_column, ptrdiff_t end, const int size) {
    const epilogue_args *epilogue = &args->epilogue;
    const finisher f = make_finisher(args, first_column, end);
    const ptrdiff_t height = args->bands.height, width = args->bands.width, image = batch->band->image;
    char *pixels[MAX_SIZE * MAX_SIZE], *addends[MAX_SIZE * MAX_SIZE], *discard = task->scratch + args->discard_at;
    char **residuals = adds_first(epilogue) ? addends : NULL;
    for (ptrdiff_t index = 0, row = batch->first / batch->per_row, at = batch->first % batch->per_row;
         index < batch->count; index++) {
        const ptrdiff_t top = batch->band->first_row + row * size, left = at * size;
        locate(pixels, image_row(&args->output, task, image, 0), &args->output, top, left, height, width, discard,
               size);
        if (residuals) {
            locate(residuals, image_row(&epilogue->residual, task, image, 0), &epilogue->residual, top, left, height,
                   width, discard, size);
        }
        const char *products = task->scratch + args->products_at + index * args->product_pitch;
        ptrdiff_t column = first_column;
        for (; column + REAL_LANES <= end; column += REAL_LANES, products += VECTOR_BYTES) {
            output_vector(args, &f, products, pixels, residuals, column, REAL_LANES, size);
        }
        if (column < end)
            output_vector(args, &f, products, pixels, residuals, column, (end - column) & (REAL_LANES - 1), size);
        if (++at == batch->per_row) at = 0, row++;
    }
}

// The last position along a tile's side serves only its last output, which a tile at the image's edge may not have.
typedef struct {
    ptrdiff_t count, above_the_edge;
    ptrdiff_t input_offsets[MOST_BATCH_TILES], product_offsets[MOST_BATCH_TILES];
} tile_list;

// Lists all of a batch's tiles, or those that have a last column of outputs.
static void list_tiles(tile_list *list, const winograd_args *args, const tile_batch *batch, bool with_last_column) {
    const ptrdiff_t size = args->size, whole_per_row = with_last_column ? args->bands.width / size : batch->per_row;
    const ptrdiff_t whole_rows = (args->bands.height - batch->band->first_row) / size;
    list->count = list->above_the_edge = 0;
    for (ptrdiff_t index = 0, at = batch->first % batch->per_row; index < batch->count; index++) {
        if (at < whole_per_row) {
            list->input_offsets[list->count] = index * args->input_pitch;
            list->product_offsets[list->count++] = index * args->product_pitch;
            if (batch->first + index < whole_rows * batch->per_row) list->above_the_edge = list->count;
        }
        if (++at == batch->per_row) at = 0;
    }
}

static void multiply_batch(const winograd_args *args, const ann_task *task, const tile_list lists[2], ptrdiff_t column,
                           ptrdiff_t columns) {
    gemm_job job = {
        .columns = columns,
        .a = task->scratch + args->inputs_at,
        .taps = args->chains,
        .tap_count = args->chain_count,
        .depth = args->chain_length,
        .sums_taps_apart = true,
        .panels = gemm_panel(args->panels, column, 1, args->depth),
        .panel_vectors = args->panel_vectors,
        .c = task->scratch + args->products_at,
        .output = GEMM_SUMS,
        .vector_stride = VECTOR_BYTES,
        .low = -INFINITY,
        .high = INFINITY,
    };
    const char *next_chunk = gemm_panel(args->panels, column + columns, 1, args->depth);
    for (ptrdiff_t y = 0, last = args->size + 1; y <= last; y++) {
        for (ptrdiff_t x = 0; x <= last; x++) {
            const tile_list *tiles = &lists[x == last];
            job.rows = y == last ? tiles->above_the_edge : tiles->count;
            job.a_offsets = tiles->input_offsets, job.c_offsets = tiles->product_offsets;
            job.upcoming = x == last && y == last ? next_chunk : job.panels + args->position_bytes;
            if (job.rows > 0) gemm(&job);
            job.a += args->inputs_stride, job.panels += args->position_bytes, job.c += args->products_stride;
        }
    }
}

static void run_batch(const winograd_args *args, const ann_task *task, const tile_batch *batch, bool has_inputs) {
    if (!has_inputs && args->size == 2) transform_batch_in(args, task, batch, 2);
    if (!has_inputs && args->size == 4) transform_batch_in(args, task, batch, 4);
    tile_list lists[2];
    list_tiles(&lists[0], args, batch, false);
    list_tiles(&lists[1], args, batch, true);
    const ptrdiff_t last = batch->band->first_column + batch->band->columns;
    for (ptrdiff_t column = batch->band->first_column; column < last; column += args->chunk_columns) {
        const ptrdiff_t end = ann_min(column + args->chunk_columns, last);
        multiply_batch(args, task, lists, column, end - column);
        if (args->size == 2)
            transform_batch_out(args, task, batch, column, end, 2);
        else
            transform_batch_out(args, task, batch, column, end, 4);
    }
    if (is_guarded(args)) mend_batch(args, task, batch);
}

static void winograd(const void *arguments, const ann_task *task) {
    const winograd_args *args = arguments;
    memset(task->scratch + args->padding_at, args->source.zero_point, (size_t)(args->source.channels * ELEMENT_BYTES));
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const block band = unit_block(&args->bands, unit);
        const ptrdiff_t per_row = ann_divide_up(band.width, args->size),
                        tiles = ann_divide_up(band.rows, args->size) * per_row;
        const bool has_inputs = (unit > task->begin || task->continues) &&
                                args->bands.count * args->bands.images == 1 &&
                                tiles <= args->batch_tiles;  // only the columns are new
        for (ptrdiff_t first = 0; first < tiles; first += args->batch_tiles) {
            run_batch(args, task, &(tile_batch){&band, first, ann_min(args->batch_tiles, tiles - first), per_row},
                      has_inputs);
        }
        finish_block(&args->epilogue, &args->output, &band, task);
    }
}

ANN_EXPORT(winograd, ANN_KERNEL(winograd, winograd_args));
