// The Fourier transform of real frames, one frame in each lane, and the magnitudes of complex numbers.
#include <math.h>

#include "simd/simd.h"

// Each frame's first `length` samples, with zeros up to `2 * pairs`, give `pairs + 1` complex bins. `pairs` is a power
// of two, `reversed` lists the numbers below it with their bits reversed, and `roots` holds the real and the imaginary
// part of exp(-i pi k / pairs) up to k = pairs. A unit is LANES frames, and needs `pairs + 1` complex vectors of
// scratch.
ANN_ARGUMENTS(real_fft_args, {
    ann_tensor input, output;
    ptrdiff_t frames, stride, length, pairs;
    const int32_t *reversed;
    const float *roots;
});

typedef struct {
    vf real, imaginary;
} complex_lanes;

ANN_INLINE complex_lanes rotated(complex_lanes z, const float *root) {
    return (complex_lanes){z.real * root[0] - z.imaginary * root[1], z.real * root[1] + z.imaginary * root[0]};
}

// Neighbouring samples become one complex number, which halves the transform.
static void read_frames(const real_fft_args *args, const float *frames, ptrdiff_t count, complex_lanes *z) {
    memset(z, 0, (size_t)args->pairs * sizeof *z);
    for (ptrdiff_t at = 0; at < args->length; at++) {
        complex_lanes *pair = z + args->reversed[at / 2];
        float *lanes = (float *)(at % 2 ? &pair->imaginary : &pair->real);
        for (ptrdiff_t frame = 0; frame < count; frame++) lanes[frame] = frames[frame * args->stride + at];
    }
}

static void transform(const real_fft_args *args, complex_lanes *z) {
    for (ptrdiff_t span = 1; span < args->pairs; span *= 2) {
        for (ptrdiff_t k = 0; k < span; k++) {
            const float *root = args->roots + 2 * k * (args->pairs / span);
            for (ptrdiff_t at = k; at < args->pairs; at += 2 * span) {
                const complex_lanes a = z[at], b = rotated(z[at + span], root);
                z[at] = (complex_lanes){a.real + b.real, a.imaginary + b.imaginary};
                z[at + span] = (complex_lanes){a.real - b.real, a.imaginary - b.imaginary};
            }
        }
    }
}

// Mirrored bins tell the transforms of the even and of the odd samples apart.
static void write_bins(const real_fft_args *args, complex_lanes *z, ptrdiff_t count, float *bins) {
    const ptrdiff_t size = args->pairs;
    z[size] = z[0];
    for (ptrdiff_t k = 0; k <= size; k++) {
        const complex_lanes a = z[k], b = z[size - k];
        const complex_lanes odd =
            rotated((complex_lanes){a.imaginary + b.imaginary, b.real - a.real}, args->roots + 2 * k);
        const vf real = (a.real + b.real + odd.real) * 0.5f;
        const vf imaginary = (a.imaginary - b.imaginary + odd.imaginary) * 0.5f;
        for (ptrdiff_t frame = 0; frame < count; frame++) {
            float *bin = bins + 2 * (frame * (size + 1) + k);
            bin[0] = real[frame], bin[1] = imaginary[frame];
        }
    }
}

static void real_fft(const void *arguments, const ann_task *task) {
    const real_fft_args *args = arguments;
    const float *input = ann_address(task, args->input);
    float *output = ann_address(task, args->output);
    complex_lanes *z = (complex_lanes *)task->scratch;
    for (ptrdiff_t first = task->begin * LANES; first < task->end * LANES; first += LANES) {
        const ptrdiff_t count = ann_min(LANES, args->frames - first);
        read_frames(args, input + first * args->stride, count, z);
        transform(args, z);
        write_bins(args, z, count, output + first * 2 * (args->pairs + 1));
    }
}

// A unit is one number.
ANN_ARGUMENTS(magnitude_args, { ann_tensor input, output; });

static void magnitude(const void *arguments, const ann_task *task) {
    const magnitude_args *args = arguments;
    const float *input = ann_address(task, args->input);
    float *output = ann_address(task, args->output);
    for (ptrdiff_t at = task->begin; at < task->end; at++) {
        const double real = input[2 * at], imaginary = input[2 * at + 1];  // whose squares cannot overflow
        output[at] = (float)sqrt(real * real + imaginary * imaginary);
    }
}

ANN_EXPORT(fourier, ANN_KERNEL(real_fft, real_fft_args), ANN_KERNEL(magnitude, magnitude_args));
