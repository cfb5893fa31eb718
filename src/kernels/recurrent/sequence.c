// Steps a recurrent cell through time. The input's share of the gates has been computed for all steps at once.
#include "conversion/floats.h"
#include "matmul/band.h"
#include "plan/pool.h"
#include "recurrent/cells.h"

// A unit is a band of sequences. `gates` and `outputs` have a matrix for each step, and a row for each sequence.
//
// `weights` turn the hidden state into gates. `inner_weights` are an LSTM's projection, if it has one, whose input is
// stored as `inner_format` in q8; or a GRU's weights for the candidate. The optional `lengths` are int32 or int64.
// Unless `shares` is 0, each product is cut into so many parts, for threads that have no sequences of their own.
ANN_ARGUMENTS(sequence_args, {
    int32_t kind;
    cell_args cell;
    matrices_args gates, outputs, first_hidden, last_hidden, first_cell, last_cell;
    format_args hidden_format, cell_format, inner_format;
    panels_args weights, inner_weights;
    float projection_low, projection_high;
    ann_tensor lengths;
    ptrdiff_t length_bytes, steps, batch, band_rows, pitch, shares;
    bool reverse;
});

typedef struct {
    const sequence_args *args;
    const ann_task *task;
    ptrdiff_t first, rows, lengths[MAX_BAND_ROWS];
    band recalling, inner;
    bool backwards;  // through the weights at every other step, to start with those that are still in cache
} sequences;

typedef struct {
    const gemm_job *job;
    ptrdiff_t shares;
    bool backwards;
} shared_product;

enum { PANELS_IN_RUN = 4 };  // which the GEMM may take at once

static void multiply_share(void *context, int share, int thread, bool continues) {
    (void)thread, (void)continues;
    const shared_product *product = context;
    const gemm_job *whole = product->job;
    const ptrdiff_t width = PANELS_IN_RUN * whole->panel_vectors * REAL_LANES,
                    runs = ann_divide_up(whole->columns, width);
    const ptrdiff_t first = runs * share / product->shares, last = runs * (share + 1) / product->shares - 1;
    gemm_job job = *whole;
    for (ptrdiff_t done = 0; first + done <= last; done++) {
        const ptrdiff_t run = product->backwards ? last - done : first + done;
        const ptrdiff_t next = product->backwards ? ann_max(run - 1, first) : ann_min(run + 1, last);
        job.panels = gemm_panel(whole->panels, run * width, 1, job.depth);
        job.upcoming = gemm_panel(whole->panels, next * width, 1, job.depth);
        job.columns = ann_min(width, whole->columns - run * width);
        job.c = whole->c + run * width * (ptrdiff_t)sizeof(float);
        gemm(&job);
    }
}

ANN_INLINE float *row_of(const sequences *s, scratch_matrix matrix, ptrdiff_t row) {
    return (float *)(s->task->scratch + (matrix * s->args->band_rows + row) * s->args->pitch);
}

static void multiply_state(const sequences *s, gemm_job *job, scratch_matrix source, const format_args *format,
                           ptrdiff_t depth, scratch_matrix target) {
#if defined(ANN_Q8)
    for (ptrdiff_t m = 0; m < s->rows; m++) {
        ANN_SHARED(write_floats)(format, row_of(s, WORK, 0), row_of(s, source, m), depth);
        stage_band((char *)row_of(s, STAGED, m), (const char *)row_of(s, WORK, 0), 0, 1, depth);
    }
    source = STAGED;
#else
    (void)format, (void)depth;
#endif
    job->rows = s->rows, job->a = (const char *)row_of(s, source, 0), job->c = (char *)row_of(s, target, 0);
    if (s->args->shares == 0)
        gemm(job);
    else
        ann_pool_share(multiply_share, &(shared_product){job, s->args->shares, s->backwards}, (int)s->args->shares);
}

// Runs a statement for each sequence `m` that has not ended, whose share of the gates is `given`.
#define EACH_RUNNING(s, time, ...)                                                                          \
    for (ptrdiff_t m = 0; m < (s)->rows; m++) {                                                             \
        const float *given = (const float *)matrix_row(&(s)->args->gates, (s)->task, time, (s)->first + m); \
        if ((time) < (s)->lengths[m]) __VA_ARGS__;                                                          \
    }

static void step_lstm(sequences *s, ptrdiff_t time) {
    const sequence_args *args = s->args;
    const bool projects = args->inner_weights.columns > 0;
    EACH_RUNNING(s, time,
                 lstm_step(&args->cell, s->task, given, row_of(s, RECALLED, m), row_of(s, CELL, m),
                           row_of(s, projects ? INNER : HIDDEN, m), row_of(s, WORK, 0)))
    if (projects) multiply_state(s, &s->inner.job, INNER, &args->inner_format, args->cell.units, HIDDEN);
}

