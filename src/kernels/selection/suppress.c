// Greedy suppression of overlapping boxes. Candidates leave a heap best first, and each meets a vector of kept boxes
// at a time.
#include <math.h>

#include "selection/heap.h"
#include "simd/simd.h"

// All tensors are dense, and float32 but for the integer `limit` and the int32 `chosen`. A unit is one class of one
// image. The scratch holds a candidate and an int32 for each box, and five floats for each place in the output.
ANN_ARGUMENTS(suppress_args, {
    ann_tensor boxes, scores, limit, iou_threshold, score_threshold;
    ann_tensor chosen, chosen_scores;
    ptrdiff_t box_count, class_count, capacity, limit_bytes;
    float sigma;
    bool has_centres, drops_at_threshold;
});

enum { VECTORS_AT_ONCE = 4 };  // between two tests for an early end, which cannot be predicted

typedef struct {
    float low[2], high[2], area;
} box;

// The boxes chosen so far, field by field.
typedef struct {
    float *low[2], *high[2], *area;
    ptrdiff_t count;
} kept_boxes;

ANN_INLINE box read_box(const float *stored, bool has_centres) {
    box b = {.area = 1};
    for (int axis = 0; axis < 2; axis++) {
        const float first = stored[axis], second = stored[2 + axis];
        b.low[axis] = has_centres ? first - second / 2 : first < second ? first : second;
        b.high[axis] = has_centres ? first + second / 2 : first < second ? second : first;
        b.area *= b.high[axis] > b.low[axis] ? b.high[axis] - b.low[axis] : 0;
    }
    return b;
}

ANN_INLINE void keep(kept_boxes *kept, const box *b) {
    for (int axis = 0; axis < 2; axis++) {
        kept->low[axis][kept->count] = b->low[axis], kept->high[axis][kept->count] = b->high[axis];
    }
    kept->area[kept->count++] = b->area;
}

// Intersection over union with `lanes` kept boxes. It is 0 beyond those, and beside a box that is empty or holds NaN.
ANN_INLINE vf overlaps(const kept_boxes *kept, ptrdiff_t first, ptrdiff_t lanes, const box *b) {
    const vf zero = {0}, area = vf_load_n(kept->area + first, lanes);
    vf shared = vf_set(1);
    ANN_UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const vf low = vf_max(vf_load_n(kept->low[axis] + first, lanes), vf_set(b->low[axis]));
        const vf high = vf_min(vf_load_n(kept->high[axis] + first, lanes), vf_set(b->high[axis]));
        shared *= vf_max(zero, high - low);
    }
    const vf ratio = shared / (area + b->area - shared);
    return vf_select((ratio > zero) & (area > zero) & (vf_set(b->area) > zero), ratio, zero);
}

// Whether any kept box from `first` on overlaps `b` too much.
ANN_INLINE bool is_dropped(const kept_boxes *kept, ptrdiff_t first, const box *b, float threshold, bool at_threshold) {
    if (first == kept->count) return false;
    vf highest = {0};
    for (; first + VECTORS_AT_ONCE * LANES <= kept->count; first += VECTORS_AT_ONCE * LANES) {
        ANN_UNROLL
        for (int at = 0; at < VECTORS_AT_ONCE; at++)
            highest = vf_max(highest, overlaps(kept, first + at * LANES, LANES, b));
        if (vf_largest(highest) > threshold) return true;
    }
    for (; first + LANES <= kept->count; first += LANES) highest = vf_max(highest, overlaps(kept, first, LANES, b));
    const float most = vf_largest(vf_max(highest, overlaps(kept, first, kept->count - first, b)));
    return most > threshold || (at_threshold && most == threshold);
}

