// An SSD's post-processing. Candidates leave a heap best first, so only the few boxes that are tried get decoded.
#include "selection/detect.h"

#include <math.h>

#include "conversion/floats.h"
#include "selection/heap.h"

// All tensors are dense. `scores` starts at the first class that is not background, and its rows and the encodings'
// are a number of bytes apart. With `best_scores`, each box's highest, boxes compete once; without, the scores are
// float32 and boxes compete in each class. The one unit needs DETECTION_SCRATCH_BYTES for each box, class and row.
ANN_ARGUMENTS(detect_args, {
    ann_tensor encodings, scores, best_scores, anchors;
    ann_tensor boxes, labels, confidences, count;
    format_args encoding_format, score_format;
    ptrdiff_t box_count, class_count, encoding_stride, score_stride;
    ptrdiff_t max_detections, labels_per_box, boxes_per_class;
    float score_threshold, iou_threshold;
    float scales[4];
});

typedef struct {
    float low[2], high[2];
} box;

typedef struct {
    box place;
    float score;
    int32_t index, label;
} detection;

_Static_assert(2 * sizeof(detection) <= DETECTION_SCRATCH_BYTES, "two lists of detections must fit");

typedef struct {
    const detect_args *args;
    const ann_task *task;
    candidate *candidates;
    detection *kept, *found;
    float *class_scores;
} detector;

static box decode(const detector *d, ptrdiff_t index) {
    const detect_args *args = d->args;
    const char *stored = (const char *)ann_address(d->task, args->encodings) + index * args->encoding_stride;
    const float *anchor = (const float *)ann_address(d->task, args->anchors) + 4 * index;
    float buffer[4];
    const float *encoding = ANN_SHARED(read_floats)(&args->encoding_format, stored, buffer, 4);
    box decoded;
    for (int axis = 0; axis < 2; axis++) {
        const float centre = encoding[axis] / args->scales[axis] * anchor[2 + axis] + anchor[axis];
        const float size = expf(encoding[2 + axis] / args->scales[2 + axis]) * anchor[2 + axis];
        decoded.low[axis] = centre - size / 2, decoded.high[axis] = centre + size / 2;
    }
    return decoded;
}

ANN_INLINE float shared_area(const box *a, const box *b) {
    float area = 1;
    for (int axis = 0; axis < 2; axis++) {
        const float low = a->low[axis] > b->low[axis] ? a->low[axis] : b->low[axis];
        const float high = a->high[axis] < b->high[axis] ? a->high[axis] : b->high[axis];
        area *= high < low ? 0 : high - low;
    }
    return area;
}

// Two empty boxes give NaN.
ANN_INLINE float overlap(const box *a, const box *b) {
    const float shared = shared_area(a, b);
    return shared / (shared_area(a, a) + shared_area(b, b) - shared);
}

// Fills `kept` with the best boxes that score `least` or more and overlap no better one, and counts them.
static ptrdiff_t suppress(const detector *d, const float *scores, ptrdiff_t stride, float least, ptrdiff_t limit) {
    ptrdiff_t eligible = 0, count = 0;
    for (ptrdiff_t index = 0, boxes = d->args->box_count; index < boxes; index++) {
        if (scores[index * stride] >= least) d->candidates[eligible++] = make_candidate(scores[index * stride], index);
    }
    for (heap waiting = make_heap(d->candidates, eligible); waiting.count > 0 && count < limit;) {
        const ptrdiff_t index = index_of(pop_best(&waiting));
        const box place = decode(d, index);
        ptrdiff_t rival = 0;
        while (rival < count && !(overlap(&d->kept[rival].place, &place) > d->args->iou_threshold)) rival++;
        if (rival == count) d->kept[count++] = (detection){place, scores[index * stride], (int32_t)index, 0};
    }
    return count;
}

static void report(const detector *d, ptrdiff_t row, box place, ptrdiff_t label, float score) {
    ((box *)ann_address(d->task, d->args->boxes))[row] = place;
    ((float *)ann_address(d->task, d->args->labels))[row] = (float)label;
    ((float *)ann_address(d->task, d->args->confidences))[row] = score;
}

static ptrdiff_t detect_by_best_score(const detector *d, const float *best_scores) {
    const detect_args *args = d->args;
    const ptrdiff_t count = suppress(d, best_scores, 1, args->score_threshold, args->max_detections);
    const ptrdiff_t labels = ann_min(args->labels_per_box, args->class_count);
    for (ptrdiff_t at = 0; at < count; at++) {
        const char *row = (const char *)ann_address(d->task, args->scores) + d->kept[at].index * args->score_stride;
        const float *scores = ANN_SHARED(read_floats)(&args->score_format, row, d->class_scores, args->class_count);
        const shortlist list = make_shortlist(d->candidates, labels);
        for (ptrdiff_t label = 0; label < args->class_count; label++) offer(list, make_candidate(scores[label], label));
        const candidate *best = best_first(list);
        for (ptrdiff_t rank = 0; rank < labels; rank++) {
            const ptrdiff_t label = index_of(best[rank]);
            report(d, at * args->labels_per_box + rank, d->kept[at].place, label, scores[label]);
        }
    }
    return count;
}

// Merges `kept` into the `count` detections found so far, from the back. Of equal scores the earlier class stays ahead.
static ptrdiff_t merge(const detector *d, ptrdiff_t count, ptrdiff_t more, ptrdiff_t label) {
    const ptrdiff_t total = ann_min(count + more, d->args->max_detections);
    while (more > 0) {
        const ptrdiff_t at = count + more - 1;
        const bool is_new = count == 0 || d->kept[more - 1].score <= d->found[count - 1].score;
        detection last = is_new ? d->kept[--more] : d->found[--count];
        if (is_new) last.label = (int32_t)label;
        if (at < total) d->found[at] = last;
    }
    return total;
}

static ptrdiff_t detect_in_each_class(const detector *d) {
    const detect_args *args = d->args;
    const float *scores = ann_address(d->task, args->scores);
    const ptrdiff_t limit = ann_min(args->boxes_per_class, args->max_detections);
    ptrdiff_t count = 0;
    for (ptrdiff_t label = 0; label < args->class_count; label++) {
        // Once the list is full, a box below its last can neither enter it nor suppress one that does.
        const float least = count == args->max_detections ? d->found[count - 1].score : args->score_threshold;
        count = merge(d, count, suppress(d, scores + label, args->score_stride / 4, least, limit), label);
    }
    for (ptrdiff_t row = 0; row < count; row++) {
        report(d, row, d->found[row].place, d->found[row].label, d->found[row].score);
    }
    return count;
}

static void detect(const void *arguments, const ann_task *task) {
    const detect_args *args = arguments;
    detector d = {.args = args, .task = task, .candidates = (candidate *)task->scratch};
    d.kept = (detection *)(d.candidates + ann_max(args->box_count, args->class_count));
    d.found = d.kept + args->max_detections;
    d.class_scores = (float *)(d.found + args->max_detections);

    for (ptrdiff_t row = 0; row < args->max_detections * args->labels_per_box; row++) report(&d, row, (box){0}, 0, 0);
    const float *best_scores = ann_address(task, args->best_scores);
    const ptrdiff_t count = best_scores ? detect_by_best_score(&d, best_scores) : detect_in_each_class(&d);
    *(float *)ann_address(task, args->count) = (float)count;
}

ANN_EXPORT(detect, ANN_KERNEL(detect, detect_args));
