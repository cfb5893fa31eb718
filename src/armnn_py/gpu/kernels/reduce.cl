// Folds each run of `run` positions along the middle axis of [outer, length, inner], giving [outer, runs, inner].
// A work-item does one run. Its lanes lie along the inner axis, or along the run itself if there is none.

#include "fold.cl"

// With a `sign` of -1, a maximum is a minimum.
__kernel void reduce(int items, __global const INPUT *input, __global OUTPUT *output, int length, int run, int inner,
                     int is_maximum, float sign, float divisor, Coding input_coding, Coding output_coding) {
    ITEM_OR_RETURN(item);
    const int channel = next_digit(&item, ceil_div(inner, LANES)) * LANES;
    output += item * inner + channel;
    const int start = next_digit(&item, ceil_div(length, run)) * run, end = min(start + run, length);
    input += item * length * inner + channel;

    const bool is_row = inner == 1;
    Fold fold = empty_fold(is_maximum);
    for (int position = start; position < end; position += is_row ? LANES : 1) {
        const Real values = sign * LOAD(INPUT)(input + position * inner, input_coding);
        fold = fold_in(fold, is_row ? first_lanes(values, end - position, is_maximum) : values, is_maximum);
    }
    if (is_row) fold = across_lanes(fold, is_maximum);
    STORE(OUTPUT)(is_maximum ? sign * fold.high : divided_sum(fold, divisor), output, inner - channel, output_coding);
}
