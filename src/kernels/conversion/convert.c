// Quantises, dequantises, requantises and changes the width of floats.
#include "conversion/floats.h"
#include "movement/walk.h"

enum { CHUNK = 512 };

ANN_ARGUMENTS(convert_args, {
    walk_args walk;
    format_args source, target;
});

static void convert_run(const void *arguments, void *const operands[], ptrdiff_t count) {
    const convert_args *args = arguments;
    _Alignas(64) float buffer[CHUNK];
    for (ptrdiff_t at = 0; at < count; at += CHUNK) {
        const ptrdiff_t length = ann_min(CHUNK, count - at);
        const char *source = (const char *)operands[1] + at * args->source.element_bytes;
        char *target = (char *)operands[0] + at * args->target.element_bytes;
        const float *values =
            ANN_SHARED(read_floats)(&args->source, source, floats_for(&args->target, target, buffer), length);
        ANN_SHARED(write_floats)(&args->target, target, values, length);
    }
}

static void convert(const void *arguments, const ann_task *task) {
    ANN_SHARED(map)(&((const convert_args *)arguments)->walk, task, convert_run, arguments);
}

ANN_EXPORT(convert, ANN_KERNEL(convert, convert_args));
