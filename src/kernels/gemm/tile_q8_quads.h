// 8 bits on x86, four to a lane: by VNNI, or in q7 by AVX2. Both want unsigned operands, so staging adds 128 and the
// bias takes it back.
#pragma once

typedef uint8_t operand;
typedef int8_t weight;
typedef vi sums;

enum { DEPTH_GROUP = 4, DEPTH_STEP = 4, OPERAND_OFFSET = 128, STAGED_PER_VECTOR = VECTOR_BYTES };

#if defined(ANN_Q7)
enum { MACS_PER_CYCLE = 38 };
#define TILE_ROWS 8, 5, 3, 0
#define PREFERRED_VECTORS 2

// vpmaddubsw saturates unless each two neighbouring weights add up to at most 128 in size. In one statement, or
// compilers hoist the multiplies and spill the tile.
ANN_INLINE vi add_quad_products(vi total, vi a, vb b) {
    vi products;
    __asm__("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
            : "+x"(total), "=&x"(products)
            : "x"(a), "x"(b), "x"(vs_set(1)));
    return total;
}
#else
enum { MACS_PER_CYCLE = 80 };
#define TILE_ROWS 8, 8, 8, 6
#define PREFERRED_VECTORS 4
#endif

ANN_INLINE void stage_vector(operand *target, const element *source) { vb_store(target, vb_load(source) ^ INT8_MIN); }

ANN_INLINE vi add_operands(vi total, vb operands) { return add_quad_products(total, (vi)operands, vb_set(1)); }

ANN_INLINE const weight *multiply(sums tile[][MAX_TILE_VECTORS], const operand *const a[], const weight *w,
                                  ptrdiff_t depth, lookahead *ahead, const int rows, const int vectors) {
    for (ptrdiff_t k = 0; k < depth; k += DEPTH_GROUP, w += vectors * VECTOR_BYTES) {
        look_ahead(ahead, DEPTH_GROUP, vectors);
        vb b[MAX_TILE_VECTORS];
        ANN_UNROLL
        for (int v = 0; v < vectors; v++) b[v] = vb_load(w + v * VECTOR_BYTES);
        ANN_UNROLL
        for (int m = 0; m < rows; m++) {
            const vi quad = vi_set(load_word(a[m] + k));
            ANN_UNROLL
            for (int v = 0; v < vectors; v++) tile[m][v] = add_quad_products(tile[m][v], quad, b[v]);
        }
    }
    return w;
}
