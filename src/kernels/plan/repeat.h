// Runs a plan again and again, as the body of a loop.
#pragma once

#include "plan/plan.h"

// A copy after each turn. A target that advances collects the turns' values.
typedef struct {
    const char *source;
    char *target;
    ptrdiff_t bytes;
    bool advances;
} ann_move;

typedef struct {
    ann_move *moves;
    ptrdiff_t move_count;
    const uint8_t *condition;  // as a turn leaves it, before the moves
    int64_t *turn, end;        // the turn's number, which the plan may read, and that of the first one not to make
    bool goes_on;              // receives the last condition
} ann_loop;

// As ann_run, but it finishes only when the loop does. It makes at least one turn.
ann_outcome ann_repeat(const ann_plan *plan, ann_call *call, ann_loop *loop);