#if !defined(ANN_Q8)
// The update gate is kept where an LSTM has its cell state.
static void step_gru(sequences *s, ptrdiff_t time) {
    const cell_args *cell = &s->args->cell;
    const bool resets_state = s->args->kind == CELL_GRU;
    EACH_RUNNING(s, time, {
        ANN_SHARED(plain_gate)(cell, given, row_of(s, RECALLED, m), row_of(s, CELL, m));
        ANN_SHARED(plain_gate)(cell, given + cell->units, row_of(s, RECALLED, m) + cell->units, row_of(s, INNER, m));
        if (resets_state) ANN_SHARED(apply_gate)(cell, row_of(s, INNER, m), row_of(s, HIDDEN, m));
    })
    multiply_state(s, &s->inner.job, resets_state ? INNER : HIDDEN, NULL, cell->units, RECALLED);
    EACH_RUNNING(s, time, {
        float *recalled = row_of(s, RECALLED, m);
        if (!resets_state) ANN_SHARED(apply_gate)(cell, recalled, row_of(s, INNER, m));
        ANN_SHARED(gru_update)(cell, given + 2 * cell->units, recalled, row_of(s, CELL, m), row_of(s, HIDDEN, m));
    })
}
#endif

static void step(sequences *s, ptrdiff_t time) {
    const sequence_args *args = s->args;
    const ptrdiff_t width = args->weights.depth;
    s->backwards = time % 2;
    multiply_state(s, &s->recalling.job, HIDDEN, &args->hidden_format, width, RECALLED);
    if (args->kind == CELL_LSTM) step_lstm(s, time);
#if !defined(ANN_Q8)
    else if (args->kind == CELL_RNN)
        EACH_RUNNING(s, time, ANN_SHARED(plain_gate)(&args->cell, given, row_of(s, RECALLED, m), row_of(s, HIDDEN, m)))
    else
        step_gru(s, time);
#endif
    for (ptrdiff_t m = 0; m < s->rows; m++) {
        char *output = matrix_row(&args->outputs, s->task, time, s->first + m);
        if (time < s->lengths[m])
            ANN_SHARED(write_floats)(&args->hidden_format, output, row_of(s, HIDDEN, m), width);
        else
            memset(output, 0, (size_t)(width * args->hidden_format.element_bytes));
    }
}

static void load_state(const sequences *s, scratch_matrix state, const matrices_args *stored, const format_args *format,
                       ptrdiff_t count) {
    for (ptrdiff_t m = 0; m < s->rows; m++) {
        float *row = row_of(s, state, m);
        const float *values = ANN_SHARED(read_floats)(format, matrix_row(stored, s->task, 0, s->first + m), row, count);
        if (values != row) memcpy(row, values, (size_t)count * sizeof(float));
    }
}

static void store_state(const sequences *s, scratch_matrix state, const matrices_args *stored,
                        const format_args *format, ptrdiff_t count) {
    for (ptrdiff_t m = 0; m < s->rows; m++)
        ANN_SHARED(write_floats)(format, matrix_row(stored, s->task, 0, s->first + m), row_of(s, state, m), count);
}

static bool read_lengths(sequences *s) {
    const sequence_args *args = s->args;
    const void *lengths = ann_address(s->task, args->lengths);
    for (ptrdiff_t m = 0; m < s->rows; m++) {
        const int64_t length = !lengths                  ? args->steps
                               : args->length_bytes == 4 ? ((const int32_t *)lengths)[s->first + m]
                                                         : ((const int64_t *)lengths)[s->first + m];
        if (length < 0 || length > args->steps) return false;
        s->lengths[m] = (ptrdiff_t)length;
    }
    return true;
}

static void start_product(const sequences *s, band *rows, const panels_args *weights, float low, float high,
                          int zero_point) {
    gemm_job *job = start_band(rows, weights, s->args->band_rows, s->args->pitch, s->args->pitch, GEMM_REALS);
    job->upcoming = job->panels = matrix_row(&weights->stack, s->task, 0, 0);
    job->low = low, job->high = high, job->zero_point = zero_point;
}

static void recurrent(const void *arguments, const ann_task *task) {
    const sequence_args *args = arguments;
    const float bound = sizeof(element) == 1 ? UINT16_MAX : INFINITY;  // a larger share saturates any 16-bit gate
    sequences s;
    s.args = args, s.task = task;
    start_product(&s, &s.recalling, &args->weights, -bound, bound, 0);
    start_product(&s, &s.inner, &args->inner_weights, args->projection_low, args->projection_high,
                  args->hidden_format.zero_point);
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        s.first = unit * args->band_rows, s.rows = ann_min(args->band_rows, args->batch - s.first);
        if (!read_lengths(&s)) {
            atomic_store(task->rejected, true);
            return;
        }
        load_state(&s, HIDDEN, &args->first_hidden, &args->hidden_format, args->weights.depth);
        if (args->kind == CELL_LSTM) load_state(&s, CELL, &args->first_cell, &args->cell_format, args->cell.units);
        for (ptrdiff_t count = 0; count < args->steps; count++)
            step(&s, args->reverse ? args->steps - 1 - count : count);
        store_state(&s, HIDDEN, &args->last_hidden, &args->hidden_format, args->weights.depth);
        if (args->kind == CELL_LSTM) store_state(&s, CELL, &args->last_cell, &args->cell_format, args->cell.units);
    }
}

ANN_EXPORT(sequence, ANN_KERNEL(recurrent, sequence_args));
