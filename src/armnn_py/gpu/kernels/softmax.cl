// The softmax of beta * x along rows of `length`, or its logarithm. A work-item does one row.

#include "fold.cl"

__kernel void softmax(int items, __global const INPUT *input, __global OUTPUT *output, int length, float beta,
                      int is_logarithm, Coding input_coding, Coding output_coding) {
    ITEM_OR_RETURN(row);
    input += row * length;
    output += row * length;

    const float sign = beta < 0.0f ? -1.0f : 1.0f;
    Fold largest = empty_fold(true);
    for (int at = 0; at < length; at += LANES) {
        largest = fold_in(largest, first_lanes(sign * LOAD(INPUT)(input + at, input_coding), length - at, true), true);
    }
    const Real peak = sign * across_lanes(largest, true).high;

    Fold sum = empty_fold(false);
    for (int at = 0; at < length; at += LANES) {
        const Real powers = exp((LOAD(INPUT)(input + at, input_coding) - peak) * beta);
        sum = fold_in(sum, first_lanes(powers, length - at, false), false);
    }
    sum = across_lanes(sum, false);

    // The low part keeps a log-probability near zero from vanishing.
    const Real total = sum.high + sum.low, logarithm = log(sum.high) + sum.low / sum.high;
    for (int at = 0; at < length; at += LANES) {
        const Real logits = (LOAD(INPUT)(input + at, input_coding) - peak) * beta;
        STORE(OUTPUT)(is_logarithm ? logits - logarithm : exp(logits) / total, output + at, length - at, output_coding);
    }
}
