// Copies between two strided layouts.
#include "movement/walk.h"
#include "simd/simd.h"

ANN_ARGUMENTS(copy_args, { walk_args walk; });

static void copy(const void *arguments, const ann_task *task) {
    const walk_args *walk = &((const copy_args *)arguments)->walk;
    const operand_args *target = &walk->operands[0], *source = &walk->operands[1];
    // A state that grows is the beginning of its next value already.
    if (ann_address(task, target->tensor) == ann_address(task, source->tensor) &&
        !memcmp(target->strides, source->strides, (size_t)walk->rank * sizeof(ptrdiff_t)))
        return;
    patch p;
    for (start_walk(&p, walk, task); next_patch(&p, walk, task);) {
        ANN_SHARED(copy_patch)(&p.planes[0], &p.planes[1], p.rows, p.columns, walk->operands[0].element_bytes);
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
    _Pragma("GCC unroll 4") for (; at + VECTOR_BYTES <= task->end; at += VECTOR_BYTES)
        vb_store(target + at, vb_load(source + at) ^ INT8_MIN);
    vb_store_n(target + at, vb_load_n(source + at, task->end - at) ^ INT8_MIN, task->end - at);
}

ANN_EXPORT(copy, ANN_KERNEL(copy, copy_args), ANN_KERNEL(flip, flip_args));
