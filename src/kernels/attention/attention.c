// softmax(masked(Q x K)) x V, a band of queries at a time, so that only that band's scores ever exist.
//
// A few queries read the keys and values in place. Many repay packing them for the GEMM, once for each head.
#include <math.h>

#include "attention/in_place.h"
#include "attention/integers.h"
#include "attention/runs.h"
#include "attention/thin_product.h"
#include "attention/weighing.h"
#include "gemm/gemm.h"

enum { MOST_BAND_ROWS = 96 };
enum { PANEL_COLUMNS = PREFERRED_VECTORS * REAL_LANES };
enum { MIXED_KEYS = 24576 / (PANEL_COLUMNS * ELEMENT_BYTES) };  // this much of a panel of values stays in L1

// The distance between the rows of a panel of this many columns.
ANN_INLINE ptrdiff_t panel_pitch(ptrdiff_t columns) {
    return ann_divide_up(columns, REAL_LANES) * REAL_LANES * ELEMENT_BYTES;
}

// Packs a [depth, columns] matrix for the GEMM. The room of each panel's header is left as it is.
static void pack(char *panels, plane source, ptrdiff_t depth, ptrdiff_t columns) {
    for (ptrdiff_t first = 0; first < columns; first += PANEL_COLUMNS) {
        const ptrdiff_t count = ann_min(PANEL_COLUMNS, columns - first), pitch = panel_pitch(count);
        char *weights = (char *)gemm_panel(panels, first, 1, depth) + pitch;
        if (count % REAL_LANES) memset(weights, 0, (size_t)(pitch * depth));
        const plane part = {source.start + first * source.column_stride, source.row_stride, source.column_stride};
        ANN_SHARED(copy_patch)(&(plane){weights, pitch, ELEMENT_BYTES}, &part, depth, count, ELEMENT_BYTES);
    }
}

// What a thread keeps from one band to the next.
typedef struct {
    const char *keys, *values;  // those that are packed in the scratch
    ptrdiff_t key_count;
    ptrdiff_t query_offsets[MOST_BAND_ROWS], score_offsets[MOST_BAND_ROWS], output_offsets[MOST_BAND_ROWS];
} workspace;

static const ptrdiff_t only_tap = 0;

ANN_INLINE gemm_job plain_job(ptrdiff_t rows) {
    return (gemm_job){.rows = rows,
                      .taps = &only_tap,
                      .tap_count = 1,
                      .panel_vectors = PREFERRED_VECTORS,
                      .omits_bias = true,
                      .vector_stride = VECTOR_BYTES,
                      .low = -INFINITY,
                      .high = INFINITY};
}

static void score_packed(const attention_args *args, const ann_task *task, const workspace *space,
                         const query_band *band, key_range keys) {
    const char *query = matrix_row(&args->queries, task, band->matrix, band->first);
    for (ptrdiff_t m = 0; m < band->rows; m++, query += args->queries.row_stride) {
        void *staged = task->scratch + args->queries_at + space->query_offsets[m];
#if defined(ANN_NATIVE_F16)
        for (ptrdiff_t at = 0; at < args->depth; at += LANES)
            vf_write((element *)staged + at,
                     read_up_to((const element *)query + at, args->depth - at) * args->query_scale);
#else
        widen_run(staged, (const element *)query, args->depth, args->query_scale);
#endif
    }
    const ptrdiff_t first = keys.begin / PANEL_COLUMNS * PANEL_COLUMNS;
    gemm_job job = plain_job(band->rows);
    job.a = task->scratch + args->queries_at, job.a_offsets = space->query_offsets, job.depth = args->depth;
    job.panels = gemm_panel(task->scratch + args->keys_at, first, 1, args->depth);
    job.columns = ann_min(ann_divide_up(keys.end, PANEL_COLUMNS) * PANEL_COLUMNS, band->key_count) - first;
    job.upcoming = task->scratch + args->values_at;
    job.c = task->scratch + args->scores_at + first * (ptrdiff_t)sizeof(real), job.c_offsets = space->score_offsets;
    job.output = GEMM_REALS;
    gemm(&job);
}

static void weigh_packed(const attention_args *args, const ann_task *task, const query_band *band, key_range keys) {
    for (ptrdiff_t done = 0; done < band->rows; done += WEIGHED_ROWS) {
        query_band few = *band;
        few.first += done, few.rows = ann_min(WEIGHED_ROWS, band->rows - done);
        real *scores = (real *)(task->scratch + args->scores_at) + done * args->score_pitch + keys.begin;
#if defined(ANN_NATIVE_F16)
        float *floats = (float *)(task->scratch + args->floats_at);
        const ptrdiff_t end = few.rows * args->score_pitch, count = keys.end - keys.begin;
        for (ptrdiff_t at = 0; at < end; at += args->score_pitch)
            widen_run(floats + at, (element *)scores + at, count, 1);
        weigh(args, task, &few, keys, floats, NULL);
        for (ptrdiff_t at = 0; at < end; at += args->score_pitch)
            narrow_run((element *)scores + at, floats + at, count);
#else
        weigh(args, task, &few, keys, scores, NULL);
#endif
    }
}

