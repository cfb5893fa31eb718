// Makes a plan for given sizes from its template: evaluates the tape, patches the image and fills its grids.
#include <stdlib.h>

#include "plan/plan.h"

// Rounds down, as Python does. Tracing makes every divisor positive.
static int64_t floor_remainder(int64_t a, int64_t b) { return a % b < 0 ? a % b + b : a % b; }

static bool calculate(tape_operation operation, int64_t a, int64_t b, int64_t *result) {
    switch (operation) {
        case TAPE_SUM:
            return !__builtin_add_overflow(a, b, result);
        case TAPE_PRODUCT:
            return !__builtin_mul_overflow(a, b, result);
        case TAPE_QUOTIENT:
            *result = b > 0 ? a / b - (a % b < 0) : 0;
            return b > 0;
        case TAPE_REMAINDER:
            *result = b > 0 ? floor_remainder(a, b) : 0;
            return b > 0;
        case TAPE_SMALLER:
            *result = a < b ? a : b;
            return true;
        case TAPE_LARGER:
            *result = a > b ? a : b;
            return true;
        case TAPE_AT_MOST:
            return (*result = a <= b);
        case TAPE_DIFFERS:
            return (*result = a != b);
        default:
            return false;
    }
}

bool ann_evaluate(const ann_instruction *tape, ptrdiff_t length, const int64_t *variables, int64_t *values) {
    for (ptrdiff_t index = 0; index < length; index++) {
        const ann_instruction next = tape[index];
        if (next.operation == TAPE_CONSTANT) {
            values[index] = next.first;
        } else if (next.operation == TAPE_VARIABLE) {
            values[index] = variables[next.first];
        } else if (!calculate((tape_operation)next.operation, values[next.first], values[next.second],
                              &values[index])) {
            return false;
        }
    }
    return true;
}

bool ann_apply_patches(ann_plan *image, const ann_patch *patches, ptrdiff_t count, const int64_t *values) {
    for (const ann_patch *patch = patches; patch < patches + count; patch++) {
        int64_t number;
        if (__builtin_mul_overflow(patch->scale, values[patch->value], &number)) return false;
        if (__builtin_add_overflow(number, patch->offset, &number)) return false;
        char *field = (char *)image + patch->at;
        if (patch->bytes == sizeof number) {
            memcpy(field, &number, sizeof number);
            continue;
        }
        if (patch->bytes == PATCH_ADDRESS) {
            memcpy(field, &(uintptr_t){(uintptr_t)number}, sizeof(uintptr_t));
            continue;
        }
        const int64_t limit = (int64_t)1 << (8 * patch->bytes - 1);
        if (number < -limit || number >= limit) return false;
        memcpy(field, &number, (size_t)patch->bytes);  // every target is little-endian
    }
    return true;
}

void *ann_make_grids(ann_plan *image) {
    char *const start = (char *)image;
    const ann_grid *grids = (const ann_grid *)(start + image->grids_at), *end = grids + image->grid_count;
    size_t total = 1, entries;
    for (const ann_grid *grid = grids; grid < end; grid++) {
        if (grid->twin >= 0) continue;
        if (__builtin_mul_overflow(grid->rows, grid->width, &entries)) return NULL;
        if (__builtin_add_overflow(total, entries, &total)) return NULL;
    }
    if (__builtin_mul_overflow(total, sizeof(ptrdiff_t), &total)) return NULL;
    ptrdiff_t *memory = malloc(total), *next = memory;
    for (const ann_grid *grid = grids; memory && grid < end; grid++) {
        const ann_grid made = *grid;
        if (made.twin >= 0) {
            memcpy(start + made.pointer_at, start + grids[made.twin].pointer_at, sizeof next);
            continue;
        }
        memcpy(start + made.pointer_at, &next, sizeof next);
        for (ptrdiff_t row = 0; row < made.rows; row++) {
            for (ptrdiff_t x = 0; x < made.width; x++) *next++ = row * made.row_stride + x * made.pixel_stride;
        }
    }
    return memory;
}
