#include "plan/repeat.h"

#include "plan/pool.h"

static const double SECONDS_BETWEEN_PAUSES = 0.1;

ann_outcome ann_repeat(const ann_plan *plan, ann_call *call, ann_loop *loop) {
    const double pause_at = ann_now() + SECONDS_BETWEEN_PAUSES;
    do {
        const ann_outcome outcome = ann_run(plan, call);
        if (outcome != ANN_FINISHED) return outcome;
        call->next = 0;
        loop->goes_on = *loop->condition;
        for (ann_move *move = loop->moves; move < loop->moves + loop->move_count; move++) {
            memcpy(move->target, move->source, (size_t)move->bytes);
            if (move->advances) move->target += move->bytes;
        }
        if (++*loop->turn >= loop->end || !loop->goes_on) return ANN_FINISHED;
    } while (ann_now() < pause_at);
    return ANN_PAUSED;
}
