// A square window slides along each row of a plane of bytes, so that a column is loaded and rearranged only once.
#include "convolution/byte_window.h"
#include "convolution/plane.h"
#include "gemm/requantizer.h"

#if defined(HAS_BYTE_WINDOW)
enum { MASKS_STORES = VECTOR_BYTES == 64 };  // so part of a vector costs no more than all of it

// What comes before a filter's taps. The biases allow for the inputs' zero point and offset.
typedef struct {
    vi biases[4];
    vf scales[4];
    vf magnitude;   // in every lane: the greatest sum of the sizes of a channel's weights
    vf has_excess;  // in every lane
} plane_terms;

// A weight with a zero point may need nine bits. What does not fit the taps goes into a second filter.
typedef struct {
    filter_column taps[LARGEST_WINDOW], excess[LARGEST_WINDOW];
    bool has_excess, slides_down;  // if it slides down, it is transposed
} filter;

// Only the first takes a filter with an excess. The last two are the requantizer's short cuts.
typedef enum { GENERAL, CLAMPING, SATURATING, RECTIFYING } finish;

ANN_INLINE bool clamps(finish way) { return way == GENERAL || way == CLAMPING; }

// What each copy of the loop is compiled for.
typedef struct {
    int size, stride;
    finish finish;
} kind;

#define EACH_COLUMN(x, first, end) \
    ANN_UNROLL                     \
    for (int x = (first); x < (end); x++)

ANN_INLINE void load_rows(vb rows[], const void *top, ptrdiff_t pitch, const int size) {
    ANN_UNROLL
    for (int y = 0; y < size; y++) rows[y] = vb_load((const char *)top + y * pitch);
}

// One row of outputs. The steps include the dilation.
typedef struct {
    const char *in;
    char *out;
    ptrdiff_t in_step, pitch, out_step, channels, width;
} row_cursor;

#if defined(ANN_ARMV7)
#include "convolution/byte_slide_armv7.h"
#else
ANN_INLINE vb finish_pixel(const vi sums[4], const requantizer *r, const finish way) {
    vf values[4];
    ANN_UNROLL
    for (int v = 0; v < 4; v++) {
        values[v] = way == RECTIFYING ? rectified_sum(r, sums[v], v) : scaled_sum(r, sums[v], v, AVOIDS_CONVERSIONS);
    }
    if (clamps(way)) clamp_steps(r, values);
    return way == RECTIFYING ? rectified_bytes(values) : narrow_blocks(values, r->zero_point);
}

ANN_INLINE byte_column next_column(row_cursor *row, const int size) {
    vb rows[LARGEST_WINDOW];
    load_rows(rows, row->in, row->pitch, size);
    row->in += row->in_step;
    return make_column(rows, size);
}

// Reads the columns that the window lacks and writes one pixel. The columns take turns in
// a ring, so that none moves between registers.
ANN_INLINE void next_pixel(row_cursor *row, byte_column ring[], const int turn, const filter_column held[],
                           const filter *f, const requantizer *r, const kind k) {
    const int first = turn * k.stride;
    byte_column window[LARGEST_WINDOW];
    EACH_COLUMN(x, k.size - k.stride, k.size) ring[(first + x) % k.size] = next_column(row, k.size);
    EACH_COLUMN(x, 0, k.size) window[x] = ring[(first + x) % k.size];
    r = opaque(r), f = opaque(f);  // there are no registers left for them
    vi sums[] = {r->start[0], r->start[1], r->start[2], r->start[3]};
    add_window(sums, window, k.size == 3 ? held : f->taps, k.size);
    if (k.finish == GENERAL && k.size == 3 && ANN_UNLIKELY(f->has_excess)) add_window(sums, window, f->excess, k.size);
    const vb bytes = finish_pixel(sums, r, k.finish);
    if (MASKS_STORES)
        vb_store_n(row->out, bytes, row->channels);
    else
        vb_store(row->out, bytes);
    row->out += row->out_step;
}

