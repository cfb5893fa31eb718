// Copies the slices that a tensor of indices names.
#include "movement/slices.h"

// The data is [batches, outer, sizes..., slice], the indices [batches, count, depth] and the output
// [batches, outer, count, slice]. A unit is one slice of the output.
ANN_ARGUMENTS(gather_args, {
    ann_tensor data, indices, output;
    ptrdiff_t outer, count, depth, index_bytes, slice_bytes;
    ptrdiff_t sizes[8];
});

static void gather(const void *arguments, const ann_task *task) {
    const gather_args *args = arguments;
    const char *data = ann_address(task, args->data);
    const void *indices = ann_address(task, args->indices);
    char *output = ann_address(task, args->output);
    const ptrdiff_t bytes = args->slice_bytes;
    for (ptrdiff_t unit = task->begin; unit < task->end;) {
        const ptrdiff_t group = unit / args->count, end = ann_min((group + 1) * args->count, task->end);
        for (ptrdiff_t at = (group / args->outer * args->count + unit % args->count) * args->depth; unit < end;
             unit++) {
            ptrdiff_t slice = group;
            for (ptrdiff_t axis = 0; axis < args->depth; axis++, at++) {
                if (!take_index(&slice, indices, at, args->index_bytes, args->sizes[axis])) {
                    atomic_store(task->rejected, true);
                    return;
                }
            }
            copy_slice(output + unit * bytes, data + slice * bytes, bytes);
        }
    }
}

ANN_EXPORT(gather, ANN_KERNEL(gather, gather_args));
