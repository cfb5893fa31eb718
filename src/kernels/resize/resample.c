// Weighted means along one axis. Equal inputs give back their value, which rounded weights alone would not.
#include "movement/walk.h"
#include "simd/masks.h"
#include "simd/precision.h"

// The input is [lines, length, inner] and the output [lines, outputs, inner], both dense. The tables are
// [outputs, taps]. Without a `block`, a unit is one output of one line. With one it is so many lines, whose `inner` is
// too short for vectors: the scratch holds their input and output, transposed so that the lines lie side by side.
ANN_ARGUMENTS(resample_args, {
    ann_tensor input, output;
    const int32_t *indices;
    const float *weights;
    ptrdiff_t lines, length, outputs, inner, taps, block;
});

enum { MOST_VECTORS = 8 };

// One output's taps, the first of which has some weight, on a matrix whose rows have `width` elements.
typedef struct {
    const int32_t *indices;
    const float *weights;
    ptrdiff_t taps, width;
} filter;

ANN_INLINE vf read_up_to(const element *source, ptrdiff_t count) {
    if (ELEMENT_BYTES == sizeof(float) && count == 1) return (vf){source[0]};  // as in a single signal
    return count < LANES ? vf_read_n(source, count) : vf_read(source);
}

ANN_INLINE void write_up_to(element *target, vf x, ptrdiff_t count) {
    if (ELEMENT_BYTES == sizeof(float) && count == 1)
        *target = (element)x[0];
    else if (count < LANES)
        vf_write_n(target, x, count);
    else
        vf_write(target, x);
}

// Replaces the means of equal inputs by that input.
static void restore_flats(const filter *f, element *out, const element *in, ptrdiff_t length) {
    for (ptrdiff_t at = 0; at < length; at += LANES) {
        const vf first = read_up_to(in + f->indices[0] * f->width + at, length - at);
        vi is_flat = vi_set(-1);
        for (ptrdiff_t tap = 1; tap < f->taps; tap++) {
            if (f->weights[tap] != 0) is_flat &= read_up_to(in + f->indices[tap] * f->width + at, length - at) == first;
        }
        write_up_to(out + at, vf_select(is_flat, first, read_up_to(out + at, length - at)), length - at);
    }
}

// The inputs can be equal only where the mean is within its roundings of the first.
ANN_INLINE void blend_vectors(const filter *f, element *out, const element *in, const int vectors, ptrdiff_t count) {
    vf sums[MOST_VECTORS] = {0};
    for (ptrdiff_t tap = 0; tap < f->taps; tap++) {
        if (f->weights[tap] == 0) continue;
        const element *row = in + f->indices[tap] * f->width;
        ANN_UNROLL
        for (int v = 0; v < vectors; v++)
            sums[v] = vf_fma(read_up_to(row + v * LANES, count), vf_set(f->weights[tap]), sums[v]);
    }
    const element *first_row = in + f->indices[0] * f->width;
    const float rounding = (float)f->taps * 0x1p-22f;
    vi may_be_flat = {0};
    ANN_UNROLL
    for (int v = 0; v < vectors; v++) {
        const vf first = in_register(read_up_to(first_row + v * LANES, count));
        may_be_flat |= vf_abs(sums[v] - first) < vf_abs(first) * rounding;
        write_up_to(out + v * LANES, sums[v], count);
    }
    if (ANN_UNLIKELY(mask_bits(may_be_flat))) restore_flats(f, out, in, vectors * count);
}

static void blend_row(const resample_args *args, ptrdiff_t output, element *out, const element *in, ptrdiff_t width) {
    filter f = {args->indices + output * args->taps, args->weights + output * args->taps, args->taps, width};
    while (f.taps > 1 && f.weights[0] == 0) f.indices++, f.weights++, f.taps--;
    ptrdiff_t at = 0;
    for (; at + MOST_VECTORS * LANES <= width; at += MOST_VECTORS * LANES)
        blend_vectors(&f, out + at, in + at, MOST_VECTORS, LANES);
    for (; at + LANES <= width; at += LANES) blend_vectors(&f, out + at, in + at, 1, LANES);
    for (; at < width && width < 4; at++) blend_vectors(&f, out + at, in + at, 1, 1);
    if (at < width) blend_vectors(&f, out + at, in + at, 1, width - at);
}

static void transpose(element *target, const element *source, ptrdiff_t rows, ptrdiff_t columns) {
    const plane from = {(char *)source, ELEMENT_BYTES, columns * ELEMENT_BYTES};
    const plane to = {(char *)target, rows * ELEMENT_BYTES, ELEMENT_BYTES};
    ANN_SHARED(copy_patch)(&to, &from, columns, rows, ELEMENT_BYTES);
}

static void resample(const void *arguments, const ann_task *task) {
    const resample_args *args = arguments;
    const element *input = ann_address(task, args->input);
    element *output = ann_address(task, args->output);
    const ptrdiff_t inner = args->inner, outputs = args->outputs, line = args->length * inner;
    if (!args->block) {
        input += task->begin / outputs * line;
        for (ptrdiff_t unit = task->begin, at = unit % outputs; unit < task->end; unit++) {
            blend_row(args, at, output + unit * inner, input, inner);
            if (++at == outputs) at = 0, input += line;
        }
        return;
    }
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const ptrdiff_t first = unit * args->block, lines = ann_min(args->block, args->lines - first);
        element *sources = (element *)task->scratch, *results = sources + line * args->block;
        transpose(sources, input + first * line, lines, line);
        for (ptrdiff_t at = 0; at < outputs; at++)
            blend_row(args, at, results + at * inner * lines, sources, inner * lines);
        transpose(output + first * outputs * inner, results, outputs * inner, lines);
    }
}

ANN_EXPORT(resample, ANN_KERNEL(resample, resample_args));