ANN_INLINE void slide(row_cursor row, const filter_column held[], const filter *f, const requantizer *r, const kind k) {
    byte_column ring[LARGEST_WINDOW];
    EACH_COLUMN(x, 0, k.size - k.stride) ring[x] = next_column(&row, k.size);
#define NEXT(turn) next_pixel(&row, ring, turn, held, f, r, k)
    ptrdiff_t left = row.width;
    if (k.size == 3) {
        for (; left >= 3; left -= 3) NEXT(0), NEXT(1), NEXT(2);
        if (left > 0) NEXT(0);
        if (left > 1) NEXT(1);
    } else {
#define GOES_ON(turn) (NEXT(turn), --left > 0)
        while (GOES_ON(0) && GOES_ON(1) && GOES_ON(2) && GOES_ON(3) && GOES_ON(4)) continue;
    }
#undef GOES_ON
#undef NEXT
}
#endif

// Each row starts with columns that give no output, so in a narrow plane the window slides down instead.
ANN_INLINE bool slides_down(const plane_job *job) {
    const window_args *window = job->window;
    return job->rows > job->width && window->stride_x == window->stride_y && window->dilation_y == 1 &&
           window->dilation_x == 1;
}

ANN_INLINE void run_rows(const plane_job *shared, const filter *f, const requantizer *r, const kind k) {
    const plane_job job = *shared;
    const window_args window = *job.window;
    const filter_column held[] = {f->taps[0], f->taps[1], f->taps[2]};  // a 3x3 filter stays in registers
    const ptrdiff_t across = f->slides_down ? job.pitch : VECTOR_BYTES;
    const ptrdiff_t down = f->slides_down ? VECTOR_BYTES : job.pitch;
    const ptrdiff_t pixel_stride = f->slides_down ? job.row_stride : job.pixel_stride;
    const ptrdiff_t row_stride = f->slides_down ? job.pixel_stride : job.row_stride;
    const ptrdiff_t width = f->slides_down ? job.rows : job.width, rows = job.rows + job.width - width;
    for (ptrdiff_t phase = 0; phase < ann_min(window.dilation_x, width); phase++) {
        row_cursor row = {job.plane + phase * across,
                          job.output + phase * pixel_stride,
                          window.dilation_x * across,
                          window.dilation_y * down,
                          window.dilation_x * pixel_stride,
                          ann_min(job.channels, VECTOR_BYTES),
                          window.dilation_x == 1 ? width : ann_divide_up(width - phase, window.dilation_x)};
        for (ptrdiff_t y = 0; y < rows; y++, row.in += window.stride_y * down, row.out += row_stride)
            slide(row, held, f, r, k);
    }
}

typedef void rows_function(const plane_job *job, const filter *f, const requantizer *r);

#define ROWS(size, stride, finish) slide_##size##_##stride##_##finish
#define DEFINE_ROWS(size, stride, finish)                                                                 \
    static void ROWS(size, stride, finish)(const plane_job *job, const filter *f, const requantizer *r) { \
        if (size <= LARGEST_WINDOW && (finish != RECTIFYING || CAN_RECTIFY))                              \
            run_rows(job, f, r, (kind){size, stride, finish});                                            \
    }
#define LIST_ROWS(...) ROWS(__VA_ARGS__),
#define EACH_FINISH(X, ...) \
    X(__VA_ARGS__, GENERAL) X(__VA_ARGS__, CLAMPING) X(__VA_ARGS__, SATURATING) X(__VA_ARGS__, RECTIFYING)
#define EACH_SMALL(X) EACH_FINISH(X, 3, 1) EACH_FINISH(X, 3, 2)
#define EACH_LARGE(X) X(5, 1, GENERAL) X(5, 2, GENERAL)  // short cuts save little beside 25 products

