// FUNCTION of each element, and changes of type. A work-item does one vector.

#include "functions.cl"

__kernel void unary(int items, __global const INPUT *input, __global OUTPUT *output, int size, Coding input_coding,
                    Coding output_coding, float a, float b) {
    ITEM_OR_RETURN(item);
    const int index = item * LANES;
    const Real values = FUNCTION(LOAD(INPUT)(input + index, input_coding), a, b);
    STORE(OUTPUT)(values, output + index, size - index, output_coding);
}
