// Walking two strided tensors of one shape together, a vector at a time along the last axis.

#include "vectors.cl"

typedef struct {
    int size, first_step, second_step;
} Axis;

// The last axis comes first.
typedef struct {
    int rank;
    Axis axes[MAX_RANK];
} Walk;

// Where a work-item's vector starts in each tensor and in a dense one, and how much of its row is left.
typedef struct {
    int first, second, dense, count;
} Place;

INLINE Place place_of(int item, const Walk walk) {
    const Axis row = walk.axes[0];
    const int start = next_digit(&item, ceil_div(row.size, LANES)) * LANES;
    Place place = {start * row.first_step, start * row.second_step, item * row.size + start, row.size - start};
    UNROLL for (int axis = 1; axis < MAX_RANK; axis++) {
        if (axis < walk.rank) {
            const int position = next_digit(&item, walk.axes[axis].size);
            place.first += position * walk.axes[axis].first_step;
            place.second += position * walk.axes[axis].second_step;
        }
    }
    return place;
}
