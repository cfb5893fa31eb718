// Depthwise convolutions of NHWC images, with weights [tap][channel]. A work-item does 128 bits of the channels of
// PIXELS neighbours in a row, which share each load of weights.

#include "epilogue.cl"
#include "terms.cl"
#include "window.cl"

__kernel void depthwise(int items, __global const INPUT *input, __global const SECOND *weights,
                        __global const Filters *filters, __global const OUTPUT *residual, __global OUTPUT *output,
                        Window vertical, Window horizontal, int channels, int input_zero_point, Epilogue epilogue) {
    ITEM_OR_RETURN(item);
    const int vector = next_digit(&item, ceil_div(channels, LANES)), channel = vector * LANES;
    const int first_x = next_digit(&item, ceil_div(horizontal.outputs, PIXELS)) * PIXELS, output_line = item;
    const int top = next_digit(&item, vertical.outputs) * vertical.stride - vertical.before;
    const int left = first_x * horizontal.stride - horizontal.before;
    input += item * vertical.inputs * horizontal.inputs * channels + channel;
    weights += channel;
    filters += vector;

    const Terms zero_points = VECTOR(JOIN(convert_, TERM))(filters->zero_point);
    Totals totals[PIXELS];
    UNROLL for (int pixel = 0; pixel < PIXELS; pixel++) totals[pixel] = TO_TOTALS(filters->start);
    for (int row = 0; row < vertical.size; row++) {
        const int y = top + row * vertical.dilation;
        if (y < 0 || y >= vertical.inputs) continue;
        for (int column = 0; column < horizontal.size; column++) {
            const Terms tap = LOAD_TERMS(LANES, weights + (row * horizontal.size + column) * channels);
            const Totals factors = TO_TOTALS(CENTRED(tap, zero_points));
            UNROLL for (int pixel = 0; pixel < PIXELS; pixel++) {
                const int x = left + pixel * horizontal.stride + column * horizontal.dilation;
                if (x >= 0 && x < horizontal.inputs) {
                    const Terms values = LOAD_TERMS(LANES, input + (y * horizontal.inputs + x) * channels);
                    totals[pixel] += TO_TOTALS(CENTRED(values, (TERM)input_zero_point)) * factors;
                }
            }
        }
    }

    UNROLL for (int pixel = 0; pixel < PIXELS; pixel++) {
        if (first_x + pixel < horizontal.outputs) {
            const int index = (output_line * horizontal.outputs + first_x + pixel) * channels + channel;
            finish(real_totals(totals[pixel], filters), index, channels - channel, epilogue, residual, output);
        }
    }
}
