// Copies between two strided layouts.
#include "simd/simd.h"

// A unit is one run of `run_bytes` contiguous bytes; the runs form an array of `rank` axes.
ANN_ARGUMENTS(copy_args, {
    ann_tensor source, target;
    ptrdiff_t rank, run_bytes;
    ptrdiff_t sizes[8], source_strides[8], target_strides[8];
});

static void copy(const void *arguments, const ann_task *task) {
    const copy_args *args = arguments;
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const char *source = ann_address(task, args->source);
        char *target = ann_address(task, args->target);
        for (ptrdiff_t axis = args->rank - 1, rest = unit; axis >= 0; rest /= args->sizes[axis--]) {
            source += rest % args->sizes[axis] * args->source_strides[axis];
            target += rest % args->sizes[axis] * args->target_strides[axis];
        }
        memcpy(target, source, (size_t)args->run_bytes);
    }
}

// A unit is one byte.
ANN_ARGUMENTS(flip_args, { ann_tensor source, target; });

// Turns uint8 into int8 that is 128 less, and back.
static void flip(const void *arguments, const ann_task *task) {
    const flip_args *args = arguments;
    const int8_t *source = ann_address(task, args->source);
    int8_t *target = ann_address(task, args->target);
    ptrdiff_t at = task->begin;
    for (; at + VECTOR_BYTES <= task->end; at += VECTOR_BYTES) vb_store(target + at, vb_load(source + at) ^ INT8_MIN);
    vb_store_n(target + at, vb_load_n(source + at, task->end - at) ^ INT8_MIN, task->end - at);
}

ANN_EXPORT(copy, ANN_KERNEL(copy, copy_args), ANN_KERNEL(flip, flip_args));
