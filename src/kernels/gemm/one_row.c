// One row uses each weight once, so it runs at the speed of memory. A core fetches several distant streams a third
// faster than one, so this takes several panels in turns.
#include "gemm/strip.h"

enum { STREAMS = 4, TURN = sizeof(weight) == 1 ? 16 : 8, VECTORS = PREFERRED_VECTORS };
enum { TURN_BYTES = TURN * VECTORS * REAL_LANES * sizeof(weight), PREFETCH_DISTANCE = 512 };
enum { FEWEST_PREFETCHED_BYTES = 128 << 10 };
_Static_assert(TURN % DEPTH_STEP == 0, "a turn is whole steps of depth");

#define EACH_STREAM \
    ANN_UNROLL      \
    for (int stream = 0; stream < STREAMS; stream++)

ANN_INLINE void prefetch_turn(const weight *w) {
    ANN_UNROLL
    for (int at = 0; at < TURN_BYTES; at += LINE_BYTES)
        __builtin_prefetch((const void *)((uintptr_t)w + PREFETCH_DISTANCE + (uintptr_t)at), 0, 2);
}

ptrdiff_t gemm_one_row(const gemm_job *job) {
    if (job->tap_count > 1 || job->panel_vectors != VECTORS) return 0;
#if defined(multiply_extreme)
    if (job->has_extreme_weights) return 0;
#endif
    // Integer sums have no latency to hide, so weights that may well be in cache do not repay the prefetches.
    const bool prefetches = ELEMENT_BYTES > 1 || job->columns * job->depth >= FEWEST_PREFETCHED_BYTES;
    const ptrdiff_t apart = job->columns / (STREAMS * VECTORS * REAL_LANES), depth = job->depth;
    const operand *row = (const operand *)(job->a + job->taps[0] + job->a_offsets[0]);
    finisher f;
    begin_job(&f, job);
    const strip_steps steps = steps_of(job);
    strip strips[STREAMS];
    EACH_STREAM strips[stream] = whole_strip(job, steps, stream * apart);
    for (ptrdiff_t left = apart; left > 0; left--) {
        sums tiles[STREAMS][2][MAX_TILE_VECTORS];  // some tiles need a spare row
        const weight *w[STREAMS];
        EACH_STREAM {
            begin_short_panel(&f, &strips[stream], VECTORS);
            open_tile(tiles[stream], &strips[stream], &f, 0, 1, VECTORS);
            w[stream] = (const weight *)(strips[stream].panel + VECTORS * REAL_LANES * HEADER_BYTES);
        }
        const operand *a = row;
        for (ptrdiff_t turns = depth / TURN; turns > 0; turns--, a += TURN) {
            if (prefetches) EACH_STREAM prefetch_turn(w[stream]);
            EACH_STREAM w[stream] = multiply(tiles[stream], &a, w[stream], TURN, NULL, 1, VECTORS);
        }
        if (depth % TURN) EACH_STREAM multiply(tiles[stream], &a, w[stream], depth % TURN, NULL, 1, VECTORS);
        EACH_STREAM {
            begin_short_panel(&f, &strips[stream], VECTORS);
            close_tile(tiles[stream], &strips[stream], &f, 0, 1, VECTORS);
            move_on(&strips[stream], steps);
        }
    }
    return STREAMS * apart;
}
