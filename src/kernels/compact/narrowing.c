// Packs weights in 16 bits: float16 ones, and the float32 ones of the many models that were trained in that many.
#include "compact/panels.h"
#include "movement/walk.h"

// A unit is one panel of `target`, whose codes this writes. `is_inexact` is set if a weight does not fit.
ANN_ARGUMENTS(narrow_args, {
    const char *source;
    ptrdiff_t column_stride, depth_stride, source_bytes;
    compact_args target;
    bool *is_inexact;
});

enum { CHUNK = 128 };  // of depth

// `count` fills pairs of lines.
static bool narrow_exactly(cursor codes, const float *source, int count, bool is_bfloat) {
    typedef uint16_t halves __attribute__((vector_size(VECTOR_BYTES / 2), aligned(2)));
    enum { PER_LINE = WORD_ROW_BYTES / sizeof(half) };
    vu lost = {0};
    for (int at = 0; at < count; at += LANES) {
        half *target = (half *)line_at(codes, at / PER_LINE) + at % PER_LINE;
        const vu bits = (vu)vf_load(source + at);
        if (is_bfloat) {
            *(halves *)target = __builtin_convertvector(bits >> 16, halves);
            lost |= bits << 16;
        } else {
            vf_store_half(target, (vf)bits);
            lost |= bits ^ (vu)vf_load_half(target);
        }
    }
    return vi_sum(lost != 0) == 0;
}

static void deal_lines(cursor codes, const char *source, int count) {
    for (int line = 0; line < count; line++)
        memcpy((char *)line_at(codes, line), source + line * WORD_ROW_BYTES, WORD_ROW_BYTES);
}

static void narrow(const void *arguments, const ann_task *task) {
    const narrow_args *args = arguments;
    const compact_args *target = &args->target;
    const ptrdiff_t size = args->source_bytes;
    float rows[CHUNK][PANEL_COLUMNS];
    for (ptrdiff_t k = 0; k < target->padded_block; k += CHUNK) {
        const ptrdiff_t count = ann_min(CHUNK, target->depth - k), padded = ann_min(CHUNK, target->padded_block - k);
        for (ptrdiff_t panel = task->begin; panel < task->end; panel++) {
            const ptrdiff_t first = panel * PANEL_COLUMNS, columns = ann_min(PANEL_COLUMNS, target->columns - first);
            const char *start = args->source + first * args->column_stride + k * args->depth_stride;
            if (count < padded || columns < PANEL_COLUMNS) memset(rows, 0, sizeof rows);
            const plane to = {(char *)rows, PANEL_COLUMNS * size, size};
            const plane from = {(char *)start, args->depth_stride, args->column_stride};
            ANN_SHARED(copy_patch)(&to, &from, count, columns, size);
            const cursor codes = moved(first_codes(target, first), k * stream_bytes(1, 16));
            if (size == sizeof(half)) {
                deal_lines(codes, to.start, (int)padded / 2);
            } else if (!narrow_exactly(codes, (const float *)rows, (int)padded * PANEL_COLUMNS, target->is_bfloat)) {
                __atomic_store_n(args->is_inexact, true, __ATOMIC_RELAXED);
                return;
            }
        }
    }
}

ANN_EXPORT(narrowing, ANN_KERNEL(narrow, narrow_args));
