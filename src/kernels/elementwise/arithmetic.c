// Element-wise layers of one or two operands, which broadcast.
#include "elementwise/operations.h"
#include "elementwise/runs.h"
#include "movement/walk.h"
#include "simd/reals.h"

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

// `add` bounds every operation. The scales and zero points are for q8, in the order of the operands.
ANN_ARGUMENTS(binary_args, {
    walk_args walk;
    int32_t operation;
    add_args add;
    float scales[3];
    int32_t zero_points[3];
});

ANN_INLINE vr apply(binary_operation op, vr a, vr b) {
    const vr zero = vr_set(0);
    // clang-format off
    switch (op) {
        case BINARY_SUB:     return a - b;
        case BINARY_MUL:     return a * b;
        case BINARY_DIV:     return a / b;
        case BINARY_MAXIMUM: return (vr)((vi)vr_max(a, b) | (vi)(a != a));  // all ones is a NaN
        case BINARY_MINIMUM: return (vr)((vi)vr_min(a, b) | (vi)(a != a));
        case BINARY_SQ_DIFF: return (a - b) * (a - b);
        default:             return vr_min(zero, a) * b + vr_max(zero, a);
    }
    // clang-format on
}

#if defined(ANN_Q8)
enum { STEP = VECTOR_BYTES };
#define READ vb_load
#define READ_N vb_load_n
#define WRITE vb_store
#define WRITE_N vb_store_n

typedef struct {
    int low, high, zero_points[3];
    float scales[3];
} constants;

ANN_INLINE constants constants_of(const binary_args *args) {
    const int32_t *zero_points = args->zero_points;
    return (constants){(int)args->add.low,
                       (int)args->add.high,
                       {zero_points[0], zero_points[1], zero_points[2]},
                       {1 / args->scales[0], args->scales[1], args->scales[2]}};
}

ANN_INLINE vb compute(binary_operation op, const constants *c, vb a, vb b) {
    if (op == BINARY_STORED_MAXIMUM || op == BINARY_STORED_MINIMUM) {
        const vb chosen = op == BINARY_STORED_MAXIMUM ? vb_max(a, b) : vb_min(a, b);
        return vb_min(vb_max(chosen, vb_set((int8_t)c->low)), vb_set((int8_t)c->high));
    }
    const quantizer q = make_quantizer(c->zero_points[0], c->low, c->high);
    vf x[4], y[4];
    if (op == BINARY_MUL) {
        vf_multiply_bytes(x, a, c->zero_points[1], b, c->zero_points[2]);
        ANN_UNROLL
        for (int part = 0; part < 4; part++) x[part] *= c->scales[1] * c->scales[0] * c->scales[2];
        return vb_quantize(x, &q);
    }
    vf_dequantize(x, a, c->zero_points[1], c->scales[1]);
    vf_dequantize(y, b, c->zero_points[2], c->scales[2]);
    ANN_UNROLL
    for (int part = 0; part < 4; part++) {
        x[part] = apply(op, x[part], y[part]) * c->scales[0];
        if (op == BINARY_DIV) x[part] = (vf)((vi)x[part] & (x[part] == x[part]));
    }
    return vb_quantize(x, &q);
}

#else
enum { STEP = REAL_LANES };
#define READ vr_read
#define READ_N vr_read_n
#define WRITE vr_write
#define WRITE_N vr_write_n

typedef struct {
    vr low, high;
} constants;

ANN_INLINE constants constants_of(const binary_args *args) {
    return (constants){vr_set(args->add.low), vr_set(args->add.high)};
}

ANN_INLINE vr compute(binary_operation op, const constants *c, vr a, vr b) {
    return vr_clamp(apply(op, a, b), c->low, c->high);
}
#endif

ANN_INLINE void compute_run(binary_operation op, const binary_args *args, void *const operands[], ptrdiff_t count) {
    const constants c = constants_of(args);
    const element *a = operands[1], *b = operands[2];
    element *out = operands[0];
    for (; count >= STEP; count -= STEP, a += STEP, b += STEP, out += STEP)
        WRITE(out, compute(op, &c, READ(a), READ(b)));
    if (count > 0) WRITE_N(out, compute(op, &c, READ_N(a, count), READ_N(b, count)), count);
}

static void binary_run(const void *arguments, void *const operands[], ptrdiff_t count) {
    const binary_args *args = arguments;
    // clang-format off
    switch (args->operation) {
        case BINARY_MUL:            compute_run(BINARY_MUL, args, operands, count); break;
        case BINARY_DIV:            compute_run(BINARY_DIV, args, operands, count); break;
        case BINARY_MAXIMUM:        compute_run(BINARY_MAXIMUM, args, operands, count); break;
        case BINARY_MINIMUM:        compute_run(BINARY_MINIMUM, args, operands, count); break;
        case BINARY_SQ_DIFF:        compute_run(BINARY_SQ_DIFF, args, operands, count); break;
        case BINARY_PRELU:          compute_run(BINARY_PRELU, args, operands, count); break;
#if defined(ANN_Q8)  // where a difference is a sum with a negative scale
        case BINARY_STORED_MAXIMUM: compute_run(BINARY_STORED_MAXIMUM, args, operands, count); break;
        case BINARY_STORED_MINIMUM: compute_run(BINARY_STORED_MINIMUM, args, operands, count); break;
#else
        case BINARY_SUB:            compute_run(BINARY_SUB, args, operands, count); break;
#endif
        default:                    ANN_NAME(add_run)(&args->add, operands[1], operands[2], operands[0], count);
    }
    // clang-format on
}

static void binary(const void *arguments, const ann_task *task) {
    ANN_SHARED(map)(&((const binary_args *)arguments)->walk, task, binary_run, arguments);
}

#if defined(ANN_Q8)
ANN_EXPORT(arithmetic, ANN_KERNEL(unary, unary_args), ANN_KERNEL(binary, binary_args));
#else
ANN_EXPORT(arithmetic, ANN_KERNEL(unary, unary_args), ANN_KERNEL(gated, unary_args), ANN_KERNEL(binary, binary_args));
#endif
