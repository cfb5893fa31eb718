// Turns attention's scores into weights: scale, softcap, masks and softmax.
#pragma once

#include "attention/arguments.h"

// Enough that no row waits for the last one's sum across the lanes, and few enough to stay in L1.
enum { WEIGHED_ROWS = 4 };

// Narrows the band's keys to those between the first and the last that its mask leaves open. So a causal or sliding
// mask saves work even where it comes as a tensor.
#define skip_barred_keys ANN_NAME(skip_barred_keys)
void skip_barred_keys(const attention_args *args, const ann_task *task, query_band *band);

// Works in place on the scores that a band of at most WEIGHED_ROWS has for the `needed` keys, and writes the weights
// out if they are wanted. Keys beyond a row's reach get zero. With `terms`, the keys are only a chunk of them all.
#define weigh ANN_NAME(weigh)
void weigh(const attention_args *args, const ann_task *task, const query_band *band, key_range needed, float *scores,
           softmax_terms *terms);
