// Operations on two operands.
#include "elementwise/leak.h"
#include "elementwise/operations.h"
#include "elementwise/runs.h"
#include "simd/reals.h"

ANN_INLINE vr apply(binary_operation op, vr a, vr b) {
    // clang-format off
    switch (op) {
        case BINARY_SUB:     return a - b;
        case BINARY_MUL:     return a * b;
        case BINARY_DIV:     return a / b;
        case BINARY_MAXIMUM: return (vr)((vi)vr_max(a, b) | (vi)(a != a));  // all ones is a NaN
        case BINARY_MINIMUM: return (vr)((vi)vr_min(a, b) | (vi)(a != a));
        case BINARY_SQ_DIFF: return (a - b) * (a - b);
        default:             return leak(a, b);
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

ANN_INLINE constants constants_of(const operation_args *args) {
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

ANN_INLINE constants constants_of(const operation_args *args) {
    return (constants){vr_set(args->add.low), vr_set(args->add.high)};
}

ANN_INLINE vr compute(binary_operation op, const constants *c, vr a, vr b) {
    return vr_clamp(apply(op, a, b), c->low, c->high);
}
#endif

ANN_INLINE void compute_rows(binary_operation op, const operation_args *args, binary_rows job) {
    const constants c = constants_of(args);
    const element *b = job.b;
    for (; job.rows > 0; job.rows--, job.a += job.a_stride, job.out += job.out_stride) {
        const element *a = (const element *)job.a;
        element *out = (element *)job.out;
        ptrdiff_t at = 0;
        for (; at + STEP <= job.count; at += STEP) WRITE(out + at, compute(op, &c, READ(a + at), READ(b + at)));
        const ptrdiff_t left = job.count - at;
        if (left > 0) WRITE_N(out + at, compute(op, &c, READ_N(a + at, left), READ_N(b + at, left)), left);
    }
}

static void add_rows(const add_args *args, binary_rows job) {
    for (; job.rows > 0; job.rows--, job.a += job.a_stride, job.out += job.out_stride)
        ANN_NAME(add_run)(args, (const element *)job.a, job.b, (element *)job.out, job.count);
}

static void combine(const operation_args *args, const binary_rows *job) {
    // clang-format off
    switch (args->kind) {
        case BINARY_MUL:            compute_rows(BINARY_MUL, args, *job); break;
        case BINARY_DIV:            compute_rows(BINARY_DIV, args, *job); break;
        case BINARY_MAXIMUM:        compute_rows(BINARY_MAXIMUM, args, *job); break;
        case BINARY_MINIMUM:        compute_rows(BINARY_MINIMUM, args, *job); break;
        case BINARY_SQ_DIFF:        compute_rows(BINARY_SQ_DIFF, args, *job); break;
        case BINARY_PRELU:          compute_rows(BINARY_PRELU, args, *job); break;
#if defined(ANN_Q8)  // where a difference is a sum with a negative scale
        case BINARY_STORED_MAXIMUM: compute_rows(BINARY_STORED_MAXIMUM, args, *job); break;
        case BINARY_STORED_MINIMUM: compute_rows(BINARY_STORED_MINIMUM, args, *job); break;
#else
        case BINARY_SUB:            compute_rows(BINARY_SUB, args, *job); break;
#endif
        default:                    add_rows(&args->add, *job);
    }
    // clang-format on
}

// Part of a vector is slow, so short rows that follow one another are joined, beside as many copies of `b`.
void ANN_NAME(combine_rows)(const operation_args *args, const binary_rows *job) {
    enum { LONGEST_JOINED = 4 * STEP };
    const ptrdiff_t bytes = job->count * ELEMENT_BYTES, ragged = job->count % STEP;
    const ptrdiff_t copies = ragged ? STEP >> __builtin_ctz((unsigned)ragged) : 1;  // that end with a whole vector
    binary_rows rest = *job;
    if (ragged && job->count < LONGEST_JOINED && job->rows > copies && job->a_stride == bytes &&
        job->out_stride == bytes) {
        element repeated[LONGEST_JOINED * STEP];
        for (ptrdiff_t copy = 0; copy < copies; copy++) memcpy(repeated + copy * job->count, job->b, (size_t)bytes);
        const ptrdiff_t joined = job->rows / copies, stride = copies * bytes;
        combine(args, &(binary_rows){job->out, job->a, repeated, copies * job->count, joined, stride, stride});
        rest.out += joined * stride, rest.a += joined * stride, rest.b = repeated;
        rest.count *= job->rows % copies, rest.rows = 1;
    }
    combine(args, &rest);
}
