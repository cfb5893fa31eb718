// A tile of wide products starts at zero and is stored as it is.
#pragma once

typedef bool finisher;

ANN_INLINE finisher make_finisher(const gemm_job *job) { return job->output == GEMM_SUMS; }

#define start_tile(tile, s, row, rows, vectors) EACH_SUM(tile[m][v] = (sums){0})
#define finish_tile(tile, s, f, row, rows, vectors) ((void)(f), store_vectors(tile, s, row, rows, vectors))
#define finish_ragged(tile, s, f, row, rows) (void)(tile)
