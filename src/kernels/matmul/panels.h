// Packing floats of any strides for the GEMM.
#pragma once

#include "matmul/band.h"
#include "movement/walk.h"

#if !defined(ANN_Q8)
_Static_assert(DEPTH_STEP == 1, "panels of floats have no rows of padding");

// Packs `count` columns of a matrix of `depth` rows as one panel. The bias may be NULL.
ANN_INLINE void pack_float_panel(char *panel, plane source, ptrdiff_t depth, ptrdiff_t count, const element *bias) {
    const ptrdiff_t pitch = round_up(count, REAL_LANES) * ELEMENT_BYTES;
    memset(panel, 0, (size_t)(count % REAL_LANES ? pitch * (1 + depth) : pitch));
    if (bias) memcpy(panel, bias, (size_t)(count * ELEMENT_BYTES));
    ANN_SHARED(copy_patch)(&(plane){panel + pitch, pitch, ELEMENT_BYTES}, &source, depth, count, ELEMENT_BYTES);
}
#endif
