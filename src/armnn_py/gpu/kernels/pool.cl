// Pools NHWC images. A work-item does one vector of one pixel's channels.

#include "fold.cl"
#include "window.cl"

// The taps from `first` to `end` are on the image. `padded` counts those on its padding too.
typedef struct {
    int origin, first, end, padded;
} Taps;

INLINE int taps_before(int position, int origin, const Window window) {
    return min(ceil_div(max(position - origin, 0), window.dilation), window.size);
}

INLINE Taps taps_of(int output, const Window window) {
    const int origin = output * window.stride - window.before;
    return (Taps){origin, taps_before(0, origin, window), taps_before(window.inputs, origin, window),
                  taps_before(window.inputs + window.after, origin, window)};
}

__kernel void pool(int items, __global const INPUT *input, __global OUTPUT *output, Window vertical, Window horizontal,
                   int channels, int is_maximum, int is_l2, int counts_padding, Coding input_coding,
                   Coding output_coding) {
    ITEM_OR_RETURN(item);
    const int channel = next_digit(&item, ceil_div(channels, LANES)) * LANES;
    output += item * channels + channel;
    const Taps columns = taps_of(next_digit(&item, horizontal.outputs), horizontal);
    const Taps rows = taps_of(next_digit(&item, vertical.outputs), vertical);

    Fold fold = empty_fold(is_maximum);
    for (int row = rows.first; row < rows.end; row++) {
        const int line = item * vertical.inputs + rows.origin + row * vertical.dilation;
        for (int column = columns.first; column < columns.end; column++) {
            const int pixel = line * horizontal.inputs + columns.origin + column * horizontal.dilation;
            const Real values = LOAD(INPUT)(input + pixel * channels + channel, input_coding);
            fold = fold_in(fold, is_l2 ? values * values : values, is_maximum);
        }
    }

    const int count = (rows.end - rows.first) * (columns.end - columns.first);
    Real result = fold.high;
    if (!is_maximum) result = divided_sum(fold, counts_padding ? (float)rows.padded * columns.padded : count);
    if (is_l2) result = root(result);
    if (count == 0) result = 0.0f;
    STORE(OUTPUT)(result, output, channels - channel, output_coding);
}
