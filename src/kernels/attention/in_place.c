#include "attention/in_place.h"

#include "attention/runs.h"
#include "attention/thin_product.h"
#include "attention/weighing.h"

_Static_assert((int)THIN_ROWS <= (int)WEIGHED_ROWS, "a thin band is weighed in one go");

// The same band of a later group.
ANN_INLINE query_band neighbour(const attention_args *args, query_band band, ptrdiff_t index) {
    band.matrix += index * args->group;
    return band;
}

ANN_INLINE ptrdiff_t group_stride(const attention_args *args, const matrices_args *stack, const ann_task *task) {
    return args->interleaved > 1 ? matrix_row(stack, task, args->group, 0) - matrix_row(stack, task, 0, 0) : 0;
}

// One of the even parts of all the keys that any of the groups needs.
static key_range chunk_of_keys(const attention_args *args, const ann_task *task, query_band band, ptrdiff_t chunk) {
    key_range all = {band.key_count, 0};
    for (ptrdiff_t index = 0; index < args->interleaved; index++) {
        query_band each = neighbour(args, band, index);
        skip_barred_keys(args, task, &each);
        const key_range own = reach_of_band(args, &each);
        all = (key_range){ann_min(all.begin, own.begin), ann_max(all.end, own.end)};
    }
    const ptrdiff_t length = ann_divide_up(all.end - all.begin, args->chunks);
    return (key_range){ann_min(all.begin + chunk * length, all.end),
                       ann_min(all.begin + (chunk + 1) * length, all.end)};
}

// In the scratch, the scores start with those of the first key that is `unbarred`.
static void score(const attention_args *args, const ann_task *task, const query_band *band) {
    float *queries = (float *)(task->scratch + args->queries_at);
    for (ptrdiff_t index = 0; index < args->interleaved; index++) {
        const query_band each = neighbour(args, *band, index);
        const band_rows given = rows_of(&args->queries, task, &each);
        for (ptrdiff_t m = 0; m < band->rows; m++) {
            widen_run(queries + (index * THIN_ROWS + m) * args->query_pitch,
                      (const element *)(given.start + m * given.stride), args->depth, args->query_scale);
        }
    }
    const matrices_args *keys = &args->keys;
    multiply_thin(&(thin_product){
        .a = queries,
        .b = {matrix_row(keys, task, band->matrix, band->unbarred.begin), keys->column_stride, keys->row_stride},
        .c = (float *)(task->scratch + args->floats_at),
        .a_pitch = args->query_pitch,
        .c_pitch = args->score_pitch,
        .rows = band->rows,
        .depth = args->depth,
        .columns = band->unbarred.end - band->unbarred.begin,
        .count = args->interleaved,
        .b_stride = group_stride(args, keys, task),
    });
}

// Rows that differ in their reach go one by one, since a weight of zero does not keep out a NaN.
static void mix(const attention_args *args, const ann_task *task, const query_band *band) {
    const matrices_args *values = &args->values;
    const ptrdiff_t together = has_one_reach(args, band) ? band->rows : 1;
    for (ptrdiff_t m = 0; m < band->rows; m += together) {
        const key_range keys = reach_of_row(args, band, m);
        multiply_thin(&(thin_product){
            .a = (float *)(task->scratch + args->floats_at) + m * args->score_pitch +
                 (keys.begin - band->unbarred.begin),
            .b = {matrix_row(values, task, band->matrix, keys.begin), values->row_stride, values->column_stride},
            .c = (float *)(task->scratch + args->sums_at) + m * args->sum_pitch,
            .a_pitch = args->score_pitch,
            .c_pitch = args->sum_pitch,
            .rows = together,
            .depth = keys.end - keys.begin,
            .columns = args->width,
            .count = args->interleaved,
            .b_stride = group_stride(args, values, task),
        });
    }
}

ANN_INLINE partial_result *partial_of(const attention_args *args, const ann_task *task, ptrdiff_t head,
                                      ptrdiff_t chunk) {
    return partial_at(ann_address(task, args->partials), head * args->chunks + chunk, args->width);
}

void attend_in_place(const attention_args *args, const ann_task *task, query_band band, ptrdiff_t chunk) {
    const bool is_chunk = args->chunks > 1;
    band.unbarred = chunk_of_keys(args, task, band, chunk);
    score(args, task, &band);
    for (ptrdiff_t index = 0; index < args->interleaved; index++) {
        const query_band each = neighbour(args, band, index);
        float *scores = (float *)(task->scratch + args->floats_at) + index * THIN_ROWS * args->score_pitch;
        softmax_terms terms[THIN_ROWS];
        weigh(args, task, &each, band.unbarred, scores, is_chunk ? terms : NULL);
        for (ptrdiff_t m = 0; is_chunk && m < band.rows; m++)
            partial_of(args, task, each.matrix + m, chunk)->terms = terms[m];
    }
    mix(args, task, &band);
    for (ptrdiff_t index = 0; index < args->interleaved; index++) {
        const query_band each = neighbour(args, band, index);
        const band_rows output = rows_of(&args->output, task, &each);
        for (ptrdiff_t m = 0; m < band.rows; m++) {
            const float *sums = (float *)(task->scratch + args->sums_at) + (index * THIN_ROWS + m) * args->sum_pitch;
            if (is_chunk) {
                memcpy(partial_of(args, task, each.matrix + m, chunk)->values, sums,
                       (size_t)args->width * sizeof(float));
            } else {
                narrow_run((element *)(output.start + m * output.stride), sums, args->width);
            }
        }
    }
}
