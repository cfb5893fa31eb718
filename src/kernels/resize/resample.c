// Weighted means along one axis. Equal inputs give back their value, which rounded weights alone would not.
#include "movement/walk.h"
#include "simd/masks.h"
#include "simd/precision.h"

// The input is [lines, length, inner] and the output [lines, outputs, inner], both dense. Without a `block`, a unit is
// one output of one line. With one it is so many lines, whose `inner` is too short for vectors: the scratch holds their
// input and output, transposed so that the lines lie side by side.
//
// Each axis has tables of [outputs, taps]. If the OUTER one has taps, the lines of a block are made by resampling
// that axis of the input, a band at a time in the rest of the scratch.
ANN_ARGUMENTS(resample_args, {
    ann_tensor input, output;
    const int32_t *indices[2];
    const float *weights[2];
    ptrdiff_t lengths[2], outputs[2], taps[2];
    ptrdiff_t lines, inner, block, band;
});

enum { OWN, OUTER };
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

static void blend_row(const resample_args *args, int axis, ptrdiff_t output, element *out, const element *in,
                      ptrdiff_t width) {
    const ptrdiff_t taps = args->taps[axis];
    filter f = {args->indices[axis] + output * taps, args->weights[axis] + output * taps, taps, width};
    while (f.taps > 1 && f.weights[0] == 0) f.indices++, f.weights++, f.taps--;
    ptrdiff_t at = 0;
    for (; at + MOST_VECTORS * LANES <= width; at += MOST_VECTORS * LANES)
        blend_vectors(&f, out + at, in + at, MOST_VECTORS, LANES);
    for (; at + 4 * LANES <= width; at += 4 * LANES) blend_vectors(&f, out + at, in + at, 4, LANES);
    for (; at + LANES <= width; at += LANES) blend_vectors(&f, out + at, in + at, 1, LANES);
    for (; at < width && width < 4; at++) blend_vectors(&f, out + at, in + at, 1, 1);
    if (at < width) blend_vectors(&f, out + at, in + at, 1, width - at);
}

// Makes `count` rows of `width` elements from row `first` on, each matrix of the input giving several.
static void blend_rows(const resample_args *args, int axis, element *out, const element *input, ptrdiff_t width,
                       ptrdiff_t first, ptrdiff_t count) {
    const ptrdiff_t outputs = args->outputs[axis], matrix = args->lengths[axis] * width;
    input += first / outputs * matrix;
    for (ptrdiff_t at = first % outputs; count > 0; count--, out += width) {
        blend_row(args, axis, at, out, input, width);
        if (++at == outputs) at = 0, input += matrix;
    }
}

// The target's rows are `pitch` elements apart.
static void transpose(element *target, ptrdiff_t pitch, const element *source, ptrdiff_t rows, ptrdiff_t columns) {
    const plane from = {(char *)source, ELEMENT_BYTES, columns * ELEMENT_BYTES};
    const plane to = {(char *)target, pitch * ELEMENT_BYTES, ELEMENT_BYTES};
    ANN_SHARED(copy_patch)(&to, &from, columns, rows, ELEMENT_BYTES);
}

static void resample_block(const resample_args *args, const ann_task *task, ptrdiff_t first, ptrdiff_t lines) {
    const element *input = ann_address(task, args->input);
    const ptrdiff_t given = args->lengths[OWN] * args->inner, made = args->outputs[OWN] * args->inner;
    element *sources = (element *)task->scratch, *results = sources + given * args->block;
    element *band = results + made * args->block;
    for (ptrdiff_t done = 0; done < lines; done += args->band) {
        const ptrdiff_t count = ann_min(args->band, lines - done);
        if (args->taps[OUTER]) blend_rows(args, OUTER, band, input, given, first + done, count);
        transpose(sources + done, lines, args->taps[OUTER] ? band : input + (first + done) * given, count, given);
    }
    blend_rows(args, OWN, results, sources, args->inner * lines, 0, args->outputs[OWN]);
    transpose((element *)ann_address(task, args->output) + first * made, made, results, made, lines);
}

static void resample(const void *arguments, const ann_task *task) {
    const resample_args *args = arguments;
    if (!args->block) {
        element *output = (element *)ann_address(task, args->output) + task->begin * args->inner;
        blend_rows(args, OWN, output, ann_address(task, args->input), args->inner, task->begin,
                   task->end - task->begin);
        return;
    }
    for (ptrdiff_t first = task->begin * args->block; first < task->end * args->block; first += args->block)
        resample_block(args, task, first, ann_min(args->block, args->lines - first));
}

ANN_EXPORT(resample, ANN_KERNEL(resample, resample_args));
