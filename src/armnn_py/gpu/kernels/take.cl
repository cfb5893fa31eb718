// From [outer, length, inner] elements of the type WORD, takes the `count` positions along the middle axis that a table
// lists. A work-item does one vector.

#include "vectors.cl"

__kernel void take(int items, __global const WORD *input, __global const int *positions, __global WORD *output,
                   int length, int count, int inner) {
    ITEM_OR_RETURN(item);
    const int start = next_digit(&item, ceil_div(inner, LANES)) * LANES;
    output += item * inner + start;
    const int position = positions[next_digit(&item, count)];
    const VECTOR(WORD) words = VECTOR(vload)(0, input + (item * length + position) * inner + start);
    STORE_LANES(WORD, words, output, inner - start);
}
