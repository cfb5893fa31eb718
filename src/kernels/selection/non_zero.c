// Counts, or lists the positions of, the elements that are not zero. It tests their bits, a word of them at a time.
#include "kernel.h"

// The input is dense. `zero` is how it stores real zero, and with `is_float` the sign bit does not count. There is one
// unit. The output is one int64 for `count_non_zero`, and [rank, count] of them, padded with zeros, for `non_zero`.
ANN_ARGUMENTS(non_zero_args, {
    ann_tensor input, output;
    ptrdiff_t input_bytes, element_bytes, rank, count;
    ptrdiff_t sizes[8];
    int32_t zero;
    bool is_float;
});

enum { WORD = sizeof(uint64_t) };

typedef struct {
    const char *input;
    ptrdiff_t bytes;
    uint64_t zeros, top_bits, counted_top_bits;
} scanner;

ANN_INLINE scanner make_scanner(const non_zero_args *args, const ann_task *task) {
    const int bits = 8 * (int)args->element_bytes;
    const uint64_t element = UINT64_MAX >> (64 - bits), ones = UINT64_MAX / element, top_bits = ones << (bits - 1);
    const uint64_t zeros = ((uint64_t)args->zero & element) * ones;
    return (scanner){ann_address(task, args->input), args->input_bytes, zeros, top_bits, args->is_float ? 0 : top_bits};
}

// The top bit of each element that is not zero, in the word at byte `at`.
ANN_INLINE uint64_t marks_at(const scanner *s, ptrdiff_t at) {
    uint64_t word;
    if (ANN_UNLIKELY(at + WORD > s->bytes)) {
        uint64_t last = s->zeros;
        memcpy(&last, s->input + at, (size_t)(s->bytes - at));
        word = last;
    } else {
        memcpy(&word, s->input + at, WORD);
    }
    word ^= s->zeros;
    const uint64_t carried = (word & ~s->top_bits) + ~s->top_bits;  // any lower bit carries into the top one
    return (carried & s->top_bits) | (word & s->counted_top_bits);
}

static void count_non_zero(const void *arguments, const ann_task *task) {
    const non_zero_args *args = arguments;
    const scanner s = make_scanner(args, task);
    int64_t count = 0;
    for (ptrdiff_t at = 0; at < s.bytes; at += WORD) count += __builtin_popcountll(marks_at(&s, at));
    *(int64_t *)ann_address(task, args->output) = count;
}

static void non_zero(const void *arguments, const ann_task *task) {
    const non_zero_args *args = arguments;
    const scanner s = make_scanner(args, task);
    const ptrdiff_t count = args->count, last = args->rank - 1, width = args->sizes[last];
    const int shift = __builtin_ctz((unsigned)args->element_bytes);
    int64_t *output = ann_address(task, args->output);
    ptrdiff_t found = 0, row_end = 0, row[8];
    for (ptrdiff_t at = 0; at < s.bytes && found < count; at += WORD) {
        for (uint64_t marks = marks_at(&s, at); marks && found < count; marks &= marks - 1, found++) {
            const ptrdiff_t index = (at + __builtin_ctzll(marks) / 8) >> shift;
            if (index >= row_end) {
                ptrdiff_t rest = index / width;
                row_end = (rest + 1) * width;
                for (ptrdiff_t axis = last; axis-- > 0; rest /= args->sizes[axis]) row[axis] = rest % args->sizes[axis];
            }
            for (ptrdiff_t axis = 0; axis < last; axis++) output[axis * count + found] = row[axis];
            output[last * count + found] = index - (row_end - width);
        }
    }
    for (ptrdiff_t axis = 0; axis <= last && found < count; axis++) {
        memset(output + axis * count + found, 0, (size_t)(count - found) * sizeof *output);
    }
}

ANN_EXPORT(non_zero, ANN_KERNEL(count_non_zero, non_zero_args), ANN_KERNEL(non_zero, non_zero_args));
