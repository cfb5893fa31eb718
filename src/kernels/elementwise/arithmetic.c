// Element-wise layers of one or two operands, which broadcast.
#include "elementwise/runs.h"
#include "movement/walk.h"

ANN_ARGUMENTS(unary_args, {
    walk_args walk;
    activation_args activation;
});

static void unary_run(const void *arguments, void *const operands[], ptrdiff_t count) {
    ANN_NAME(activate)(arguments, operands[1], operands[0], count);
}

static void unary(const void *arguments, const ann_task *task) {
    const unary_args *args = arguments;
    ANN_SHARED(map)(&args->walk, task, unary_run, &args->activation);
}

#if !defined(ANN_Q8)
// The activation of operand 1 times operand 2, in pieces that stay in L1.
static void gated_run(const void *arguments, void *const operands[], ptrdiff_t count) {
    element gates[STAGE_ELEMENTS];
    for (ptrdiff_t first = 0; first < count; first += STAGE_ELEMENTS) {
        const ptrdiff_t length = ann_min(STAGE_ELEMENTS, count - first);
        const element *values = (const element *)operands[2] + first;
        element *out = (element *)operands[0] + first;
        ANN_NAME(activate)(arguments, (const element *)operands[1] + first, gates, length);
        ptrdiff_t at = 0;
        for (; at + REAL_LANES <= length; at += REAL_LANES)
            vr_write(out + at, vr_read(gates + at) * vr_read(values + at));
        const ptrdiff_t left = length - at;
        if (left) vr_write_n(out + at, vr_read_n(gates + at, left) * vr_read_n(values + at, left), left);
    }
}

static void gated(const void *arguments, const ann_task *task) {
    const unary_args *args = arguments;
    ANN_SHARED(map)(&args->walk, task, gated_run, &args->activation);
}
#endif

ANN_ARGUMENTS(binary_args, {
    walk_args walk;
    operation_args operation;
});

static void binary_run(const void *arguments, void *const operands[], ptrdiff_t count) {
    ANN_NAME(combine_rows)(arguments, &(binary_rows){operands[0], operands[1], operands[2], count, 1, 0, 0});
}

static void binary(const void *arguments, const ann_task *task) {
    const binary_args *args = arguments;
    ANN_SHARED(map)(&args->walk, task, binary_run, &args->operation);
}

#if defined(ANN_Q8)
ANN_EXPORT(arithmetic, ANN_KERNEL(unary, unary_args), ANN_KERNEL(binary, binary_args));
#else
ANN_EXPORT(arithmetic, ANN_KERNEL(unary, unary_args), ANN_KERNEL(gated, unary_args), ANN_KERNEL(binary, binary_args));
#endif
