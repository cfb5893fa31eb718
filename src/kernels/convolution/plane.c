// A tile is up to eight neighbouring outputs. For the common filters each input is loaded once per filter row and used
// by every output that it belongs to.
#include "convolution/plane.h"

#include "gemm/chains.h"
#include "gemm/requantizer.h"
#include "simd/turn.h"

enum { MAX_PIXELS = 8, NARROW_PIXELS = 4, MAX_FILTER_WIDTH = 5, ANY = 0 };

// On x86 a loop over the rows of a wider filter is as fast, in a fraction of the code.
#if defined(ANN_NEON)
enum { WIDEST_UNROLLED = 5 };
#else
enum { WIDEST_UNROLLED = 3 };
#endif

#define EACH_PIXEL \
    ANN_UNROLL     \
    for (int p = 0; p < pixels; p++)

ANN_INLINE ptrdiff_t tap_count(const window_args *window) { return window->passes * window->height * window->width; }

#if defined(ANN_Q8)
typedef requantizer finisher;

ANN_INLINE finisher make_finisher(const plane_job *job) {
    const ptrdiff_t taps = tap_count(job->window);
    const vf *terms = (const vf *)job->weights + 1 + taps;
    requantizer r;
    set_output(&r, job->epilogue->zero_point, job->epilogue->low, job->epilogue->high);
    r.offset[0] = terms[0], r.scale[0] = terms[1];
    set_bound(&r, (vf_abs(terms[0]) + ((float)taps * 255 * 255 + LOW_BIAS_BITS)) * terms[1]);
    return r;
}

ANN_INLINE void store_pixels(const vr sums[], const finisher *f, char *out, ptrdiff_t stride, const int pixels) {
    ANN_UNROLL
    for (int first = 0; first < pixels; first += 4) {
        vf values[4];
        ANN_UNROLL
        for (int part = 0; part < 4; part++)
            values[part] = scaled_sum(f, (vi)sums[ann_min(first + part, pixels - 1)], 0, true);
        const vb bytes = requantize(f, values);
        ANN_UNROLL
        for (int part = 0; part < 4; part++) {
            if (first + part < pixels) vb_store_quarters(out + (first + part) * stride, bytes, part, 1);
        }
    }
}
#else
typedef struct {
    vr low, high;
} finisher;

ANN_INLINE finisher make_finisher(const plane_job *job) {
    return (finisher){vr_set(job->epilogue->low), vr_set(job->epilogue->high)};
}

ANN_INLINE void store_pixels(const vr sums[], const finisher *f, char *out, ptrdiff_t stride, const int pixels) {
    EACH_PIXEL vr_write((element *)(out + p * stride), vr_clamp(sums[p], f->low, f->high));
}
#endif

ANN_INLINE void add_filter_row(vr sums[], const char *in, const real *weights, const int pixels, const int width,
                               const int stride) {
    vr taps[MAX_FILTER_WIDTH];
    ANN_UNROLL
    for (int x = 0; x < width; x++) taps[x] = vr_load(weights + x * REAL_LANES);
    ANN_UNROLL
    for (int column = 0; column < (pixels - 1) * stride + width; column++) {
        const vr value = in_register(vr_load(in + column * VECTOR_BYTES));
        EACH_PIXEL {
            const int x = column - p * stride;
            if (x >= 0 && x < width) sums[p] = vr_accumulate(sums[p], value, taps[x]);
        }
    }
}

ANN_INLINE void add_taps(vr sums[], const char *in, const real *weights, ptrdiff_t count, const int pixels,
                         const window_args *window) {
    for (ptrdiff_t x = 0; x < count; x++, in += window->dilation_x * VECTOR_BYTES) {
        const vr tap = vr_load(weights + x * REAL_LANES);
        EACH_PIXEL sums[p] = vr_fma(vr_load(in + p * window->stride_x * VECTOR_BYTES), tap, sums[p]);
    }
}

// Only narrow tiles have the registers to sum each piece of a row by itself, as a long filter needs.
ANN_INLINE void add_any_filter_row(vr sums[], const char *in, const real *weights, const int pixels,
                                   const window_args *window) {
    if (pixels > NARROW_PIXELS || tap_count(window) <= LONGEST_CHAIN) {
        add_taps(sums, in, weights, window->width, pixels, window);
        return;
    }
    for (ptrdiff_t x = 0; x < window->width; x += LONGEST_CHAIN) {
        vr piece[NARROW_PIXELS] = {0};
        add_taps(piece, in + x * window->dilation_x * VECTOR_BYTES, weights + x * REAL_LANES,
                 ann_min(LONGEST_CHAIN, window->width - x), pixels, window);
        EACH_PIXEL sums[p] += piece[p];
    }
}

// Returns the weights after those that it has used.
ANN_INLINE const real *add_filter(vr sums[], const char *in, ptrdiff_t pitch, const real *weights,
                                  const window_args *window, const int pixels, const int width, const int stride) {
    if (width <= WIDEST_UNROLLED) {
        ANN_UNROLL
        for (int row = 0; row < width; row++, in += pitch, weights += width * REAL_LANES)
            add_filter_row(sums, in, weights, pixels, width, stride);
    } else {
        for (int row = 0; row < width; row++, in += pitch, weights += width * REAL_LANES)
            add_filter_row(sums, in, weights, pixels, width, stride);
    }
    for (ptrdiff_t row = 0; width == ANY && row < window->height; row++) {
        add_any_filter_row(sums, in, weights, pixels, window);
        in += window->dilation_y * pitch, weights += window->width * REAL_LANES;
    }
    return weights;
}