EACH_SMALL(DEFINE_ROWS)
EACH_LARGE(DEFINE_ROWS)
static rows_function *const small_functions[] = {EACH_SMALL(LIST_ROWS)};
static rows_function *const large_functions[] = {EACH_LARGE(LIST_ROWS)};

ANN_INLINE void copy_channels(char *out, ptrdiff_t stride, const vb *pixels, ptrdiff_t count, ptrdiff_t channels) {
    if (channels == VECTOR_BYTES / 2)
        for (ptrdiff_t x = 0; x < count; x++) memcpy(out + x * stride, pixels + x, VECTOR_BYTES / 2);
    else
        for (ptrdiff_t x = 0; x < count; x++) copy_below(out + x * stride, pixels + x, channels, VECTOR_BYTES);
}

// Part of a vector is slow to store, so the last few channels are made whole and then copied.
static void run_through_buffer(rows_function *run, const plane_job *job, const filter *f, const requantizer *r) {
    enum { PIXELS = 240 };
    vb buffer[PIXELS];
    const ptrdiff_t width = ann_min(job->width, PIXELS), rows = PIXELS / width, channels = job->channels;
    plane_job piece = *job;
    piece.output = (char *)buffer, piece.pixel_stride = VECTOR_BYTES;
    for (ptrdiff_t top = 0; top < job->rows; top += rows) {
        for (ptrdiff_t left = 0; left < job->width; left += width) {
            piece.rows = ann_min(rows, job->rows - top), piece.width = ann_min(width, job->width - left);
            piece.row_stride = piece.width * VECTOR_BYTES;
            piece.plane =
                job->plane + top * job->window->stride_y * job->pitch + left * job->window->stride_x * VECTOR_BYTES;
            run(&piece, f, r);
            for (ptrdiff_t y = 0; y < piece.rows; y++) {
                char *out = job->output + (top + y) * job->row_stride + left * job->pixel_stride;
                copy_channels(out, job->pixel_stride, buffer + y * piece.width, piece.width, channels);
            }
        }
    }
}

ANN_INLINE void load_filter(filter_column columns[], const vb *taps, bool is_transposed, const int size) {
    const ptrdiff_t across = is_transposed ? size : 1, down = is_transposed ? 1 : size;
    vb rows[LARGEST_WINDOW];
    EACH_COLUMN(x, 0, size) {
        load_rows(rows, taps + x * across, down * VECTOR_BYTES, size);
        columns[x] = make_filter_column(rows, size);
    }
}

ANN_INLINE void convolve(const plane_job *job, const int size) {
    const plane_terms *terms = job->weights;
    const vb *taps = (const vb *)(terms + 1);
    filter f;
    f.has_excess = size == 3 && terms->has_excess[0] != 0;
    f.slides_down = slides_down(job);
    load_filter(f.taps, taps, f.slides_down, size);
    if (f.has_excess) load_filter(f.excess, taps + size * size, f.slides_down, size);

    const bool is_plain = size == 3 && !f.has_excess;
    requantizer r;
    set_output(&r, job->epilogue->zero_point, job->epilogue->low, job->epilogue->high);
    set_channels(&r, terms->biases, terms->scales, 4, (128 + PIXEL_OFFSET) * terms->magnitude[0], is_plain);
    const finish way = !is_plain ? GENERAL : r.clamps ? CLAMPING : r.rectifies ? RECTIFYING : SATURATING;
    const ptrdiff_t stride = job->window->stride_x;
    rows_function *const run = size == 3 ? small_functions[4 * (stride - 1) + way] : large_functions[stride - 1];
    if (MASKS_STORES || job->channels >= VECTOR_BYTES)
        run(job, &f, &r);
    else
        run_through_buffer(run, job, &f, &r);
}

void convolve_byte_plane(const plane_job *job) {
    if (LARGEST_WINDOW > 3 && job->window->width > 3)
        convolve(job, LARGEST_WINDOW);
    else
        convolve(job, 3);
}
#endif
