// Gathers one instruction set's kernels. The build defines ANN_FILES as FILE(name, precision, variant) for each file.
#include "plan/plan.h"
#include "simd/simd.h"

#define FILE(name, precision, variant) extern const ann_kernel ANN_JOIN(ann_kernels_##name, precision, variant)[];
ANN_FILES
#undef FILE

#define FILE(name, precision, variant) ANN_JOIN(ann_kernels_##name, precision, variant),
static const ann_kernel *const files[] = {ANN_FILES NULL};

const ann_variant ANN_JOIN(ann, variant, ANN_VARIANT) = {ANN_TEXT(ANN_VARIANT), VECTOR_BYTES, files};
