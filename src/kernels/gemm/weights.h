// Reads weights as a model stores them, for the kernels that pack them.
#pragma once

#include "kernel.h"

// [columns][height][width][channels], of any strides in bytes. A column's weights are numbered in C order.
ANN_ARGUMENTS(stored_weights, {
    char *data;
    ptrdiff_t shape[4], strides[4];
});

// Where `count` of a column's weights are, from number `first`. Returns whether each is `size` bytes after the last.
ANN_INLINE bool locate_weights(const stored_weights *weights, ptrdiff_t first, ptrdiff_t count, ptrdiff_t size,
                               ptrdiff_t offsets[]) {
    const ptrdiff_t *strides = weights->strides, width = weights->shape[2], channels = weights->shape[3];
    bool is_run = true;
    for (ptrdiff_t k = 0, tap = first / channels, channel = first % channels; k < count; tap++, channel = 0) {
        const ptrdiff_t start = tap / width * strides[1] + tap % width * strides[2];
        for (; channel < channels && k < count; channel++, k++) {
            offsets[k] = start + channel * strides[3];
            is_run &= offsets[k] == offsets[0] + k * size;
        }
    }
    return is_run;
}

ANN_INLINE void gather_weights(void *row, const char *column, const ptrdiff_t offsets[], ptrdiff_t count,
                               const size_t size, bool is_run) {
    if (is_run) {
        memcpy(row, column + offsets[0], (size_t)count * size);
        return;
    }
    for (ptrdiff_t k = 0; k < count; k++) memcpy((char *)row + (size_t)k * size, column + offsets[k], size);
}
