// 8 bits in ARMv7's 16 registers. vmull and vmlal make 16-bit sums of two products, and vpadal adds those in pairs.
//
// Most of these cores run in order, so the tile goes in squares of two rows by two vectors: four sums hide one
// another's latency, and what the next square needs is loaded while the products are on their way.
#pragma once

typedef int8_t operand;
typedef int8_t weight;
typedef vi sums;

enum { DEPTH_GROUP = 4, DEPTH_STEP = 4, OPERAND_OFFSET = 0, STAGED_PER_VECTOR = VECTOR_BYTES, MACS_PER_CYCLE = 4 };

#define TILE_ROWS 6, 4, 2, 2
#define PREFERRED_VECTORS 2

ANN_INLINE void stage_vector(operand *target, const element *source) { vb_store(target, vb_load(source)); }

ANN_INLINE vi add_operands(vi total, vb operands) { return vpadalq_s16(total, vpaddlq_s8(operands)); }

// Both loads put each column's first two bytes in the lower half of a register, and its other two in the upper.
ANN_INLINE vb next_operands(const operand **a) {
    vb pairs;
    __asm__ volatile("vld2.16 {%e0[], %f0[]}, [%1]!" : "=w"(pairs), "+r"(*a) : : "memory");
    return pairs;
}

ANN_INLINE vb next_weights(const weight **w) {
    vb pairs;
    __asm__ volatile("vld2.16 {%e0, %f0}, [%1]!" : "=w"(pairs), "+r"(*w) : : "memory");
    return pairs;
}

// The eight registers that the sums leave. GCC fits them only if each is one variable from start to end, so even an
// instruction that only writes a product claims to read it.
typedef struct {
    vb factors[2], weights[2];
    vs products[2][2];
} square;

#define EACH_IN_SQUARE(instruction, ...)                                                       \
    ANN_UNROLL                                                                                 \
    for (int place = 0; place < 4; place++) {                                                  \
        const int y = place / 2, x = place % 2;                                                \
        if (top + y < rows && left + x < vectors) __asm__ volatile(instruction : __VA_ARGS__); \
    }
#define MULTIPLY(instruction) \
    EACH_IN_SQUARE(instruction, "+w"(s->products[y][x]) : "w"(s->factors[y]), "w"(s->weights[x]))
#define ADD_PRODUCTS() EACH_IN_SQUARE("vpadal.s16 %q0, %q1", "+w"(tile[top + y][left + x]) : "w"(s->products[y][x]))

// A tile is one square high or one wide, so its squares share their weights or their operands.
ANN_INLINE void load_square(square *s, const operand *a[], const weight **w, const int top, const int left,
                            const int rows, const int vectors) {
    ANN_UNROLL
    for (int side = 0; side < 2; side++) {
        if (top == 0 && left + side < vectors) s->weights[side] = next_weights(w);
        if (left == 0 && top + side < rows) s->factors[side] = next_operands(&a[top + side]);
    }
}

// Two products of -128 by -128 overflow 16 bits, so weights that have that value take their products `singly`.
ANN_INLINE void multiply_step(sums tile[][MAX_TILE_VECTORS], square *s, const operand *a[], const weight **w,
                              const int rows, const int vectors, const bool singly, const bool is_last) {
    const int count = ((rows > vectors ? rows : vectors) + 1) / 2, down = rows > 2 ? 2 : 0, across = 2 - down;
    ANN_UNROLL
    for (int index = 0; index < count; index++) {
        const int top = index * down, left = index * across, next = (index + 1) % count;
        MULTIPLY("vmull.s8 %q0, %e1, %e2")
        if (singly) {
            ADD_PRODUCTS()
            MULTIPLY("vmull.s8 %q0, %f1, %f2")
        } else {
            MULTIPLY("vmlal.s8 %q0, %f1, %f2")
        }
        if (next > 0 || !is_last) load_square(s, a, w, next * down, next * across, rows, vectors);
        ADD_PRODUCTS()
    }
}

ANN_INLINE const weight *multiply_pairs(sums tile[][MAX_TILE_VECTORS], const operand *const starts[], const weight *w,
                                        ptrdiff_t depth, lookahead *ahead, const int rows, const int vectors,
                                        const bool singly) {
    size_t steps = (size_t)depth / DEPTH_STEP;
    if (steps == 0) return w;
    const operand *a[MAX_TILE_ROWS];
    ANN_UNROLL
    for (int m = 0; m < rows; m++) a[m] = starts[m];
    square s;
    __asm__("" : "=w"(s.products[0][0]), "=w"(s.products[0][1]), "=w"(s.products[1][0]), "=w"(s.products[1][1]));
    load_square(&s, a, &w, 0, 0, rows, vectors);
    while (--steps > 0) {
        multiply_step(tile, &s, a, &w, rows, vectors, singly, false);
        look_ahead(ahead, DEPTH_STEP, vectors);
    }
    multiply_step(tile, &s, a, &w, rows, vectors, singly, true);
    return w;
}

#define multiply(...) multiply_pairs(__VA_ARGS__, false)
#define multiply_extreme(...) multiply_pairs(__VA_ARGS__, true)
