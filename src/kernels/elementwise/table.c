// Any function of one 8-bit operand is a table.
#include "elementwise/runs.h"
#include "simd/lookup.h"

void ANN_NAME(activate)(const activation_args *args, const element *in, element *out, ptrdiff_t count) {
    if (args->function == FUNCTION_NONE) {
        if (in != out) memcpy(out, in, (size_t)count);
        return;
    }
    LOAD_BYTE_TABLE(table, args->table);
    ptrdiff_t at = 0;
    for (; at + VECTOR_BYTES <= count; at += VECTOR_BYTES) vb_store(out + at, vb_lookup(table, vb_load(in + at)));
    if (at < count) vb_store_n(out + at, vb_lookup(table, vb_load_n(in + at, count - at)), count - at);
}
