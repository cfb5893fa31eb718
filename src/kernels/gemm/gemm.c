// The loops around a tile. Each panel is run down all the rows, so that it is fetched once and stays in cache.
#include "gemm/short_chains.h"
#include "gemm/strip.h"

static const int tile_rows[MAX_TILE_VECTORS] = {TILE_ROWS};

ANN_INLINE void run_tile(const strip *s, const finisher *f, lookahead *ahead, ptrdiff_t row, const int rows,
                         const int vectors) {
    const gemm_job *job = s->job;
    sums tile[MAX_TILE_ROWS][MAX_TILE_VECTORS];
    open_tile(tile, s, f, row, rows, vectors);
    const weight *w = (const weight *)(s->panel + vectors * REAL_LANES * HEADER_BYTES);
    const ptrdiff_t *tap = job->taps, *const last_tap = tap + job->tap_count;
    const operand *a[MAX_TILE_ROWS];
    earlier_taps earlier;
    locate_rows((char **)a, job->a + *tap, job->a_offsets + row, rows);
    for (;;) {
        w = add_products(job, tile, a, w, job->depth, ahead, rows, vectors);
        if (++tap == last_tap) break;
        put_aside(&earlier, job, tile, tap == job->taps + 1, rows, vectors);
        locate_rows((char **)a, job->a + *tap, job->a_offsets + row, rows);
    }
    take_back(&earlier, job, tile, rows, vectors);
    close_tile(tile, s, f, row, rows, vectors);
}

// Each size of tile is a function of its own, so that its sums live in registers.
typedef void tile_function(const strip *s, const finisher *f, lookahead *shared, ptrdiff_t row, ptrdiff_t end);

#define DEFINE_TILES(vectors, rows)                                                                           \
    static void tiles_##rows##x##vectors(const strip *s, const finisher *f, lookahead *shared, ptrdiff_t row, \
                                         ptrdiff_t end) {                                                     \
        if (rows > tile_rows[vectors - 1]) return;                                                            \
        lookahead ahead = *shared;                                                                            \
        for (; row < end; row += rows) run_tile(s, f, &ahead, row, rows, vectors);                            \
        *shared = ahead;                                                                                      \
    }
#define LIST_TILES(vectors, rows) tiles_##rows##x##vectors,
#define EACH_HEIGHT(X, v) X(v, 1) X(v, 2) X(v, 3) X(v, 4) X(v, 5) X(v, 6) X(v, 7) X(v, 8)
#define EACH_TILE(X) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2) EACH_HEIGHT(X, 3) EACH_HEIGHT(X, 4)

EACH_TILE(DEFINE_TILES)
static tile_function *const tile_functions[] = {EACH_TILE(LIST_TILES)};

// Tiles differ in height by one at most, since a very short one would wait on its few sums.
typedef struct {
    tile_function *tall, *short_;
    ptrdiff_t tall_rows, pace;
} tiling;

static tiling tile_column(ptrdiff_t rows, ptrdiff_t vectors) {
    if (rows <= tile_rows[vectors - 1])
        return (tiling){NULL, tile_functions[(vectors - 1) * MAX_TILE_ROWS + rows - 1], 0, LINE_BYTES};
    const uint32_t count = (uint32_t)(rows - 1) / (uint32_t)tile_rows[vectors - 1] + 1;
    const uint32_t height = (uint32_t)rows / count, taller = (uint32_t)rows % count;
    tile_function *const *functions = tile_functions + (vectors - 1) * MAX_TILE_ROWS + (height - 1);
    return (tiling){taller ? functions[1] : NULL, functions[0], taller * (height + 1),
                    ann_min((BYTES_PER_PREFETCH + count - 1) / count, LINE_BYTES)};
}

static void multiply_panels(const gemm_job *job) {
    finisher f;
    begin_job(&f, job);
    const ptrdiff_t width = job->panel_vectors * REAL_LANES;
    const strip_steps steps = steps_of(job);
#if defined(ANN_WIDE_GEMM)
    const ptrdiff_t done = 0;
#else
    const ptrdiff_t done = job->rows == 1 ? gemm_one_row(job) : 0;
#endif
    strip s = whole_strip(job, steps, done);
    tiling tiles = tile_column(job->rows, job->panel_vectors);
    for (ptrdiff_t left = job->columns - done * width; left > 0; left -= width) {
        if (left < width) {
            s.columns = left;
            s.is_ragged = job->output == GEMM_TENSOR && left % REAL_LANES != 0;
            tiles = tile_column(job->rows, ann_divide_up(left, REAL_LANES));
        }
        begin_panel(&f, &s, (int)ann_divide_up(s.columns, REAL_LANES));
        const uintptr_t next =
            left <= width && job->upcoming ? (uintptr_t)job->upcoming : (uintptr_t)(s.panel + steps.panel);
        lookahead ahead = {next, tiles.pace};
        if (tiles.tall) tiles.tall(&s, &f, &ahead, 0, tiles.tall_rows);
        tiles.short_(&s, &f, &ahead, tiles.tall_rows, job->rows);
        move_on(&s, steps);
    }
}

#if defined(ANN_F32) && !defined(ANN_BF16)
#include "gemm/long_sums.h"
#endif

void gemm(const gemm_job *job) {
#if defined(ANN_F32) && !defined(ANN_BF16)
    if (job->tap_count * job->depth > LONGEST_CHAIN) {
        multiply_in_parts(job);
        return;
    }
#endif
    multiply_panels(job);
}