// Makes `rows` rows of the output from the weights of these keys, from row `m` of the band.
static void mix_packed(const attention_args *args, const ann_task *task, const workspace *space, const query_band *band,
                       ptrdiff_t m, ptrdiff_t rows, key_range keys) {
    char *output = matrix_row(&args->output, task, band->matrix, band->first + m);
    gemm_job job = plain_job(rows);
    job.a_offsets = space->score_offsets + m, job.c_offsets = job.residual_offsets = space->output_offsets;
    for (ptrdiff_t column = 0; column < args->width; column += PANEL_COLUMNS) {
        const char *panel = gemm_panel(task->scratch + args->values_at, column, 1, band->key_count);
        job.columns = ann_min(PANEL_COLUMNS, args->width - column);
        job.c = output + column * ELEMENT_BYTES, job.residual = NULL;
        ptrdiff_t key = keys.begin;
        do {  // even without keys, to write zeros
            job.a = task->scratch + args->scores_at + key * (ptrdiff_t)sizeof(real);
            job.depth = ann_min(MIXED_KEYS, keys.end - key);
            job.panels = panel + key * panel_pitch(job.columns);
            job.upcoming = job.panels + job.depth * panel_pitch(job.columns);
            gemm(&job);
            job.residual = job.c;
        } while ((key += job.depth) < keys.end);
    }
}

static bool is_finite(const element *row, ptrdiff_t count) {
    vf zeros = {0};
    for (ptrdiff_t at = 0; at < count; at += LANES) zeros += read_up_to(row + at, count - at) * 0;
    return vf_sum(zeros) == 0;
}

static void attend_packed(const attention_args *args, const ann_task *task, workspace *space, query_band *band) {
    char *keys = matrix_row(&args->keys, task, band->matrix, 0),
         *values = matrix_row(&args->values, task, band->matrix, 0);
    if (keys != space->keys || values != space->values || band->key_count != space->key_count) {
        space->keys = keys, space->values = values, space->key_count = band->key_count;
        pack(task->scratch + args->keys_at, (plane){keys, args->keys.column_stride, args->keys.row_stride}, args->depth,
             band->key_count);
        pack(task->scratch + args->values_at, (plane){values, args->values.row_stride, args->values.column_stride},
             band->key_count, args->width);
    }
    skip_barred_keys(args, task, band);
    const key_range reach = reach_of_band(args, band);
    score_packed(args, task, space, band, reach);
    weigh_packed(args, task, band, reach);
    mix_packed(args, task, space, band, 0, band->rows, reach);
    if (has_one_reach(args, band)) return;
    // A weight of zero does not keep out a NaN or an infinity that lies beyond a row's reach.
    const char *output = matrix_row(&args->output, task, band->matrix, band->first);
    for (ptrdiff_t m = 0; m < band->rows; m++, output += args->output.row_stride) {
        if (!is_finite((const element *)output, args->width))
            mix_packed(args, task, space, band, m, 1, reach_of_row(args, band, m));
    }
}

// False if the band's count of keys is out of range.
static bool locate_band(const attention_args *args, const ann_task *task, ptrdiff_t unit, query_band *band) {
    const bool spans_heads = args->rows == 1;
    const ptrdiff_t whole = spans_heads ? args->group : args->rows, height = whole / args->bands;
    const ptrdiff_t outer = unit / args->bands / args->chunks, index = unit % args->bands, taller = whole % args->bands;
    const ptrdiff_t first = index * height + ann_min(index, taller);
    *band = (query_band){.matrix = spans_heads ? outer * args->interleaved * args->group + first : outer,
                         .first = spans_heads ? 0 : first,
                         .rows = height + (index < taller),
                         .spans_heads = spans_heads,
                         .key_count = args->key_count,
                         .position = args->first_position};
    if (args->count_bytes) {
        const int64_t count = read_integer(matrix_row(&args->key_counts, task, band->matrix, 0), args->count_bytes);
        if (count < 0 || count > args->key_count) return false;
        band->key_count = (ptrdiff_t)count, band->position += count;
    }
    band->unbarred = (key_range){0, band->key_count};
    return true;
}

static void start_workspace(const attention_args *args, workspace *space) {
    space->keys = NULL;
    for (ptrdiff_t m = 0; m < ann_divide_up(args->rows, args->bands); m++) {
        space->query_offsets[m] = m * args->query_pitch * (ptrdiff_t)sizeof(real);
        space->score_offsets[m] = m * args->score_pitch * (ptrdiff_t)sizeof(real);
        space->output_offsets[m] = m * args->output.row_stride;
    }
}

static void attention(const void *arguments, const ann_task *task) {
    const attention_args *args = arguments;
    const bool packs = args->rows > THIN_ROWS;
    workspace *space = (workspace *)task->scratch;
    if (packs && !task->continues) start_workspace(args, space);
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        query_band band;
        if (!locate_band(args, task, unit, &band)) {
            atomic_store(task->rejected, true);
        } else if (packs) {
            attend_packed(args, task, space, &band);
        } else {
            attend_in_place(args, task, band, unit / args->bands % args->chunks);
        }
    }
}

ANN_ARGUMENTS(describe_attention_args, { ptrdiff_t *facts; });

// In the order of the planner's `_Limits`.
static void describe_attention(const void *arguments, const ann_task *task) {
    (void)task;
    const ptrdiff_t facts[] = {THIN_ROWS, MOST_BAND_ROWS, sizeof(workspace), sizeof(partial_result)};
    memcpy(((const describe_attention_args *)arguments)->facts, facts, sizeof facts);
}

ANN_EXPORT(attention, ANN_KERNEL(attention, attention_args), ANN_KERNEL(describe_attention, describe_attention_args));
