// Attention for a few queries, which read the keys and values where they are.
#pragma once

#include "attention/arguments.h"

#define attend_in_place ANN_NAME(attend_in_place)
void attend_in_place(const attention_args *args, const ann_task *task, query_band band, ptrdiff_t chunk);
