// Copies the slices or the elements that a tensor of indices names.
#include "movement/slices.h"
#include "movement/walk.h"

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

// The operands are the output, the indices, and the data at position 0 of its axis, which has this `size` and `stride`.
ANN_ARGUMENTS(gather_elements_args, {
    walk_args walk;
    ptrdiff_t size, stride;
});

ANN_INLINE bool gather_patch(const gather_elements_args *args, const patch *p, ptrdiff_t bytes) {
    const plane output = p->planes[0], indices = p->planes[1], data = p->planes[2];
    const ptrdiff_t index_bytes = args->walk.operands[1].element_bytes, size = args->size, stride = args->stride;
    for (ptrdiff_t row = 0; row < p->rows; row++) {
        char *target = output.start + row * output.row_stride;
        const char *index = indices.start + row * indices.row_stride, *source = data.start + row * data.row_stride;
        for (ptrdiff_t left = p->columns; left > 0; left--) {
            ptrdiff_t position = 0;
            if (!take_index(&position, index, 0, index_bytes, size)) return false;
            copy_slice(target, source + position * stride, bytes);
            target += output.column_stride, index += indices.column_stride, source += data.column_stride;
        }
    }
    return true;
}

static void gather_elements(const void *arguments, const ann_task *task) {
    const gather_elements_args *args = arguments;
    const ptrdiff_t bytes = args->walk.operands[0].element_bytes;
    patch p;
    for (start_walk(&p, &args->walk, task); next_patch(&p, &args->walk, task);) {
        if (bytes == 4 ? gather_patch(args, &p, 4) : gather_patch(args, &p, bytes)) continue;
        atomic_store(task->rejected, true);
        return;
    }
}

ANN_EXPORT(gather, ANN_KERNEL(gather, gather_args), ANN_KERNEL(gather_elements, gather_elements_args));
