// C = A x B for a few rows of float32 and a B that is read where it is, since packing would cost more than the product.
#pragma once

#include "movement/walk.h"

enum { THIN_ROWS = 4 };

// B holds elements, and is contiguous along either axis. The rows of C are written up to a whole vector.
// There are `count` products, whose Bs may be interleaved, as the heads of a cache are.
typedef struct {
    const float *a;
    plane b;
    float *c;
    ptrdiff_t a_pitch, c_pitch;  // in floats. The products' As and Cs are THIN_ROWS rows apart
    ptrdiff_t rows, depth, columns;
    ptrdiff_t count, b_stride;
} thin_product;

#define multiply_thin ANN_NAME(multiply_thin)
void multiply_thin(const thin_product *product);
