// Overwrites the slices that a tensor of indices names.
#include "movement/slices.h"

// The data is [sizes..., slice], the indices [count, depth] and the updates [count, slice]. There is one unit, so that
// the last of two updates to one place always wins.
ANN_ARGUMENTS(scatter_args, {
    ann_tensor data, indices, updates;
    ptrdiff_t count, depth, index_bytes, slice_bytes;
    ptrdiff_t sizes[8];
});

static void scatter(const void *arguments, const ann_task *task) {
    const scatter_args *args = arguments;
    const void *indices = ann_address(task, args->indices);
    const char *updates = ann_address(task, args->updates);
    char *data = ann_address(task, args->data);
    const ptrdiff_t bytes = args->slice_bytes;
    for (ptrdiff_t update = 0, at = 0; update < args->count; update++) {
        ptrdiff_t slice = 0;
        for (ptrdiff_t axis = 0; axis < args->depth; axis++, at++) {
            if (!take_index(&slice, indices, at, args->index_bytes, args->sizes[axis])) {
                atomic_store(task->rejected, true);
                return;
            }
        }
        copy_slice(data + slice * bytes, updates + update * bytes, bytes);
    }
}

ANN_EXPORT(scatter, ANN_KERNEL(scatter, scatter_args));
