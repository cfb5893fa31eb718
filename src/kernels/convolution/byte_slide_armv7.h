// Slides a 3x3 window along a row in ARMv7's 16 registers. They cannot hold the filter and the columns of a whole
// vector of channels, but they can those of half of one, so each half takes a pass of its own.
#pragma once

enum { HALF_BYTES = VECTOR_BYTES / 2 };

typedef struct {
    int8x8_t rows[3];
} half_column;

// The part of a row's work that stays the same for one half of the channels.
typedef struct {
    ptrdiff_t first_channel;
    half_column taps[3];
    vf scales[2];
} half_filter;

ANN_INLINE half_column load_half_column(const void *top, ptrdiff_t pitch) {
    const int8_t *row = top;
    return (half_column){{vld1_s8(row), vld1_s8(row + pitch), vld1_s8(row + 2 * pitch)}};
}

ANN_INLINE void load_half_filter(half_column columns[3], const filter_column whole[3], ptrdiff_t first_channel) {
    EACH_COLUMN(x, 0, 3) columns[x] = load_half_column((const int8_t *)&whole[x] + first_channel, VECTOR_BYTES);
}

ANN_INLINE half_column next_half_column(row_cursor *row) {
    const half_column column = load_half_column(row->in, row->pitch);
    row->in += row->in_step;
    return column;
}

// Two products fit 16 bits, as no tap is -128. Each pair is begun before the last is added, to hide its latency.
ANN_INLINE void add_half_window(vi sums[2], const half_column pixels[3], const half_column taps[3]) {
#define FACTORS(tap) pixels[(tap) / 3].rows[(tap) % 3], taps[(tap) / 3].rows[(tap) % 3]
    vs pair = vmull_s8(FACTORS(0));
    ANN_UNROLL
    for (int tap = 1; tap <= 9; tap += 2) {
        const vs last = pair;
        if (tap < 9) pair = vmlal_s8(vmull_s8(FACTORS(tap)), FACTORS(tap + 1));
        sums[0] = vaddw_s16(sums[0], vget_low_s16(last)), sums[1] = vaddw_high_s16(sums[1], last);
    }
#undef FACTORS
}

ANN_INLINE void next_half_pixel(row_cursor *row, half_column ring[3], const int turn, const half_filter *held,
                                const filter *f, const requantizer *r, const kind k) {
    const int first = turn * k.stride;
    half_column window[3];
    EACH_COLUMN(x, 3 - k.stride, 3) ring[(first + x) % 3] = next_half_column(row);
    EACH_COLUMN(x, 0, 3) window[x] = ring[(first + x) % 3];
    r = opaque(r);  // there are no registers left for it
    const int32_t *start = (const int32_t *)r->start + held->first_channel;
    vi sums[] = {vi_load(start), vi_load(start + LANES)};
    add_half_window(sums, window, held->taps);
    if (k.finish == GENERAL && ANN_UNLIKELY(f->has_excess)) {
        half_column excess[3];
        load_half_filter(excess, opaque(f)->excess, held->first_channel);
        add_half_window(sums, window, excess);
    }
    vf values[2];
    ANN_UNROLL
    for (int v = 0; v < 2; v++) {
        values[v] = vf_from_int(sums[v]) * held->scales[v];
        if (clamps(k.finish)) values[v] = vf_clamp(values[v], r->low, r->high);
    }
    const int8x8_t bytes = vqmovn_s16(rounded_words(values[0], values[1], 0) + r->zero_point);
    vst1_s8((int8_t *)row->out, bytes);
    row->out += row->out_step;
}

ANN_INLINE void slide(row_cursor whole, const filter_column held[], const filter *f, const requantizer *r,
                      const kind k) {
    (void)held;
    for (ptrdiff_t channel = 0; channel < ann_min(whole.channels, VECTOR_BYTES); channel += HALF_BYTES) {
        row_cursor row = whole;
        row.in += channel, row.out += channel;
        half_filter part = {channel, .scales = {r->scale[channel / LANES], r->scale[channel / LANES + 1]}};
        load_half_filter(part.taps, f->taps, channel);
        half_column ring[3];
        EACH_COLUMN(x, 0, 3 - k.stride) ring[x] = next_half_column(&row);
#define GOES_ON(turn) (next_half_pixel(&row, ring, turn, &part, f, r, k), --row.width > 0)
        while (GOES_ON(0) && GOES_ON(1) && GOES_ON(2)) continue;
#undef GOES_ON
    }
}