// The score after the kept boxes from `first` on have lowered it, the latest first.
static float softened(const kept_boxes *kept, ptrdiff_t first, const box *b, float score, float sigma) {
    for (ptrdiff_t end = kept->count, lanes; (lanes = ann_min(end - first, LANES)) > 0; end -= lanes) {
        const vf ratios = overlaps(kept, end - lanes, lanes, b);
        for (ptrdiff_t lane = lanes; lane-- > 0;) {
            if (ratios[lane] > 0) score *= expf(-0.5f / sigma * ratios[lane] * ratios[lane]);
        }
    }
    return score;
}

ANN_INLINE bool is_eligible(float score, float threshold) { return (score > threshold) | (threshold == -INFINITY); }

static heap eligible_boxes(const float *scores, ptrdiff_t count, float threshold, candidate *room) {
    ptrdiff_t found = 0;
    for (ptrdiff_t first = 0; first < count; first += LANES) {
        const ptrdiff_t end = ann_min(first + LANES, count);
        const bool may_skip = end == first + LANES && threshold != -INFINITY;
        if (may_skip && !vi_sum(vf_load(scores + first) > vf_set(threshold))) continue;
        for (ptrdiff_t index = first; index < end; index++) {  // without a branch, which could not be predicted
            room[found] = (candidate)index;
            found += is_eligible(scores[index], threshold);
        }
    }
    for (ptrdiff_t at = 0; at < found; at++) room[at] = make_candidate(scores[room[at]], (ptrdiff_t)room[at]);
    return make_heap(room, found);
}

static void suppress_class(const suppress_args *args, const ann_task *task, ptrdiff_t unit, int64_t limit) {
    const ptrdiff_t boxes = args->box_count, capacity = args->capacity;
    const float *stored = (const float *)ann_address(task, args->boxes) + unit / args->class_count * boxes * 4;
    const float *scores = (const float *)ann_address(task, args->scores) + unit * boxes;
    const float most_overlap = *(const float *)ann_address(task, args->iou_threshold);
    const float least_score = *(const float *)ann_address(task, args->score_threshold);
    int32_t *chosen = (int32_t *)ann_address(task, args->chosen) + unit * capacity;
    float *chosen_scores = (float *)ann_address(task, args->chosen_scores) + unit * capacity;

    heap waiting = eligible_boxes(scores, boxes, least_score, (candidate *)task->scratch);
    int32_t *already_met = (int32_t *)(waiting.items + boxes);  // for a box whose score is no longer its own
    float *room = (float *)(already_met + boxes);
    kept_boxes kept = {{room, room + capacity}, {room + 2 * capacity, room + 3 * capacity}, room + 4 * capacity, 0};
    while (waiting.count > 0 && kept.count < capacity && kept.count < limit) {
        const candidate best = pop_best(&waiting);
        const ptrdiff_t index = index_of(best);
        const bool is_fresh = best == make_candidate(scores[index], index);
        const ptrdiff_t first = is_fresh ? 0 : already_met[index];
        const float score = is_fresh ? scores[index] : score_of(best);
        const box b = read_box(stored + 4 * index, args->has_centres);
        if (is_dropped(&kept, first, &b, most_overlap, args->drops_at_threshold)) continue;
        const float lowered = args->sigma > 0 ? softened(&kept, first, &b, score, args->sigma) : score;
        if (make_candidate(lowered, index) == best) {
            chosen[kept.count] = (int32_t)index, chosen_scores[kept.count] = score;
            keep(&kept, &b);
        } else if (is_eligible(lowered, least_score)) {
            already_met[index] = (int32_t)kept.count;
            push(&waiting, make_candidate(lowered, index));
        }
    }
    for (ptrdiff_t at = kept.count; at < capacity; at++) chosen[at] = -1, chosen_scores[at] = 0;
}

static void suppress(const void *arguments, const ann_task *task) {
    const suppress_args *args = arguments;
    const void *given = ann_address(task, args->limit);
    const int64_t limit = args->limit_bytes == 4 ? *(const int32_t *)given : *(const int64_t *)given;
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) suppress_class(args, task, unit, limit);
}

ANN_EXPORT(suppress, ANN_KERNEL(suppress, suppress_args));
