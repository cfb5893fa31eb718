// C = A x B for a few rows of float32 and a B that is read where it is, since packing would cost more than the product.
#pragma once

#include "movement/walk.h"

enum { THIN_ROWS = 4 };

// B holds elements, and is contiguous along either axis. The rows of C are written up to a whole vector.
typedef struct {
    const float *a;
    plane b;
    float *c;
    ptrdiff_t a_pitch, c_pitch;  // in floats
    ptrdiff_t rows, depth, columns;
} thin_product;

#define multiply_thin ANN_NAME(multiply_thin)
void multiply_thin(const thin_product *product);
