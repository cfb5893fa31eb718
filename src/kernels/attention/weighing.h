// Turns attention's scores into weights: scales, masks and softmax.
#pragma once

#include "matmul/arguments.h"

// Works in place on `rows` rows of one head, from row `first`. They are `pitch` floats apart, a multiple of 16.
#define weigh_band ANN_NAME(weigh_band)
void weigh_band(const weighing_args *args, const ann_task *task, ptrdiff_t head, ptrdiff_t first, ptrdiff_t rows,
                float *scores, ptrdiff_t pitch);
