// Weighted means along one axis. Equal inputs give back their value, which rounded weights alone would not.
#include "movement/walk.h"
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

enum { MOST_VECTORS = 4 };

ANN_INLINE void blend_vectors(const resample_args *args, ptrdiff_t output, element *out, const element *in,
                              ptrdiff_t width, const int vectors, ptrdiff_t count) {
    const int32_t *indices = args->indices + output * args->taps;
    const float *weights = args->weights + output * args->taps;
    vf sums[MOST_VECTORS] = {0};
    vi in_any[MOST_VECTORS] = {0}, in_all[MOST_VECTORS];  // the bits that are set in the inputs
    ANN_UNROLL
    for (int v = 0; v < vectors; v++) in_all[v] = vi_set(-1);
    for (ptrdiff_t tap = 0; tap < args->taps; tap++) {
        if (weights[tap] == 0) continue;
        const element *row = in + indices[tap] * width;
        ANN_UNROLL
        for (int v = 0; v < vectors; v++) {
            const vf x = count < LANES ? vf_read_n(row, count) : vf_read(row + v * LANES);
            sums[v] = vf_fma(x, vf_set(weights[tap]), sums[v]), in_any[v] |= (vi)x, in_all[v] &= (vi)x;
        }
    }
    ANN_UNROLL
    for (int v = 0; v < vectors; v++) {
        const vf mean = vf_select(in_any[v] == in_all[v], (vf)in_all[v], sums[v]);
        if (count < LANES)
            vf_write_n(out, mean, count);
        else
            vf_write(out + v * LANES, mean);
    }
}

// Makes one row from a matrix whose rows have `width` elements.
static void blend_row(const resample_args *args, ptrdiff_t output, element *out, const element *in, ptrdiff_t width) {
    if (width < LANES) {
        blend_vectors(args, output, out, in, width, 1, width);
        return;
    }
    ptrdiff_t at = 0;
    for (; at + MOST_VECTORS * LANES <= width; at += MOST_VECTORS * LANES)
        blend_vectors(args, output, out + at, in + at, width, MOST_VECTORS, LANES);
    for (; at < width; at += LANES) {
        at = ann_min(at, width - LANES);
        blend_vectors(args, output, out + at, in + at, width, 1, LANES);
    }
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
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        if (!args->block) {
            blend_row(args, unit % outputs, output + unit * inner, input + unit / outputs * line, inner);
            continue;
        }
        const ptrdiff_t first = unit * args->block, lines = ann_min(args->block, args->lines - first);
        element *sources = (element *)task->scratch, *results = sources + line * args->block;
        transpose(sources, input + first * line, lines, line);
        for (ptrdiff_t at = 0; at < outputs; at++)
            blend_row(args, at, results + at * inner * lines, sources, inner * lines);
        transpose(output + first * outputs * inner, results, outputs * inner, lines);
    }
}

ANN_EXPORT(resample, ANN_KERNEL(resample, resample_args));
