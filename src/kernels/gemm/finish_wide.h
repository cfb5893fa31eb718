// A tile of wide products starts at zero and is stored as it is.
#pragma once

typedef bool finisher;

#define begin_job(f, job) (*(f) = false)
#define begin_panel(f, s, vectors)
#define start_tile(tile, s, f, row, rows, vectors) EACH_SUM(((void)(s), (void)(f), (void)(row), tile[m][v] = (sums){0}))
#define finish_tile(tile, s, f, row, rows, vectors) ((void)(f), store_vectors(tile, s, row, rows, vectors))
#define finish_ragged(tile, s, f, row, rows) (void)(tile)
