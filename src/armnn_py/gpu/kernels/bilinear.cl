// Resizes NHWC images. A work-item does one vector of one pixel's channels.

#include "elements.cl"

// The inputs that an output row or column lies between, and the weight of the second.
typedef struct {
    int first, second;
    float weight;
} Between;

INLINE Real along_row(__global const INPUT *row, Between columns, int channels, Coding coding) {
    const Real first = LOAD(INPUT)(row + columns.first * channels, coding);
    const Real second = LOAD(INPUT)(row + columns.second * channels, coding);
    return first * (1.0f - columns.weight) + second * columns.weight;
}

__kernel void bilinear(int items, __global const INPUT *input, __global const Between *row_table,
                       __global const Between *column_table, __global OUTPUT *output, int height, int width,
                       int output_height, int output_width, int channels, Coding input_coding, Coding output_coding) {
    ITEM_OR_RETURN(item);
    const int channel = next_digit(&item, ceil_div(channels, LANES)) * LANES;
    output += item * channels + channel;
    const Between columns = column_table[next_digit(&item, output_width)];
    const Between rows = row_table[next_digit(&item, output_height)];
    input += item * height * width * channels + channel;
    const Real upper = along_row(input + rows.first * width * channels, columns, channels, input_coding);
    const Real lower = along_row(input + rows.second * width * channels, columns, channels, input_coding);
    STORE(OUTPUT)(upper * (1.0f - rows.weight) + lower * rows.weight, output, channels - channel, output_coding);
}
