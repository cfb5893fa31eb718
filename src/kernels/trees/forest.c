// Sums over an ensemble of decision trees.
//
// Which way a row goes at a branch cannot be predicted, so no jump depends on it: the comparison is added to an index.
// That makes each step wait for two loads, and several trees are walked side by side to fill the wait.
#include "kernel.h"

enum { TREES_AT_ONCE = 8 };

// A row goes on to node `next`, or to the one after it if its key in `column` is above `bound`. A leaf leads to itself:
// it reads column 0, which is above nothing, and its `bound` holds its number and, in the low half, its first target.
typedef struct {
    int64_t bound;
    uint32_t column, next;
} tree_node;

// A unit is one row. `nodes` starts with the roots. Column `c` is the row's feature `features[c]`, with `nan_keys[c]`
// for NaN. Each leaf has `width` weights. The scratch holds the keys and the sums of `block` rows.
ANN_ARGUMENTS(forest_args, {
    ann_tensor input, output;
    const void *nodes;
    const int64_t *features, *nan_keys;
    const double *weights, *base;
    ptrdiff_t trees, branches, columns, width, targets, row_length, block;
    bool reads_doubles, writes_doubles;
});

// An integer that orders as the float does, and is the same for both zeros. No denormal is flushed on the way.
ANN_INLINE int64_t key_of(int64_t bits, int64_t magnitude_mask, int64_t infinity, int64_t nan_key) {
    const int64_t magnitude = bits & magnitude_mask, sign = bits >> 63;
    return magnitude > infinity ? nan_key : (magnitude ^ sign) - sign;
}

static void read_keys(const forest_args *args, const void *input, ptrdiff_t row, int64_t *restrict keys) {
    keys[0] = INT64_MIN;
    for (ptrdiff_t column = 1; column < args->columns; column++) {
        const ptrdiff_t at = row * args->row_length + args->features[column];
        const int64_t nan_key = args->nan_keys[column];
        keys[column] = args->reads_doubles ? key_of(((const int64_t *)input)[at], INT64_MAX, 0x7ffLL << 52, nan_key)
                                           : key_of(((const int32_t *)input)[at], INT32_MAX, 0xff << 23, nan_key);
    }
}

// Adds the leaves that one row reaches in the trees from `first` on. Fails if it goes round in a circle.
ANN_INLINE bool add_leaves(const forest_args *args, ptrdiff_t first, const int64_t *keys, double *restrict sums) {
    const tree_node *nodes = args->nodes, *at[TREES_AT_ONCE];
    const ptrdiff_t count = ann_min(TREES_AT_ONCE, args->trees - first), width = args->width;
    ANN_UNROLL
    for (int lane = 0; lane < TREES_AT_ONCE; lane++) at[lane] = nodes + first + ann_min(lane, count - 1);
    for (ptrdiff_t steps_left = args->branches;; steps_left--) {
        uint32_t columns_read = 0;
        ANN_UNROLL
        for (int lane = 0; lane < TREES_AT_ONCE; lane++) {
            const tree_node *node = at[lane];
            columns_read |= node->column;
            at[lane] = nodes + (uint32_t)(node->next + (keys[node->column] > node->bound));
        }
        if (!columns_read) break;
        if (ANN_UNLIKELY(!steps_left)) return false;
    }
    ANN_UNROLL
    for (int lane = 0; lane < TREES_AT_ONCE; lane++) {
        if (lane == count) break;
        const double *weights = args->weights + (at[lane]->bound >> 32) * width;
        double *own = sums + (uint32_t)at[lane]->bound;
        ptrdiff_t target = 0;
        do own[target] += weights[target];
        while (++target < width);
    }
    return true;
}

static void write_sums(const forest_args *args, void *output, ptrdiff_t row, const double *sums) {
    for (ptrdiff_t target = 0; target < args->targets; target++) {
        const double sum = sums[target] + args->base[target];
        if (args->writes_doubles) {
            ((double *)output)[row * args->targets + target] = sum;
        } else {
            ((float *)output)[row * args->targets + target] = (float)sum;
        }
    }
}

// A block of rows passes through each group of trees while that is in cache.
static void forest(const void *arguments, const ann_task *task) {
    const forest_args *args = arguments;
    const ptrdiff_t columns = args->columns, targets = args->targets;
    int64_t *keys = (int64_t *)task->scratch;
    double *sums = (double *)(keys + args->block * columns);
    for (ptrdiff_t start = task->begin; start < task->end; start += args->block) {
        const ptrdiff_t rows = ann_min(args->block, task->end - start);
        memset(sums, 0, (size_t)(rows * targets) * sizeof *sums);
        for (ptrdiff_t row = 0; row < rows; row++) {
            read_keys(args, ann_address(task, args->input), start + row, keys + row * columns);
        }
        for (ptrdiff_t first = 0; first < args->trees; first += TREES_AT_ONCE) {
            for (ptrdiff_t row = 0; row < rows; row++) {
                if (add_leaves(args, first, keys + row * columns, sums + row * targets)) continue;
                atomic_store(task->rejected, true);
                return;
            }
        }
        for (ptrdiff_t row = 0; row < rows; row++) {
            write_sums(args, ann_address(task, args->output), start + row, sums + row * targets);
        }
    }
}

ANN_EXPORT(forest, ANN_KERNEL(forest, forest_args));
