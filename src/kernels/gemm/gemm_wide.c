// The same loops around the tile of 16-bit operands.
#define ANN_WIDE_GEMM
#include "gemm/gemm.c"
