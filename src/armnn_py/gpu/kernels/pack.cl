// Lays out computed matrices of the type WORD as the panels that `product` reads: [matrix][panel][depth][LANES].
// A work-item does one vector. The last panel repeats the last column.

#include "vectors.cl"

__kernel void pack(int items, __global const WORD *input, __global WORD *output, int depth, int columns, int depth_step,
                   int column_step) {
    ITEM_OR_RETURN(item);
    output += item * LANES;
    const int position = next_digit(&item, depth), first = next_digit(&item, ceil_div(columns, LANES)) * LANES;
    input += item * depth * columns + position * depth_step;
    WORD words[LANES];
    UNROLL for (int lane = 0; lane < LANES; lane++) words[lane] = input[min(first + lane, columns - 1) * column_step];
    VECTOR(vstore)(VECTOR(vload)(0, words), 0, output);
}
