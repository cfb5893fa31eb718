// softmax(masked(Q x K)) x V. A head's keys and values are packed once, and its scores exist only a band at a time.
#include "conversion/floats.h"
#include "matmul/panels.h"
#include "attention/weighing.h"

// A unit is one band of one head. `keys` is [depth, count] and `values` [count, width], of any strides; the two
// `panels_args` give their packed shapes.
ANN_ARGUMENTS(attention_args, {
    matrices_args queries, keys, values, output;
    panels_args key_panels, value_panels;
    ptrdiff_t rows, band_rows;
    ptrdiff_t keys_at, values_at, queries_at, scores_at, floats_at;  // in the scratch
    weighing_args weighing;
});

static void pack_head(char *panels, const panels_args *shape, const matrices_args *stack, const char *matrix) {
    const ptrdiff_t width = shape->vectors * REAL_LANES;
    for (ptrdiff_t first = 0; first < shape->columns; first += width) {
        const plane source = {(char *)matrix + first * stack->column_stride, stack->row_stride, stack->column_stride};
        pack_float_panel((char *)gemm_panel(panels, first, 1, shape->depth), source, shape->depth,
                         ann_min(width, shape->columns - first), NULL);
    }
}

static void attention(const void *arguments, const ann_task *task) {
    const attention_args *args = arguments;
    const ptrdiff_t depth = args->key_panels.depth, bands = ann_divide_up(args->rows, args->band_rows);
    const ptrdiff_t pitch = staged_pitch(args->key_panels.columns), reals = pitch / (ptrdiff_t)sizeof(real);
    char *keys = task->scratch + args->keys_at, *values = task->scratch + args->values_at;
    char *queries = task->scratch + args->queries_at, *scores = task->scratch + args->scores_at;
    band scoring_rows, mixing_rows;
    gemm_job *scoring =
        start_band(&scoring_rows, &args->key_panels, args->band_rows, staged_pitch(depth), pitch, GEMM_REALS);
    gemm_job *mixing =
        start_band(&mixing_rows, &args->value_panels, args->band_rows, pitch, args->output.row_stride, GEMM_TENSOR);
    scoring->a = queries, scoring->panels = keys, scoring->upcoming = values, scoring->c = scores;
    mixing->a = scores, mixing->panels = values, mixing->upcoming = keys;

    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const ptrdiff_t head = unit / bands, first = unit % bands * args->band_rows;
        const ptrdiff_t rows = scoring->rows = mixing->rows = ann_min(args->band_rows, args->rows - first);
        if (first == 0 || (unit == task->begin && !task->continues)) {
            pack_head(keys, &args->key_panels, &args->keys, matrix_row(&args->keys, task, head, 0));
            pack_head(values, &args->value_panels, &args->values, matrix_row(&args->values, task, head, 0));
        }
        stage_band(queries, matrix_row(&args->queries, task, head, first), args->queries.row_stride, rows, depth);
        gemm(scoring);
#if defined(ANN_NATIVE_F16)
        const format_args halves = {.type = TYPE_FLOAT16, .element_bytes = sizeof(half)};
        float *floats = (float *)(task->scratch + args->floats_at);
        ANN_SHARED(read_floats)(&halves, scores, floats, rows * reals);
        weigh_band(&args->weighing, task, head, first, rows, floats, reals);
        ANN_SHARED(write_floats)(&halves, scores, floats, rows * reals);
#else
        weigh_band(&args->weighing, task, head, first, rows, (float *)scores, reals);
#endif
        mixing->c = matrix_row(&args->output, task, head, first);
        gemm(mixing);
    }
}

ANN_EXPORT(attention, ANN_KERNEL(attention, attention_args));
