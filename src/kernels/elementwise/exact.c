// Element-wise work that rounds nothing: integer arithmetic, comparisons, logic, selection and casts of plain values.
#include "elementwise/operations.h"
#include "movement/walk.h"

// `type` is that of the last operand. EXACT_SELECT goes by the size of an element alone.
ANN_ARGUMENTS(exact_args, {
    walk_args walk;
    int32_t operation, type;
});

typedef struct {
    const exact_args *args;
    atomic_bool *rejected;
} context;

enum { BLOCK = 16 };

// Sets each `out[i]` to an expression of `a[i]` and `b[i]`. Compilers vectorise the loop of fixed length, whose
// results cannot overlap its operands.
#define EACH(result, type, expression)                                                                      \
    {                                                                                                       \
        result *out = operands[0], block[BLOCK];                                                            \
        __attribute__((unused)) const type *a = operands[first], *b = operands[last];                       \
        ptrdiff_t at = 0;                                                                                   \
        for (; at + BLOCK <= count; at += BLOCK) {                                                          \
            for (ptrdiff_t lane = 0, i = at; lane < BLOCK; lane++, i++) block[lane] = (result)(expression); \
            memcpy(out + at, block, sizeof block);                                                          \
        }                                                                                                   \
        for (ptrdiff_t i = at; i < count; i++) out[i] = (result)(expression);                               \
        return;                                                                                             \
    }

// Sums and products wrap, which C defines only for the unsigned type.
#define ARITHMETIC(type, wrapping)                  \
    case EXACT_ADD:                                 \
        EACH(wrapping, wrapping, a[i] + b[i])       \
    case EXACT_SUB:                                 \
        EACH(wrapping, wrapping, a[i] - b[i])       \
    case EXACT_MUL:                                 \
        EACH(wrapping, wrapping, a[i] * b[i])       \
    case EXACT_MAXIMUM:                             \
        EACH(type, type, a[i] > b[i] ? a[i] : b[i]) \
    case EXACT_MINIMUM:                             \
        EACH(type, type, a[i] < b[i] ? a[i] : b[i]) \
    case EXACT_DIV:                                 \
    case EXACT_FLOOR_DIV:                           \
    case EXACT_FLOOR_MOD:                           \
    case EXACT_TRUNCATE_MOD:                        \
        EACH(type, type, divide(c, a[i], b[i]))

#define COMPARISONS(type)                 \
    case EXACT_EQUAL:                     \
        EACH(uint8_t, type, a[i] == b[i]) \
    case EXACT_NOT_EQUAL:                 \
        EACH(uint8_t, type, a[i] != b[i]) \
    case EXACT_LESS:                      \
        EACH(uint8_t, type, a[i] < b[i])  \
    case EXACT_LESS_OR_EQUAL:             \
        EACH(uint8_t, type, a[i] <= b[i]) \
    case EXACT_TO_BOOL:                   \
        EACH(uint8_t, type, a[i] != 0)

#define CASTS(type, value)         \
    case EXACT_TO_INT32:           \
        EACH(int32_t, type, value) \
    case EXACT_TO_INT64:           \
        EACH(int64_t, type, value) \
    case EXACT_TO_FLOAT32:         \
        EACH(float, type, value)

static int64_t divide(const context *c, int64_t a, int64_t b) {
    if (ANN_UNLIKELY(b == 0)) {
        atomic_store(c->rejected, true);
        return 0;
    }
    // The smallest integer over -1 would trap.
    const int64_t quotient = b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b, rest = b == -1 ? 0 : a % b;
    const bool rounded_up = rest != 0 && (rest < 0) != (b < 0);
    switch (c->args->operation) {
        case EXACT_FLOOR_DIV:
            return quotient - rounded_up;
        case EXACT_FLOOR_MOD:
            return rounded_up ? rest + b : rest;
        case EXACT_TRUNCATE_MOD:
            return rest;
        default:
            return quotient;
    }
}

// Saturates, and NaN gives 0.
ANN_INLINE int64_t truncate_float(float x, int64_t largest) {
    return x != x ? 0 : x >= (float)largest ? largest : x <= -(float)largest ? -largest - 1 : (int64_t)x;
}

// clang-format off
static void select_run(const void *arguments, void *const operands[], ptrdiff_t count) {
    const uint8_t *condition = operands[1];
    const int first = 2, last = 3;
#define CHOOSE(type) EACH(type, type, b[i] ^ ((a[i] ^ b[i]) & -(type)(condition[i] != 0)))
    switch (((const context *)arguments)->args->walk.operands[0].element_bytes) {
        case 1: CHOOSE(uint8_t)
        case 2: CHOOSE(uint16_t)
        case 4: CHOOSE(uint32_t)
        case 8: CHOOSE(uint64_t)
    }
}

static void exact_run(const void *arguments, void *const operands[], ptrdiff_t count) {
    const context *c = arguments;
    const ptrdiff_t first = 1, last = c->args->walk.operand_count - 1, operation = c->args->operation;
    if (c->args->type == PLAIN_BOOL) {
        switch (operation) {
            case EXACT_EQUAL: EACH(uint8_t, uint8_t, !a[i] == !b[i])
            case EXACT_NOT_EQUAL: EACH(uint8_t, uint8_t, !a[i] != !b[i])
            case EXACT_LOGICAL_AND: EACH(uint8_t, uint8_t, (a[i] != 0) & (b[i] != 0))
            case EXACT_LOGICAL_OR: EACH(uint8_t, uint8_t, (a[i] | b[i]) != 0)
            CASTS(uint8_t, a[i] != 0)
        }
    } else if (c->args->type == PLAIN_INT32) {
        switch (operation) { ARITHMETIC(int32_t, uint32_t) COMPARISONS(int32_t) CASTS(int32_t, a[i]) }
    } else if (c->args->type == PLAIN_INT64) {
        switch (operation) { ARITHMETIC(int64_t, uint64_t) COMPARISONS(int64_t) CASTS(int64_t, a[i]) }
    } else {
        switch (operation) {
            COMPARISONS(float)
            case EXACT_TO_INT32: EACH(int32_t, float, truncate_float(a[i], INT32_MAX))
            case EXACT_TO_INT64: EACH(int64_t, float, truncate_float(a[i], INT64_MAX))
        }
    }
}
// clang-format on

static void exact(const void *arguments, const ann_task *task) {
    const context c = {arguments, task->rejected};
    ANN_SHARED(map)(&c.args->walk, task, c.args->operation == EXACT_SELECT ? select_run : exact_run, &c);
}

ANN_EXPORT(exact, ANN_KERNEL(exact, exact_args));
