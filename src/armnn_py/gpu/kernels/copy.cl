// Copies elements of the type WORD between strided tensors. A work-item does one vector.

#include "walk.cl"

__kernel void copy(int items, __global const WORD *input, __global WORD *output, int input_start, int output_start,
                   Walk walk) {
    ITEM_OR_RETURN(item);
    const Place place = place_of(item, walk);
    const int input_step = walk.axes[0].first_step, output_step = walk.axes[0].second_step;
    input += input_start + place.first;
    output += output_start + place.second;
    if (output_step == 1 && (input_step == 1 || input_step == 0)) {
        const VECTOR(WORD) words = input_step ? VECTOR(vload)(0, input) : (VECTOR(WORD)) * input;
        STORE_LANES(WORD, words, output, place.count);
    } else {
        for (int lane = 0; lane < min(place.count, LANES); lane++)
            output[lane * output_step] = input[lane * input_step];
    }
}
