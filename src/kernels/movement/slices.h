// What gathering and scattering share.
#pragma once

#include "simd/simd.h"

// Carries a slice's number on through an axis of `size`, by `indices[at]`. False if that index is out of range.
ANN_INLINE bool take_index(ptrdiff_t *slice, const void *indices, ptrdiff_t at, ptrdiff_t index_bytes, ptrdiff_t size) {
    const int64_t index = index_bytes == 4 ? ((const int32_t *)indices)[at] : ((const int64_t *)indices)[at];
    if (ANN_UNLIKELY(index < -size || index >= size)) return false;
    *slice = *slice * size + (ptrdiff_t)(index < 0 ? index + size : index);
    return true;
}

ANN_INLINE void copy_slice(char *target, const char *source, ptrdiff_t bytes) {
    if (bytes == 4) {  // single floats are common
        memcpy(target, source, 4);
    } else if (bytes < 128) {
        copy_few(target, source, bytes);
    } else {
        memcpy(target, source, (size_t)bytes);
    }
}
