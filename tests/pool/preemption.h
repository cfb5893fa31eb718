// Goes in front of the pool's source, so that a scenario can stop the caller just after it counts an offer.
#pragma once

#include <stdatomic.h>

void maybe_preempt(void);

#undef atomic_fetch_add
#define atomic_fetch_add(counter, amount) \
    (atomic_fetch_add_explicit(counter, amount, memory_order_seq_cst), maybe_preempt())
