// A heap of candidates that gives the highest score first, and of equal scores the lowest index.
#pragma once

#include "kernel.h"

// The score's bits, made to order as the scores do, above the complement of the index.
typedef uint64_t candidate;

// Both zeros are equal, and NaN is above any number.
ANN_INLINE candidate make_candidate(float score, ptrdiff_t index) {
    uint32_t bits;
    score += 0.0f;
    memcpy(&bits, &score, sizeof bits);
    const uint32_t rank = score != score ? UINT32_MAX : bits ^ ((0 - (bits >> 31)) | UINT32_C(1) << 31);
    return (candidate)rank << 32 | (uint32_t)~index;
}

ANN_INLINE ptrdiff_t index_of(candidate c) { return (ptrdiff_t)(uint32_t)~c; }

ANN_INLINE float score_of(candidate c) {
    const uint32_t rank = (uint32_t)(c >> 32), bits = rank >> 31 ? rank ^ UINT32_C(1) << 31 : ~rank;
    float score;
    memcpy(&score, &bits, sizeof score);
    return score;
}

// The same index, with the order of the scores reversed.
ANN_INLINE candidate lowest_first(candidate c) { return c ^ (candidate)UINT32_MAX << 32; }

typedef struct {
    candidate *items;
    ptrdiff_t count;
} heap;

// Puts `item` at `at` or below it.
ANN_INLINE void sift_down(heap h, ptrdiff_t at, candidate item) {
    for (ptrdiff_t child; (child = 2 * at + 1) < h.count; at = child) {
        child += child + 1 < h.count && h.items[child + 1] > h.items[child];
        if (item >= h.items[child]) break;
        h.items[at] = h.items[child];
    }
    h.items[at] = item;
}

ANN_INLINE heap make_heap(candidate *items, ptrdiff_t count) {
    const heap h = {items, count};
    for (ptrdiff_t at = count / 2 - 1; at >= 0; at--) sift_down(h, at, items[at]);
    return h;
}

// Puts `item` at `at` or above it.
ANN_INLINE void sift_up(heap h, ptrdiff_t at, candidate item) {
    for (; at > 0 && h.items[(at - 1) / 2] < item; at = (at - 1) / 2) h.items[at] = h.items[(at - 1) / 2];
    h.items[at] = item;
}

// The last item belongs near the bottom, so the gap goes all the way down first, which takes no guessing.
ANN_INLINE candidate pop_best(heap *h) {
    const candidate best = h->items[0], last = h->items[--h->count];
    ptrdiff_t at = 0;
    for (ptrdiff_t child; (child = 2 * at + 1) < h->count; at = child) {
        child += h->items[child + 1] > h->items[child];  // just past the end lies `last`, which may as well move up
        h->items[at] = h->items[child];
    }
    if (at < h->count) sift_up(*h, at, last);
    return best;
}

ANN_INLINE void push(heap *h, candidate item) { sift_up(*h, h->count++, item); }

// Keeps the `limit` best of the candidates that it is offered. They are held complemented, so the worst is on top.
typedef struct {
    heap worst_first;
} shortlist;

ANN_INLINE shortlist make_shortlist(candidate *items, ptrdiff_t limit) {
    memset(items, 0xFF, (size_t)limit * sizeof *items);  // below any candidate
    return (shortlist){{items, limit}};
}

ANN_INLINE candidate worst_of(shortlist list) { return ~list.worst_first.items[0]; }

ANN_INLINE void offer(shortlist list, candidate c) {
    if (ANN_UNLIKELY(~c < list.worst_first.items[0])) sift_down(list.worst_first, 0, ~c);
}

// Sorts a full list in place, best first.
ANN_INLINE const candidate *best_first(shortlist list) {
    heap h = list.worst_first;
    while (h.count > 0) {
        const candidate worst = ~pop_best(&h);
        h.items[h.count] = worst;
    }
    return h.items;
}
