// Lengths and positions, which come as int32 or int64.
#pragma once

#include "kernel.h"

ANN_INLINE int64_t read_integer(const void *source, ptrdiff_t bytes) {
    return bytes == 4 ? *(const int32_t *)source : *(const int64_t *)source;
}
