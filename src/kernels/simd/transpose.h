// Transposing in registers.
#pragma once

#include "simd/shuffles.h"

// A square of 16 bytes a side. Each round of zips rotates the bits of an element's index by one.
ANN_INLINE void transpose_tile(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride, int size) {
    const int side = 16 / size;
    bytes16 lines[16], zipped[16];
    ANN_UNROLL
    for (int line = 0; line < side; line++) lines[line] = load16(from + line * from_stride);
    ANN_UNROLL
    for (int round = 0; round < __builtin_ctz((unsigned)side); round++) {
        ANN_UNROLL
        for (int line = 0; line < side; line++)
            zipped[line] = zip(lines[line / 2], lines[(line + side) / 2], size, line % 2);
        ANN_UNROLL
        for (int line = 0; line < side; line++) lines[line] = zipped[line];
    }
    ANN_UNROLL
    for (int line = 0; line < side; line++) store16(to + line * to_stride, lines[line]);
}
