// Folding many vectors into one: their largest values, or their sums.

#include "functions.cl"

// A sum is high + low, where low collects the rounding errors of high. So it does not drift, however long it is.
typedef struct {
    Real high, low;
} Fold;

INLINE float neutral(bool is_maximum) { return is_maximum ? -INFINITY : 0.0f; }

INLINE Fold empty_fold(bool is_maximum) { return (Fold){(Real)neutral(is_maximum), (Real)0.0f}; }

INLINE Fold fold_in(Fold fold, Real values, bool is_maximum) {
    if (is_maximum) return (Fold){larger(fold.high, values), fold.low};
    const Real sum = fold.high + values, added = sum - fold.high;
    return (Fold){sum, fold.low + ((fold.high - (sum - added)) + (values - added))};
}

// The first `count` lanes, and in the others what changes no fold.
INLINE Real first_lanes(Real values, int count, bool is_maximum) {
    const int numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return VECTOR(vload)(0, numbers) < count ? values : neutral(is_maximum);
}

// The fold of all lanes, in each lane.
INLINE Fold across_lanes(Fold fold, bool is_maximum) {
    float highs[LANES], lows[LANES];
    VECTOR(vstore)(fold.high, 0, highs);
    VECTOR(vstore)(fold.low, 0, lows);
    Fold all = empty_fold(is_maximum);
    for (int lane = 0; lane < LANES; lane++) {
        all = fold_in(all, highs[lane], is_maximum);
        all.low += lows[lane];
    }
    return all;
}

// The mean of equal integers is exact, even if their sum does not fit a float.
INLINE Real divided_sum(Fold sum, float divisor) {
    const Real rough = sum.high / divisor, correction = (fma(-rough, (Real)divisor, sum.high) + sum.low) / divisor;
    return isfinite(correction) ? rough + correction : rough;
}
