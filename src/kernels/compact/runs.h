// The sums of a run of 8-bit steps times codes, for one row and a vector of columns. Each instruction set defines:
//
//   TILE_ROWS, TILE_VECTORS                the largest tile that stays in registers
//   BYTE_OFFSET                            what is taken from codes of 8 bits, if they must be signed
//   partial, begin_run(start)              sums on their way
//   add_octet(p, codes, steps, k, bits)    eight more products: codes[0] times four steps from k, codes[1] the rest
//   end_run(p, start, bits)                the sums as 32 bits
#pragma once

#include "compact/arguments.h"
#include "simd/simd.h"

// A run of a row that was rounded to 8 bits: LONG_RUN values if that divides the blocks, and else BLOCK_MULTIPLE.
// Its products are summed as integers, from `start`, which takes the common zero point away.
enum { LONG_RUN = 32 };

typedef struct {
    _Alignas(16) int8_t steps[LONG_RUN];
#if defined(ANN_DOTPROD)
    vi start;  // in every lane, since a broadcast would take the turn of an sdot
#else
    int32_t start;
#endif
    float scale, sum;
} rounded_run;
_Static_assert(sizeof(rounded_run) <= ROUNDED_RUN_BYTES, "the planner makes room for these");

#if defined(ANN_AVX512)
enum { TILE_ROWS = 8, TILE_VECTORS = 1, BYTE_OFFSET = 0 };
typedef vi partial;
#define begin_run vi_set
#define end_run(sums, start, bits) (sums)

ANN_INLINE partial add_octet(partial sums, const vb codes[2], const int8_t *steps, const int k, const int bits) {
    (void)bits;
    sums = add_quad_products(sums, (vi)codes[0], (vb)vi_set(load_word(steps + k)));
    return add_quad_products(sums, (vi)codes[1], (vb)vi_set(load_word(steps + k + 4)));
}

#elif defined(ANN_DOTPROD)
enum { TILE_ROWS = 8, TILE_VECTORS = 1, BYTE_OFFSET = 128 };
typedef vi partial;
#define begin_run(start) (start)
#define end_run(sums, start, bits) (sums)

ANN_INLINE partial add_octet(partial sums, const vb codes[2], const int8_t *steps, const int k, const int bits) {
    (void)bits;
    const vb quads = vb_load(steps + k / 16 * 16);
    return k % 16 ? vdotq_laneq_s32(vdotq_laneq_s32(sums, codes[0], quads, 2), codes[1], quads, 3)
                  : vdotq_laneq_s32(vdotq_laneq_s32(sums, codes[0], quads, 0), codes[1], quads, 1);
}

#elif defined(ANN_NEON)
// Each half holds two columns. Products of nibbles stay in 16 bits throughout, and those of bytes in twos.
enum { TILE_ROWS = 4, TILE_VECTORS = 2, BYTE_OFFSET = 128 };
typedef struct {
    vi low, high;
} partial;
#define begin_run(start) ((partial){0})

ANN_INLINE partial add_octet(partial sums, const vb codes[2], const int8_t *steps, const int k, const int bits) {
    const vb first = (vb)vi_set(load_word(steps + k)), second = (vb)vi_set(load_word(steps + k + 4));
    const bool continues = bits == 4 && k > 0;
    vs low = continues ? vmlal_s8((vs)sums.low, vget_low_s8(codes[0]), vget_low_s8(first))
                       : vmull_s8(vget_low_s8(codes[0]), vget_low_s8(first));
    vs high = continues ? vmlal_high_s8((vs)sums.high, codes[0], first) : vmull_high_s8(codes[0], first);
    low = vmlal_s8(low, vget_low_s8(codes[1]), vget_low_s8(second)), high = vmlal_high_s8(high, codes[1], second);
    return bits == 4 ? (partial){(vi)low, (vi)high}
                     : (partial){vpadalq_s16(sums.low, low), vpadalq_s16(sums.high, high)};
}

ANN_INLINE vi end_run(partial sums, int32_t start, const int bits) {
    return bits == 4 ? vpadalq_s16(vi_set(start), vpaddq_s16((vs)sums.low, (vs)sums.high))
                     : vpaddq_s32(sums.low, sums.high) + start;
}

#else
// Neighbouring products are added in 16 bits, where all of a run's products of nibbles fit.
enum { TILE_ROWS = 4, TILE_VECTORS = 2, BYTE_OFFSET = 128 };
typedef vi partial;
#define begin_run(start) vi_set(0)

#if defined(ANN_AVX2)
// vpmaddubsw takes one side as unsigned, so signed codes hand their signs over. The steps are never -128.
ANN_INLINE vs pair_products(vb codes, vb steps, const int bits) {
    const __m256i w = (__m256i)codes, a = (__m256i)steps;
    return (vs)(bits == 4 ? _mm256_maddubs_epi16(w, a)
                          : _mm256_maddubs_epi16(_mm256_abs_epi8(w), _mm256_sign_epi8(a, w)));
}
#else
ANN_INLINE vs even_bytes(vb x) {
    typedef uint16_t pairs __attribute__((vector_size(VECTOR_BYTES)));
    return (vs)((pairs)x << 8) >> 8;
}

ANN_INLINE vs pair_products(vb codes, vb steps, const int bits) {
    (void)bits;
    return even_bytes(codes) * even_bytes(steps) + ((vs)codes >> 8) * ((vs)steps >> 8);
}
#endif

ANN_INLINE partial add_octet(partial sums, const vb codes[2], const int8_t *steps, const int k, const int bits) {
    ANN_UNROLL
    for (int quad = 0; quad < 2; quad++) {
        const vs pairs = pair_products(codes[quad], (vb)vi_set(load_word(steps + k + 4 * quad)), bits);
        if (bits == 8)
            sums = add_pair_products(sums, pairs, vs_set(1));
        else
            sums = k + quad == 0 ? (vi)pairs : (vi)in_register((vs)sums + pairs);
    }
    return sums;
}

ANN_INLINE vi end_run(partial sums, int32_t start, const int bits) {
    return bits == 4 ? add_pair_products(vi_set(start), (vs)sums, vs_set(1)) : sums + start;
}
#endif

// Sums are far below 2^22. Arm cores convert slowly, so there they count from the bits of a float whose last bit is 1.
#if defined(ANN_NEON)
enum { FIRST_SUM = 0x4B400000 };
ANN_INLINE vf sums_as_floats(vi sums) { return (vf)sums - 0x1.8p23f; }
#else
enum { FIRST_SUM = 0 };
#define sums_as_floats vf_from_int
#endif
