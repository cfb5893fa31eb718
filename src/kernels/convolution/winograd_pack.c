// Transforms 3x3 weights into one GEMM's panels for each position of a tile.
#include "convolution/winograd.h"

// A unit is one panel. Strides are in bytes.
ANN_ARGUMENTS(winograd_pack_args, {
    const char *source;  // float32 [columns][3][3][channels]; in q8, steps from the zero point
    ptrdiff_t strides[4];
    ptrdiff_t size, columns, channels, depth, panel_vectors, position_bytes;
    char *panels;
});

static void load_filters(const winograd_pack_args *args, ptrdiff_t column, ptrdiff_t channel, vf filters[3][3]) {
    memset(filters, 0, sizeof(vf[3][3]));
    for (ptrdiff_t lane = 0; channel < args->channels && lane < ann_min(LANES, args->columns - column); lane++) {
        const char *source = args->source + (column + lane) * args->strides[0] + channel * args->strides[3];
        ANN_UNROLL
        for (int tap = 0; tap < 9; tap++) {
            const void *value = source + tap / 3 * args->strides[1] + tap % 3 * args->strides[2];
            ((float *)&filters[tap % 3][tap / 3])[lane] = *(const float *)value;
        }
    }
}

ANN_INLINE void store_weights(weight *target, vf values, ptrdiff_t size) {
#if defined(ANN_Q8)
    (void)size;
    const vi whole = __builtin_convertvector(values, vi);
    ANN_UNROLL
    for (int lane = 0; lane < LANES; lane++) target[lane * DEPTH_GROUP] = (weight)whole[lane];
#else
    vf_write(target, values * (size == 2 ? 1.0f / 4 : 1.0f / 576));
#endif
}

static void pack_vector(const winograd_pack_args *args, ptrdiff_t column, ptrdiff_t channel, char *target) {
    const int size = (int)args->size, span = size + 2;
    vf filters[3][3], halfway[3][MAX_SPAN], transformed[MAX_SPAN];
    load_filters(args, column, channel, filters);
    for (int x = 0; x < 3; x++) transform_weights(filters[x], halfway[x], size);
    for (int y = 0; y < span; y++) {
        transform_weights((vf[]){halfway[0][y], halfway[1][y], halfway[2][y]}, transformed, size);
        for (int x = 0; x < span; x++, target += args->position_bytes)
            store_weights((weight *)target, transformed[x], size);
    }
}

static void winograd_pack(const void *arguments, const ann_task *task) {
    const winograd_pack_args *args = arguments;
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const ptrdiff_t first = unit * args->panel_vectors * REAL_LANES;
        const ptrdiff_t width =
            ann_min(args->panel_vectors, ann_divide_up(args->columns - first, REAL_LANES)) * REAL_LANES;
        char *panel = (char *)gemm_panel(args->panels, first, 1, args->depth);
        for (ptrdiff_t position = 0; position < (args->size + 2) * (args->size + 2); position++) {
            memset(panel + position * args->position_bytes, 0, (size_t)(width * HEADER_BYTES));
        }
        for (ptrdiff_t channel = 0; channel < args->depth; channel++) {
            weight *row = (weight *)(panel + width * HEADER_BYTES) + channel / DEPTH_GROUP * DEPTH_GROUP * width +
                          channel % DEPTH_GROUP;
            for (ptrdiff_t lane = 0; lane < width; lane += LANES) {
                pack_vector(args, first + lane, channel, (char *)(row + lane * DEPTH_GROUP));
            }
        }
    }
}

static void describe_winograd_tiles(const void *arguments, const ann_task *task) {
    (void)task;
    gemm_describe(arguments);
}

ANN_EXPORT(winograd_pack, ANN_KERNEL(winograd_pack, winograd_pack_args),
           ANN_KERNEL(describe_winograd_tiles, describe_args));
