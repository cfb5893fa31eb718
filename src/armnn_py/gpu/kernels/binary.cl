// FUNCTION of two broadcast tensors. A work-item does one vector. Along a row, each tensor's step is 0 or 1.

#include "epilogue.cl"
#include "walk.cl"

__kernel void binary(int items, __global const INPUT *input, __global const SECOND *second,
                     __global const OUTPUT *residual, __global OUTPUT *output, Walk walk, Coding input_coding,
                     Coding second_coding, Epilogue epilogue) {
    ITEM_OR_RETURN(item);
    const Place place = place_of(item, walk);
    Real x = LOAD(INPUT)(input + place.first, input_coding), y = LOAD(SECOND)(second + place.second, second_coding);
    if (walk.axes[0].first_step == 0) x = x.s0;
    if (walk.axes[0].second_step == 0) y = y.s0;
    finish(FUNCTION(x, y), place.dense, place.count, epilogue, residual, output);
}
