// Rotates pairs of each row's elements. Nothing is fused, so the results are those of separate products and sums.
#include "attention/integers.h"
#include "attention/runs.h"
#include "matmul/arguments.h"

// A unit is one of a matrix's `rows`, all contiguous. Of its `length` elements the first `2 * pairs` are rotated.
//
// The tables have an element for each pair, or with `has_wide_tables` for each member. If there are `positions`, of
// `position_bytes` each, the tables are single matrices of `table_rows` rows.
ANN_ARGUMENTS(rotary_args, {
    matrices_args input, output, cosines, sines, positions;
    ptrdiff_t rows, length, pairs, table_rows, position_bytes;
    bool interleaved, has_wide_tables;
});

typedef struct {
    vf first, second;
} members;

typedef uint64_t joined_members __attribute__((vector_size(2 * VECTOR_BYTES)));

// The members of the pairs from `at` on.
ANN_INLINE members read_pairs(const element *row, ptrdiff_t at, ptrdiff_t pairs, bool interleaved) {
    const ptrdiff_t left = pairs - at;
    if (!interleaved) return (members){read_up_to(row + at, left), read_up_to(row + pairs + at, left)};
    const vf parts[2] = {read_up_to(row + 2 * at, 2 * left),
                         2 * left > LANES ? read_up_to(row + 2 * at + LANES, 2 * left - LANES) : vf_set(0)};
    joined_members joined;
    memcpy(&joined, parts, sizeof joined);
    return (members){(vf) __builtin_convertvector(joined, vu), (vf) __builtin_convertvector(joined >> 32, vu)};
}

ANN_INLINE void write_pairs(element *row, members x, ptrdiff_t at, ptrdiff_t pairs, bool interleaved) {
    const ptrdiff_t left = pairs - at;
    if (!interleaved) {
        write_up_to(row + at, x.first, left);
        write_up_to(row + pairs + at, x.second, left);
        return;
    }
    const joined_members joined = __builtin_convertvector((vu)x.first, joined_members) |
                                  __builtin_convertvector((vu)x.second, joined_members) << 32;
    vf parts[2];
    memcpy(parts, &joined, sizeof parts);
    write_up_to(row + 2 * at, parts[0], 2 * left);
    if (2 * left > LANES) write_up_to(row + 2 * at + LANES, parts[1], 2 * left - LANES);
}

ANN_INLINE members read_table(const rotary_args *args, const element *row, ptrdiff_t at) {
    if (args->has_wide_tables) return read_pairs(row, at, args->pairs, args->interleaved);
    const vf shared = read_up_to(row + at, args->pairs - at);
    return (members){shared, shared};
}

static void rotate_row(const rotary_args *args, const element *input, const element *cosines, const element *sines,
                       element *output) {
    const ptrdiff_t pairs = args->pairs, kept = args->length - 2 * pairs;
    for (ptrdiff_t at = 0; at < pairs; at += LANES) {
        const members x = read_pairs(input, at, pairs, args->interleaved);
        const members c = read_table(args, cosines, at), s = read_table(args, sines, at);
        const members rotated = {x.first * c.first - x.second * s.first, x.second * c.second + x.first * s.second};
        write_pairs(output, rotated, at, pairs, args->interleaved);
    }
    if (kept) memcpy(output + 2 * pairs, input + 2 * pairs, (size_t)kept * sizeof(element));
}

static void rotary(const void *arguments, const ann_task *task) {
    const rotary_args *args = arguments;
    for (ptrdiff_t unit = task->begin; unit < task->end;) {
        const ptrdiff_t matrix = unit / args->rows, end = ann_min(args->rows, task->end - matrix * args->rows);
        const char *input = matrix_row(&args->input, task, matrix, 0),
                   *positions = matrix_row(&args->positions, task, matrix, 0);
        const char *cosines = matrix_row(&args->cosines, task, matrix, 0),
                   *sines = matrix_row(&args->sines, task, matrix, 0);
        char *output = matrix_row(&args->output, task, matrix, 0);
        for (ptrdiff_t row = unit % args->rows; row < end; row++, unit++) {
            int64_t entry = row;
            if (args->position_bytes) {
                entry = read_integer(positions + row * args->positions.row_stride, args->position_bytes);
                if (entry < 0 || entry >= args->table_rows) {
                    atomic_store(task->rejected, true);
                    return;
                }
            }
            rotate_row(args, (const element *)(input + row * args->input.row_stride),
                       (const element *)(cosines + entry * args->cosines.row_stride),
                       (const element *)(sines + entry * args->sines.row_stride),
                       (element *)(output + row * args->output.row_stride));
        }
    }
}

ANN_EXPORT(rotary, ANN_KERNEL(rotary, rotary_args));
