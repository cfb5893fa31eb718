// A 3x3 window slides along each row of a plane of bytes, so that a column is loaded and rearranged only once.
#include "convolution/byte_window.h"
#include "convolution/plane.h"
#include "gemm/requantizer.h"

#if defined(HAS_BYTE_WINDOW)
typedef struct {
    vb taps[3][3];
    vi biases[4];
    vf scales[4];
} stored_filter;

typedef struct {
    byte_column taps[3];
    byte_column correction;  // every weight is minus the weights' zero point
} filter;

ANN_INLINE byte_column load_column(const void *top, ptrdiff_t pitch, const bool is_filter) {
    const char *row = top;
    return make_column((vb[]){vb_load(row), vb_load(row + pitch), vb_load(row + 2 * pitch)}, is_filter);
}

ANN_INLINE void add_filter(vi sums[4], byte_column left, byte_column middle, byte_column right, const filter *f,
                           const bool corrects) {
    const byte_column pixels[] = {left, middle, right};
    add_window(sums, pixels, f->taps);
    if (corrects) add_window(sums, pixels, (byte_column[]){f->correction, f->correction, f->correction});
}

ANN_INLINE vb finish_pixel(const vi sums[4], const requantizer *r, const bool clamps) {
    vf values[4];
    ANN_UNROLL
    for (int v = 0; v < 4; v++) {
        values[v] = scaled_sum(r, sums[v], v, AVOIDS_CONVERSIONS);
        if (clamps) values[v] = vf_clamp(values[v], r->low, r->high);
    }
    return narrow_blocks(values, r->zero_point);
}

// One row of outputs. The steps include the dilation.
typedef struct {
    const char *in;
    char *out;
    ptrdiff_t in_step, pitch, out_step, channels, left;
} row_cursor;

ANN_INLINE byte_column next_column(row_cursor *row) {
    row->in += row->in_step;
    return load_column(row->in - row->in_step, row->pitch, false);
}

// Reads the columns that the window lacks and writes one pixel. Says whether the row goes on.
ANN_INLINE bool next_pixel(row_cursor *row, const byte_column *left, byte_column *middle, byte_column *right,
                           const filter *f, const requantizer *r, const int stride, const bool corrects,
                           const bool clamps) {
    if (stride == 2) *middle = next_column(row);
    *right = next_column(row);
    r = opaque(r);  // there are no registers left for it
    vi sums[] = {r->start[0], r->start[1], r->start[2], r->start[3]};
    add_filter(sums, *left, *middle, *right, f, corrects);
    const vb bytes = finish_pixel(sums, r, clamps);
    if (ANN_UNLIKELY(row->channels < VECTOR_BYTES))
        vb_store_n(row->out, bytes, row->channels);
    else
        vb_store(row->out, bytes);
    row->out += row->out_step;
    return --row->left > 0;
}

// The columns take turns in three sets of registers.
ANN_INLINE void slide(row_cursor row, const filter *f, const requantizer *r, const int stride, const bool corrects,
                      const bool clamps) {
#define NEXT(left, middle, right) next_pixel(&row, &left, &middle, &right, f, r, stride, corrects, clamps)
    byte_column a = next_column(&row), b, c;
    if (stride == 2) {
        while (NEXT(a, b, c) && NEXT(c, b, a)) continue;
    } else {
        b = next_column(&row);
        while (NEXT(a, b, c) && NEXT(b, c, a) && NEXT(c, a, b)) continue;
    }
#undef NEXT
}

ANN_INLINE filter load_filter(const plane_job *job) {
    const stored_filter *stored = job->weights;
    filter f = {.correction = uniform_filter_column((int8_t)-job->weight_zero_point)};
    ANN_UNROLL
    for (int x = 0; x < 3; x++) f.taps[x] = load_column(&stored->taps[0][x], sizeof stored->taps[0], true);
    return f;
}

ANN_INLINE void run_rows(const plane_job *shared, const requantizer *output, const int stride, const bool corrects,
                         const bool clamps) {
    const plane_job job = *shared;
    const window_args window = *job.window;
    const filter f = load_filter(shared);
    for (ptrdiff_t phase = 0; phase < ann_min(window.dilation_x, job.width); phase++) {
        row_cursor row = {job.plane + phase * VECTOR_BYTES,
                          job.output + phase * job.pixel_stride,
                          window.dilation_x * VECTOR_BYTES,
                          window.dilation_y * job.pitch,
                          window.dilation_x * job.pixel_stride,
                          job.channels,
                          window.dilation_x == 1 ? job.width : ann_divide_up(job.width - phase, window.dilation_x)};
        for (ptrdiff_t y = 0; y < job.rows; y++, row.in += window.stride_y * job.pitch, row.out += job.row_stride) {
            slide(row, &f, output, stride, corrects, clamps);
        }
    }
}

typedef void rows_function(const plane_job *job, const requantizer *output);

#define DEFINE_ROWS(stride, corrects, clamps)                                                             \
    static void slide_##stride##_##corrects##_##clamps(const plane_job *job, const requantizer *output) { \
        if (TAKES_WEIGHT_ZERO_POINT || !corrects) run_rows(job, output, stride, corrects, clamps);        \
    }
#define LIST_ROWS(stride, corrects, clamps) slide_##stride##_##corrects##_##clamps,
#define EACH_OF_STRIDE(X, stride) X(stride, 0, 0) X(stride, 0, 1) X(stride, 1, 0) X(stride, 1, 1)
#define EACH_KIND(X) EACH_OF_STRIDE(X, 1) EACH_OF_STRIDE(X, 2)

EACH_KIND(DEFINE_ROWS)
static rows_function *const rows_functions[] = {EACH_KIND(LIST_ROWS)};

void convolve_byte_plane(const plane_job *job) {
    const stored_filter *stored = job->weights;
    const bool corrects = job->weight_zero_point != 0;

    // A window of zero points must sum to the bias.
    const filter f = load_filter(job);
    const vb zero = vb_set((int8_t)job->input_zero_point);
    const byte_column zeros = make_column((vb[]){zero, zero, zero}, false);
    vi biases[4] = {0};
    add_filter(biases, zeros, zeros, zeros, &f, corrects);
    ANN_UNROLL
    for (int v = 0; v < 4; v++) biases[v] = stored->biases[v] - biases[v];

    requantizer output;
    set_output(&output, job->epilogue->zero_point, job->epilogue->low, job->epilogue->high);
    set_channels(&output, biases, stored->scales, 4, 9 * (PIXEL_FLIP ? 255 : 128) * (corrects ? 255 : 128));
    rows_functions[4 * (job->window->stride_x - 1) + 2 * corrects + output.clamps](job, &output);
}
#endif
