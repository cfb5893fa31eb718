// The layers that a kernel does after its own, while its results are still in registers: the function ACTIVATION, the
// addition of a residual, and the function LAST_ACTIVATION.

#include "functions.cl"

// Each reads its input as the layer before would have stored it, so fusing them changes no 8-bit result.
typedef struct {
    int is_present;
    Coding input;
    float a, b;
} Activation;

typedef struct {
    int is_present;
    Coding input, residual;
} Addition;

typedef struct {
    Activation activation;
    Addition addition;
    Activation last_activation;
    Coding output;
} Epilogue;

// Stores `count` lanes at `index` of the output, which has the shape of the residual.
INLINE void finish(Real values, int index, int count, const Epilogue epilogue, __global const OUTPUT *residual,
                   __global OUTPUT *output) {
    const Activation first = epilogue.activation, last = epilogue.last_activation;
    const Addition addition = epilogue.addition;
    if (first.is_present) values = ACTIVATION(ROUNDED(OUTPUT)(values, first.input), first.a, first.b);
    if (addition.is_present) {
        values = ROUNDED(OUTPUT)(values, addition.input) + LOAD(OUTPUT)(residual + index, addition.residual);
    }
    if (last.is_present) values = LAST_ACTIVATION(ROUNDED(OUTPUT)(values, last.input), last.a, last.b);
    STORE(OUTPUT)(values, output + index, count, epilogue.output);
}
