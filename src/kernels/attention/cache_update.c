// Writes each sequence's new keys or values after those that it keeps of a cache, and zeros after them.
#include "attention/integers.h"
#include "matmul/arguments.h"

// A unit is one head of one sequence. The cache holds the past already. All rows are contiguous.
ANN_ARGUMENTS(cache_update_args, {
    matrices_args cache, fresh;
    ann_tensor past, lengths;
    ptrdiff_t length_bytes, batch, heads, past_rows, fresh_rows, cache_rows, row_bytes;
});

static void cache_update(const void *arguments, const ann_task *task) {
    const cache_update_args *args = arguments;
    const char *lengths = ann_address(task, args->lengths);
    // Where the past is a model's state, its rows must outlast a call that fails, so it is only ever added to.
    const bool is_state = args->past_rows && ann_address(task, args->past) == ann_address(task, args->cache.data);
    const int64_t least = is_state ? args->past_rows + args->fresh_rows : 1;
    for (ptrdiff_t sequence = 0; sequence < args->batch; sequence++) {
        const int64_t length = read_integer(lengths + sequence * args->length_bytes, args->length_bytes);
        if (length < least || length > ann_min(args->cache_rows, args->past_rows + args->fresh_rows)) {
            atomic_store(task->rejected, true);
            return;
        }
    }
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const int64_t length = read_integer(lengths + unit / args->heads * args->length_bytes, args->length_bytes);
        const ptrdiff_t kept = ann_max((ptrdiff_t)length - args->fresh_rows, 0);
        const char *source = matrix_row(&args->fresh, task, unit, 0);
        char *target = matrix_row(&args->cache, task, unit, kept);
        for (ptrdiff_t row = 0; row < args->cache_rows - kept; row++, target += args->cache.row_stride) {
            if (row < args->fresh_rows) {
                memcpy(target, source + row * args->fresh.row_stride, (size_t)args->row_bytes);
            } else {
                memset(target, 0, (size_t)args->row_bytes);
            }
        }
    }
}

ANN_EXPORT(cache_update, ANN_KERNEL(cache_update, cache_update_args));
