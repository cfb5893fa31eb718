// C = A x B for every convolution and matrix product, in register tiles.
//
// A is never unfolded: row m of it is `tap_count` runs of `depth` operands, each at `a + a_offsets[m] + taps[t]`.
// B is packed in panels of `panel_vectors` vectors of columns, the last one as narrow as it can be. A panel holds a
// header and then its weights as [taps][depth / DEPTH_GROUP][columns][DEPTH_GROUP]. The header is the bias as elements,
// or in q8 an int32 bias and then a float scale for each column.
#pragma once

#include "simd/precision.h"

enum { MAX_TILE_ROWS = 8, MAX_TILE_VECTORS = 4 };

// While one panel is multiplied, the next is fetched into the L2 cache at an even pace, and with no line left out.
enum { LINE_BYTES = 64, BYTES_PER_PREFETCH = VECTOR_BYTES > 16 ? 128 : 256 };  // of the weights that a tile reads

typedef struct {
    uintptr_t next;
    ptrdiff_t pace;  // for each prefetch
} lookahead;

// `ahead` may be NULL, as a constant.
ANN_INLINE void prefetch_for(lookahead *ahead, const int bytes_read) {
    if (!ahead) return;
    const int count = (bytes_read + BYTES_PER_PREFETCH - 1) / BYTES_PER_PREFETCH;
    ANN_UNROLL
    for (int index = 0; index < count; index++) {
        __builtin_prefetch((const void *)ahead->next, 0, 2);
        ahead->next += (uintptr_t)(ahead->pace * bytes_read / (count * BYTES_PER_PREFETCH));
    }
}

#define look_ahead(ahead, depth, vectors) prefetch_for(ahead, (depth) * (vectors)*REAL_LANES * (int)sizeof(weight))

// A tile header defines the types `operand`, `weight` and `sums`; DEPTH_GROUP; DEPTH_STEP, which divides `depth`;
// TILE_ROWS, by number of vectors; PREFERRED_VECTORS; MACS_PER_CYCLE, roughly; OPERAND_OFFSET, which staging adds; and
//   stage_vector(target, source)                  converts STAGED_PER_VECTOR elements to operands
//   multiply(tile, a, w, depth, ahead, rows, vectors)    adds one tap's products, and returns the next tap's `w`
#if defined(ANN_BF16)
#include "gemm/tile_mmla.h"
#elif defined(ANN_ARMV7) && (!defined(ANN_Q8) || defined(ANN_WIDE_GEMM))
#include "gemm/tile_armv7_lanes.h"
#elif defined(ANN_ARMV7)
#include "gemm/tile_q8_armv7.h"
#elif !defined(ANN_Q8)
#include "gemm/tile_float.h"
#elif defined(ANN_WIDE_GEMM)
#include "gemm/tile_wide.h"
#elif defined(ANN_AVX512) || defined(ANN_Q7)
#include "gemm/tile_q8_quads.h"
#elif defined(ANN_AVX2)
#include "gemm/tile_q8_avx2.h"
#elif defined(ANN_I8MM)
#include "gemm/tile_mmla.h"
#elif defined(ANN_DOTPROD)
#include "gemm/tile_q8_dotprod.h"
#elif defined(ANN_NEON)
#include "gemm/tile_q8_neon.h"
#else
#include "gemm/tile_q8_portable.h"
#endif

#if defined(ANN_WIDE_GEMM)
enum { HEADER_BYTES = 0, OPERAND_OFFSET = 0 };
#elif defined(ANN_Q8)
enum { HEADER_BYTES = sizeof(int32_t) + sizeof(float) };  // per column
#else
enum { HEADER_BYTES = sizeof(element) };
#endif

typedef enum {
    GEMM_TENSOR,  // elements, exactly `columns` of them per row
    GEMM_REALS,   // whole vectors of reals, `vector_stride` bytes apart; in q8, rounded steps from the zero point
    GEMM_SUMS,    // whole vectors of sums, `vector_stride` bytes apart, neither scaled nor clamped
} gemm_output;