// Does the outputs from `begin` to `end` of every row.
ANN_INLINE void run_tiles(const plane_job *shared, ptrdiff_t begin, ptrdiff_t end, const int pixels, const int width,
                          const int stride, const int passes) {
    const plane_job job = *shared;
    const window_args window = *job.window;
    const finisher f = make_finisher(shared);
    const vi turn = make_turn((int)window.group);
    for (ptrdiff_t y = 0; y < job.rows; y++) {
        for (ptrdiff_t x = begin; x < end; x += pixels) {
            const char *in = job.plane + y * window.stride_y * job.pitch + x * window.stride_x * VECTOR_BYTES;
            const real *weights = (const real *)job.weights + REAL_LANES;
            vr sums[MAX_PIXELS];
            EACH_PIXEL sums[p] = vr_load_again(job.weights);
            for (ptrdiff_t left = passes == ANY ? window.passes : 1;;) {
                weights = add_filter(sums, in, job.pitch, weights, &window, pixels, width, stride);
                if (--left == 0) break;
                EACH_PIXEL sums[p] = vr_turn(sums[p], turn);
                in += window.pass_stride;
            }
            store_pixels(sums, &f, job.output + y * job.row_stride + x * job.pixel_stride, job.pixel_stride, pixels);
        }
    }
}

typedef void tile_function(const plane_job *job, ptrdiff_t begin, ptrdiff_t end);

// Narrow tiles occur only in tiny images, and are not worth a copy for each filter.
#define TILES(width, stride, passes, pixels) tiles_##width##_##stride##_##passes##_##pixels
#define DEFINE_TILES(width, stride, passes, pixels)                                                          \
    static void TILES(width, stride, passes, pixels)(const plane_job *job, ptrdiff_t begin, ptrdiff_t end) { \
        run_tiles(job, begin, end, pixels, width, stride, passes);                                           \
    }
#define LIST_TILES(...) TILES(__VA_ARGS__),
#define EACH_NARROW(X) X(ANY, ANY, ANY, 1) X(ANY, ANY, ANY, 2) X(ANY, ANY, ANY, 3) X(ANY, ANY, ANY, 4)
#define EACH_WIDE(X, ...) X(__VA_ARGS__, 5) X(__VA_ARGS__, 6) X(__VA_ARGS__, 7) X(__VA_ARGS__, 8)
#define EACH_STRIDE(X, width, passes) EACH_WIDE(X, width, 1, passes) EACH_WIDE(X, width, 2, passes)
#if defined(ANN_NEON) || defined(ANN_AVX2) || defined(ANN_AVX512)
#define EACH_VOLUME(X) EACH_STRIDE(X, 3, ANY)
#else
#define EACH_VOLUME(X)  // too rare for the size of their portable code
#endif
#define EACH_FILTER(X) EACH_WIDE(X, ANY, ANY, ANY) EACH_STRIDE(X, 3, 1) EACH_STRIDE(X, 5, 1) EACH_VOLUME(X)

EACH_NARROW(DEFINE_TILES)
EACH_FILTER(DEFINE_TILES)
static tile_function *const tile_functions[] = {EACH_NARROW(LIST_TILES) EACH_FILTER(LIST_TILES)};

// A filter's place in EACH_FILTER.
static ptrdiff_t kind_of(const window_args *window) {
    if (window->height != window->width || window->stride_x > 2 || window->dilation_x > 1 || window->dilation_y > 1)
        return 0;
    if (window->width == 3) return window->stride_x + (window->passes > 1 ? 4 : 0);
    return window->width == 5 && window->passes == 1 ? window->stride_x + 2 : 0;
}

static tile_function *choose_tile(const window_args *window, ptrdiff_t pixels) {
    const size_t place = (size_t)((pixels > NARROW_PIXELS ? 4 * kind_of(window) : 0) + pixels - 1);
    return tile_functions[place < sizeof tile_functions / sizeof *tile_functions ? place : (size_t)pixels - 1];
}

static void convolve_whole_vectors(const plane_job *job) {
    const bool is_long = tap_count(job->window) > LONGEST_CHAIN;
    const uint32_t count =
        (uint32_t)(is_long ? ann_divide_up(job->width, NARROW_PIXELS) : ann_divide_up(job->width, MAX_PIXELS));
    const uint32_t pixels = (uint32_t)job->width / count, wider = (uint32_t)job->width % count * (pixels + 1);
    if (wider > 0) choose_tile(job->window, pixels + 1)(job, 0, wider);
    choose_tile(job->window, pixels)(job, wider, job->width);
}

// The last few channels go through a buffer, so that the tiles never store part of a vector.
static void convolve_ragged(const plane_job *job) {
    element buffer[4 * MAX_PIXELS][REAL_LANES];
    plane_job piece = *job;
    piece.output = (char *)buffer, piece.pixel_stride = sizeof *buffer, piece.rows = 1;
    for (ptrdiff_t y = 0; y < job->rows; y++) {
        for (ptrdiff_t x = 0; x < job->width; x += piece.width) {
            piece.plane =
                job->plane + y * job->window->stride_y * job->pitch + x * job->window->stride_x * VECTOR_BYTES;
            piece.width = ann_min(4 * MAX_PIXELS, job->width - x);
            convolve_whole_vectors(&piece);
            char *out = job->output + y * job->row_stride + x * job->pixel_stride;
            for (ptrdiff_t p = 0; p < piece.width; p++, out += job->pixel_stride) {
                copy_below(out, buffer[p], job->channels * ELEMENT_BYTES, sizeof *buffer);
            }
        }
    }
}

void convolve_plane(const plane_job *job) {
    if (job->channels < REAL_LANES)
        convolve_ragged(job);
    else
        convolve_whole_vectors(job);
}
