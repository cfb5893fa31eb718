// Transforms 3x3 weights into one GEMM's panels for each position of a tile.
#include "convolution/winograd.h"
#include "gemm/weights.h"

// A unit is one panel. In q8 a weight is its byte, exclusive-ored with `flip`, less the zero point.
ANN_ARGUMENTS(winograd_pack_args, {
    stored_weights source;
    int32_t flip, zero_point;
    ptrdiff_t size, depth, panel_vectors, position_bytes;
    char *panels;
    float *magnitudes;  // optional: the sum over each 3x3 kernel, as [channel][column up to a whole vector]
});

enum { CHUNK = 16, MAX_WIDTH = MAX_TILE_VECTORS * REAL_LANES };  // channels, and columns, that are staged together
_Static_assert(CHUNK % DEPTH_GROUP == 0, "a chunk holds whole groups");

typedef element staged_filter[3][3][MAX_WIDTH];

// Puts the columns side by side, with zeros where there is no column or no channel.
static void stage_filters(const winograd_pack_args *args, ptrdiff_t column, ptrdiff_t width, ptrdiff_t channel,
                          staged_filter filters[CHUNK]) {
    const stored_weights source = args->source;
    const ptrdiff_t columns = ann_min(width, source.shape[0] - column);
    const ptrdiff_t channels = ann_min(CHUNK, source.shape[3] - channel);
    if (columns < width || channels < CHUNK) memset(filters, args->zero_point ^ args->flip, CHUNK * sizeof filters[0]);
    for (ptrdiff_t lane = 0; lane < columns; lane++) {
        const char *filter = source.data + (column + lane) * source.strides[0] + channel * source.strides[3];
        for (ptrdiff_t i = 0; i < channels; i++, filter += source.strides[3]) {
            ANN_UNROLL
            for (int tap = 0; tap < 9; tap++) {
                const int y = tap / 3, x = tap % 3;
                filters[i][y][x][lane] = *(const element *)(filter + y * source.strides[1] + x * source.strides[2]);
            }
        }
    }
}

#if defined(ANN_Q8)
ANN_INLINE vf read_weights(const winograd_pack_args *args, const element *staged) {
    return vf_from_int((vi_load_bytes(staged) ^ args->flip) - args->zero_point);
}

ANN_INLINE void store_group(weight *target, const vf group[DEPTH_GROUP]) {
    typedef weight narrow __attribute__((vector_size(VECTOR_BYTES / 2)));
    vi whole[DEPTH_GROUP];
    for (int i = 0; i < DEPTH_GROUP; i++) whole[i] = __builtin_convertvector(group[i], vi);
    if (DEPTH_GROUP == 1) {
        const narrow words = __builtin_convertvector(whole[0], narrow);
        memcpy(target, &words, sizeof words);
    } else if (DEPTH_GROUP == 2) {
        vi_store(target, (whole[0] & 0xFFFF) | (vi)((vu)whole[DEPTH_GROUP - 1] << 16));
    } else {
        for (int at = 0; at < LANES * DEPTH_GROUP; at++) target[at] = (weight)whole[at % DEPTH_GROUP][at / DEPTH_GROUP];
    }
}
#else
_Static_assert(DEPTH_GROUP == 1, "float weights are not interleaved");

ANN_INLINE vf read_weights(const winograd_pack_args *args, const element *staged) {
    (void)args;
    return vf_read(staged);
}

ANN_INLINE void store_group(weight *target, const vf group[1]) { vf_write(target, group[0]); }
#endif

// A vector of columns, for one group of channels.
ANN_INLINE void pack_vector(const winograd_pack_args *args, staged_filter filters[DEPTH_GROUP], ptrdiff_t lane,
                            char *target, const int size) {
    vf halfway[DEPTH_GROUP][3][MAX_SPAN];
    for (int i = 0; i < DEPTH_GROUP; i++) {
        for (int x = 0; x < 3; x++) {
            vf taps[3];
            ANN_UNROLL
            for (int y = 0; y < 3; y++) taps[y] = read_weights(args, &filters[i][y][x][lane]);
            transform_weights(taps, halfway[i][x], size);
        }
    }
    for (int y = 0; y < size + 2; y++) {
        vf transformed[DEPTH_GROUP][MAX_SPAN], group[DEPTH_GROUP];
        for (int i = 0; i < DEPTH_GROUP; i++)
            transform_weights((vf[]){halfway[i][0][y], halfway[i][1][y], halfway[i][2][y]}, transformed[i], size);
        for (int x = 0; x < size + 2; x++, target += args->position_bytes) {
            for (int i = 0; i < DEPTH_GROUP; i++) group[i] = transformed[i][x];
            store_group((weight *)target, group);
        }
    }
}

static void measure_kernels(const winograd_pack_args *args, staged_filter filter, ptrdiff_t width, float *magnitudes) {
    for (ptrdiff_t lane = 0; lane < width; lane += LANES) {
        vf sum = {0};
        EACH(tap, 9) sum += vf_abs(read_weights(args, &filter[tap / 3][tap % 3][lane]));
        vf_store(magnitudes + lane, sum);
    }
}

static void winograd_pack(const void *arguments, const ann_task *task) {
    const winograd_pack_args *args = arguments;
    const ptrdiff_t all_columns = ann_divide_up(args->source.shape[0], REAL_LANES) * REAL_LANES;
    staged_filter filters[CHUNK];
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const ptrdiff_t first = unit * args->panel_vectors * REAL_LANES;
        const ptrdiff_t width = ann_min(args->panel_vectors * REAL_LANES, all_columns - first);
        char *panel = (char *)gemm_panel(args->panels, first, 1, args->depth);
        for (ptrdiff_t position = 0; position < (args->size + 2) * (args->size + 2); position++) {
            memset(panel + position * args->position_bytes, 0, (size_t)(width * HEADER_BYTES));
        }
        for (ptrdiff_t channel = 0; channel < args->depth; channel += DEPTH_GROUP) {
            if (channel % CHUNK == 0) stage_filters(args, first, width, channel, filters);
            weight *row = (weight *)(panel + width * HEADER_BYTES) + channel * width;
            for (ptrdiff_t lane = 0; lane < width; lane += LANES)
                pack_vector(args, filters + channel % CHUNK, lane, (char *)(row + lane * DEPTH_GROUP), (int)args->size);
            if (args->magnitudes)
                measure_kernels(args, filters[channel % CHUNK], width,
                                args->magnitudes + channel * all_columns + first);
        }
    }
}

static void describe_winograd_tiles(const void *arguments, const ann_task *task) {
    (void)task;
    gemm_describe(arguments);
}

ANN_EXPORT(winograd_pack, ANN_KERNEL(winograd_pack, winograd_pack_args),
           ANN_KERNEL(describe_winograd_tiles, describe_args));
