// Each addition to a float16 sum rounds it, so a job may ask to have the sum of each tap started from zero.
#pragma once

#include "gemm/strip.h"

#if defined(ANN_NATIVE_F16)
typedef struct {
    sums totals[MAX_TILE_ROWS][MAX_TILE_VECTORS];
} earlier_taps;

// Between two taps. The totals are reached through an opaque pointer, since the registers are the tile's.
ANN_INLINE void put_aside(earlier_taps *earlier, const gemm_job *job, sums tile[][MAX_TILE_VECTORS], bool is_first,
                          const int rows, const int vectors) {
    if (!job->sums_taps_apart) return;
    earlier = opaque(earlier);
    if (!is_first) EACH_SUM(tile[m][v] += earlier->totals[m][v])
    EACH_SUM(earlier->totals[m][v] = tile[m][v]; tile[m][v] = vr_set(0))
}

ANN_INLINE void take_back(earlier_taps *earlier, const gemm_job *job, sums tile[][MAX_TILE_VECTORS], const int rows,
                          const int vectors) {
    if (!job->sums_taps_apart || job->tap_count == 1) return;
    earlier = opaque(earlier);
    EACH_SUM(tile[m][v] += earlier->totals[m][v])
}
#else
typedef char earlier_taps;
#define put_aside(earlier, ...) (void)(earlier)
#define take_back(earlier, ...) (void)(earlier)
#endif