typedef struct {
    ptrdiff_t rows, columns;

    const char *a;
    const ptrdiff_t *a_offsets, *taps;
    ptrdiff_t tap_count, depth;
    bool sums_taps_apart;      // float16: each tap's products are added up by themselves, which rounds less
    const int32_t *row_terms;  // q8, optional: added to each row's sums

    const char *panels;
    ptrdiff_t panel_vectors;
    ptrdiff_t panel_stride;    // if the job takes only a part of each panel's depth; else 0
    const char *upcoming;      // the panel that the next job starts with, if that is not the one after this job's last
    bool has_extreme_weights;  // q8: some weight is -128
    float magnitude;           // q8: the greatest sum of the sizes of a column's weights, or 0 if unknown
    bool omits_bias;           // floats: the headers are not read, so a panel may be any run of rows of weights

    char *c;
    const ptrdiff_t *c_offsets;
    gemm_output output;
    ptrdiff_t vector_stride;
    const char *residual;  // float GEMM_TENSOR, optional: added before the clamp
    const ptrdiff_t *residual_offsets;
    float low, high;  // in q8, stored values
    int zero_point;
} gemm_job;

ANN_INLINE ptrdiff_t gemm_column_bytes(ptrdiff_t tap_count, ptrdiff_t depth) {
    return HEADER_BYTES + tap_count * depth * (ptrdiff_t)sizeof(weight);
}

// The panel that starts at `column`.
ANN_INLINE const char *gemm_panel(const char *panels, ptrdiff_t column, ptrdiff_t tap_count, ptrdiff_t depth) {
    return panels + column * gemm_column_bytes(tap_count, depth);
}

#if defined(ANN_WIDE_GEMM)
#define gemm ANN_NAME(gemm_wide)
#else
#define gemm ANN_NAME(gemm)
#endif
void gemm(const gemm_job *job);

ANN_ARGUMENTS(describe_args, { ptrdiff_t *facts; });

// In the order of the planner's `Tiles`.
ANN_INLINE void gemm_describe(const describe_args *args) {
    const ptrdiff_t rows[] = {TILE_ROWS}, converts = sizeof(operand) != sizeof(element) || OPERAND_OFFSET != 0;
    const ptrdiff_t facts[] = {REAL_LANES,   DEPTH_STEP, sizeof(operand), sizeof(weight),
                               HEADER_BYTES, converts,   MACS_PER_CYCLE,  PREFERRED_VECTORS,
                               rows[0],      rows[1],    rows[2],         rows[3]};
    memcpy(args->facts, facts, sizeof facts);
}

#if !defined(ANN_WIDE_GEMM)
ANN_INLINE void stage_run(operand *target, const element *source, ptrdiff_t count) {
    if (ANN_UNLIKELY(count < STAGED_PER_VECTOR)) {
        element narrow[STAGED_PER_VECTOR] = {0};
        operand staged[STAGED_PER_VECTOR];
        copy_below(narrow, source, count * ELEMENT_BYTES, sizeof narrow);
        stage_vector(staged, narrow);
        copy_below(target, staged, count * (ptrdiff_t)sizeof(operand), sizeof staged);
        return;
    }
    const ptrdiff_t last = count - STAGED_PER_VECTOR;
    for (ptrdiff_t at = 0; at < last; at += STAGED_PER_VECTOR) stage_vector(target + at, source + at);
    stage_vector(target + last, source + last);
}

#if defined(ANN_Q8)
// Writes `factor` times the sum of each row's operands, which corrects for the weights' zero point. It reads each run
// up to a whole vector, and writes up to three terms too many.
#define gemm_row_terms ANN_NAME(gemm_row_terms)
void gemm_row_terms(const gemm_job *job, int32_t factor, int32_t *terms);
#endif
#endif
