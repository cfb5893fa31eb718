// What the kernels of binary.c and exact.c can be asked to do.
#pragma once

#include "kernel.h"

// The last two serve q8 tensors that share one quantisation.
ANN_ENUM(binary_operation, {BINARY_ADD, BINARY_SUB, BINARY_MUL, BINARY_DIV, BINARY_MAXIMUM, BINARY_MINIMUM,
                            BINARY_SQ_DIFF, BINARY_PRELU, BINARY_STORED_MAXIMUM, BINARY_STORED_MINIMUM});

ANN_ENUM(plain_type, {PLAIN_BOOL, PLAIN_INT32, PLAIN_INT64, PLAIN_FLOAT32});

ANN_ENUM(exact_operation,
         {EXACT_ADD,       EXACT_SUB,       EXACT_MUL,           EXACT_MAXIMUM,      EXACT_MINIMUM,
          EXACT_DIV,       EXACT_FLOOR_DIV, EXACT_FLOOR_MOD,     EXACT_TRUNCATE_MOD, EXACT_EQUAL,
          EXACT_NOT_EQUAL, EXACT_LESS,      EXACT_LESS_OR_EQUAL, EXACT_LOGICAL_AND,  EXACT_LOGICAL_OR,
          EXACT_SELECT,    EXACT_TO_BOOL,   EXACT_TO_INT32,      EXACT_TO_INT64,     EXACT_TO_FLOAT32});
