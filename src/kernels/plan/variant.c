// Gathers one instruction set's kernels. The build defines ANN_FILES as FILE(name, precision) for each compiled file.
#include "plan/plan.h"

#define FILE(name, precision) extern const ann_kernel ANN_JOIN(ann_kernels_##name, precision, ANN_VARIANT)[];
ANN_FILES
#undef FILE

#define FILE(name, precision) ANN_JOIN(ann_kernels_##name, precision, ANN_VARIANT),
static const ann_kernel *const files[] = {ANN_FILES NULL};

const ann_variant ANN_JOIN(ann, variant, ANN_VARIANT) = {ANN_TEXT(ANN_VARIANT), files};
