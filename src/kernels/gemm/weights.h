// Weights as a model stores them, for the kernels that survey or transform them.
#pragma once

#include "kernel.h"

// [columns][height][width][channels], of any strides in bytes. A column's weights are numbered in C order.
ANN_ARGUMENTS(stored_weights, {
    char *data;
    ptrdiff_t shape[4], strides[4];
});
