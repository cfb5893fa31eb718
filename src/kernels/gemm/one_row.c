// One row uses each weight once, so it runs at the speed of memory. A core fetches several distant streams a third
// faster than one, so this takes several panels in turns.
#include "gemm/strip.h"

enum { STREAMS = 4, TURN = sizeof(weight) == 1 ? 16 : 8, VECTORS = PREFERRED_VECTORS };
enum { TURN_BYTES = TURN * VECTORS * REAL_LANES * sizeof(weight), PREFETCH_DISTANCE = 512 };
_Static_assert(TURN % DEPTH_STEP == 0, "a turn is whole steps of depth");

#define EACH_STREAM \
    ANN_UNROLL      \
    for (int stream = 0; stream < STREAMS; stream++)

ptrdiff_t gemm_one_row(const gemm_job *job) {
    if (job->tap_count > 1 || job->panel_vectors != VECTORS) return 0;
#if defined(ANN_Q8)
    // Integer sums have no latency to hide, so weights that may well be in cache do not repay the prefetches.
    enum { WORTH_STREAMS = 128 << 10 };
    if (job->columns * job->depth < WORTH_STREAMS) return 0;
#endif
    const ptrdiff_t apart = job->columns / (STREAMS * VECTORS * REAL_LANES), depth = job->depth;
    const operand *row = (const operand *)(job->a + job->taps[0] + job->a_offsets[0]);
    lookahead idle = {(uintptr_t)row, 0};
    finisher f;
    begin_job(&f, job);
    for (ptrdiff_t first = 0; first < apart; first++) {
        sums tiles[STREAMS][2][MAX_TILE_VECTORS];  // some tiles need a spare row
        const weight *w[STREAMS];
        EACH_STREAM {
            const strip s = whole_strip(job, first + stream * apart);
            begin_panel(&f, &s, VECTORS);
            open_tile(tiles[stream], &s, &f, 0, 1, VECTORS);
            w[stream] = (const weight *)(s.panel + VECTORS * REAL_LANES * HEADER_BYTES);
        }
        const operand *a = row;
        for (ptrdiff_t turns = depth / TURN; turns > 0; turns--, a += TURN) {
            EACH_STREAM {
                ANN_UNROLL
                for (int at = 0; at < TURN_BYTES; at += LINE_BYTES)
                    __builtin_prefetch((const void *)((uintptr_t)w[stream] + PREFETCH_DISTANCE + (uintptr_t)at), 0, 2);
                w[stream] = add_products(job, tiles[stream], &a, w[stream], TURN, &idle, 1, VECTORS);
            }
        }
        EACH_STREAM {
            const strip s = whole_strip(job, first + stream * apart);
            add_products(job, tiles[stream], &a, w[stream], depth % TURN, &idle, 1, VECTORS);
            begin_panel(&f, &s, VECTORS);
            close_tile(tiles[stream], &s, &f, 0, 1, VECTORS);
        }
    }
    return STREAMS * apart;
}
