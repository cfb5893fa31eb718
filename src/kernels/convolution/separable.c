// A depthwise convolution, with the convolution before it and the pointwise one after it if there are such.
//
// The wide tensors between them never reach memory. For a band of rows and one panel of channels at a time, the first
// convolution fills planes that stay in cache and the depthwise one empties them; then the band is projected. The
// rows that the next band shares with this one are put aside, so nothing is computed twice.
#include "convolution/byte_window.h"
#include "convolution/plane.h"
#include "convolution/product.h"

ANN_ARGUMENTS(separable_args, {
    bool expands, projects;
    product_args expand, project;
    source_args source;  // the depthwise input; its image is used only without `expand`
    window_args window;
    // Unless `frames` is 0, the source's images are volumes of so many, and the output's of `output_frames`.
    ptrdiff_t frames, output_frames, frame_stride, frame_dilation, frames_before;
    bool has_byte_planes;
    const char *weights;
    ptrdiff_t plane_weight_bytes;
    const int8_t *ceilings;  // in q8, if any: the most that each channel of the depthwise output holds
    epilogue_args epilogue;
    image_args output;
    bands_args bands;  // of the depthwise output
    ptrdiff_t panel_planes, projected_columns;
    ptrdiff_t plane_bytes, planes_at, shared_rows_at, band_at;  // in the scratch
});

// The rows of the depthwise input that a band reads. It computes those from `first` to `end`.
typedef struct {
    ptrdiff_t top, inherited, first, end, bottom;
    ptrdiff_t pitch, shared_rows;
    bool is_last;
} row_range;

static row_range rows_for(const separable_args *args, const block *part, bool follows_last_band) {
    const ptrdiff_t stride = args->window.stride_y, extent = (args->window.height - 1) * args->window.dilation_y + 1;
    row_range range = {.pitch = args->source.padded_width * VECTOR_BYTES};
    range.shared_rows = args->expands ? ann_max(extent - stride, 0) : 0;
    range.top = part->first_row * stride - args->source.pad_top;
    range.bottom = range.top + (part->rows - 1) * stride + extent;
    range.inherited = range.top + (follows_last_band ? range.shared_rows : 0);
    range.first = ann_min(ann_max(range.inherited, 0), range.bottom);
    range.end = ann_max(ann_min(range.bottom, args->source.height), range.first);
    range.is_last = part->first_row + part->rows == args->bands.height;
    return range;
}

ANN_INLINE bool holds_bytes(const separable_args *args) {
#if defined(ANN_Q8) && defined(HAS_BYTE_WINDOW)
    return args->has_byte_planes;
#else
    (void)args;
    return false;
#endif
}

ANN_INLINE ptrdiff_t plane_channels(const separable_args *args) {
    return holds_bytes(args) ? VECTOR_BYTES : REAL_LANES;
}

ANN_INLINE void pad(const separable_args *args, char *target, ptrdiff_t bytes) {
    const vb padding = in_register(vb_set(holds_bytes(args) ? (int8_t)args->source.zero_point : 0));
    for (ptrdiff_t at = 0; at < bytes; at += VECTOR_BYTES) vb_store(target + at, padding);
}

// Nothing else writes to the planes' left and right padding.
static void pad_margins(const separable_args *args, char *planes) {
    const ptrdiff_t pitch = args->source.padded_width * VECTOR_BYTES, left = args->source.pad_left * VECTOR_BYTES;
    const ptrdiff_t right = left + args->source.width * VECTOR_BYTES;
    for (char *row = planes; row < planes + args->panel_planes * args->plane_bytes; row += pitch) {
        pad(args, row, left);
        pad(args, row + right, pitch - right);
    }
}

ANN_INLINE vb read_pixel(const char *pixel, ptrdiff_t channels, vr zero_point, const bool as_bytes,
                         const bool in_part) {
    if (as_bytes) return in_part ? vb_load_n(pixel, channels) : vb_load(pixel);
    const vr value = in_part ? vr_read_n((const element *)pixel, channels) : vr_read((const element *)pixel);
    return (vb)(ELEMENT_BYTES == 1 ? value - zero_point : value);
}

// Part of a vector is slow to load, so a ragged plane reads on into the next pixel, until its row is about to end.
ANN_INLINE void gather_rows(const source_args *source, const char *pixels, const row_range *range, ptrdiff_t channels,
                            char *target, const bool as_bytes, const bool is_ragged) {
    const ptrdiff_t width = source->width, stride = source->image.pixel_stride;
    const ptrdiff_t lanes = as_bytes ? VECTOR_BYTES : REAL_LANES, excess = (lanes - channels) * ELEMENT_BYTES;
    const ptrdiff_t whole = !is_ragged ? width : stride > 0 ? ann_max(width - ann_divide_up(excess, stride), 0) : 0;
    const vr zero_point = vr_set((float)source->zero_point);
    const vb ones = vb_set(-1), used = is_ragged ? vb_load_n(&ones, channels * (VECTOR_BYTES / lanes)) : ones;
    for (ptrdiff_t y = range->first; y < range->end; y++, target += range->pitch) {
        const char *pixel = pixels + y * source->image.row_stride;
        _Pragma("GCC unroll 4") for (ptrdiff_t x = 0; x < whole; x++, pixel += stride) {
            vb_store(target + x * VECTOR_BYTES, read_pixel(pixel, channels, zero_point, as_bytes, false) & used);
        }
        for (ptrdiff_t x = whole; x < width; x++, pixel += stride)
            vb_store(target + x * VECTOR_BYTES, read_pixel(pixel, channels, zero_point, as_bytes, true));
    }
}

static void gather_plane(const separable_args *args, const char *pixels, const row_range *range, ptrdiff_t channels,
                         char *target) {
    if (channels < plane_channels(args))
        gather_rows(&args->source, pixels, range, channels, target, holds_bytes(args), true);
    else if (holds_bytes(args))
        gather_rows(&args->source, pixels, range, channels, target, true, false);
    else
        gather_rows(&args->source, pixels, range, channels, target, false, false);
}

ANN_INLINE void pad_rows(const separable_args *args, const row_range *range, char *plane) {
    pad(args, plane + (range->inherited - range->top) * range->pitch, (range->first - range->inherited) * range->pitch);
    pad(args, plane + (range->end - range->top) * range->pitch, (range->bottom - range->end) * range->pitch);
}

// Fills a plane with the rows of each frame that the output's frame `image` reads.
static void gather_frames(const separable_args *args, const ann_task *task, const row_range *range, ptrdiff_t image,
                          ptrdiff_t channel, ptrdiff_t channels, char *plane) {
    const ptrdiff_t fresh_at = (range->first - range->top) * range->pitch + args->source.pad_left * VECTOR_BYTES;
    ptrdiff_t frame = image % args->output_frames * args->frame_stride - args->frames_before;
    for (ptrdiff_t pass = 0; pass < args->window.passes; pass++, frame += args->frame_dilation) {
        char *rows = plane + pass * args->window.pass_stride;
        if (frame < 0 || frame >= args->frames) {
            pad(args, rows, args->window.pass_stride);
            continue;
        }
        const char *pixels =
            image_row(&args->source.image, task, image / args->output_frames * args->frames + frame, 0);
        gather_plane(args, pixels + channel * ELEMENT_BYTES, range, channels, rows + fresh_at);
        pad_rows(args, range, rows);
    }
}

// The planner asks for this only where planes hold elements.
static void activate_plane(const separable_args *args, const row_range *range, ptrdiff_t channel, char *row) {
    const epilogue_args *epilogue = &args->expand.epilogue;
    const ptrdiff_t width = args->source.width, lanes = VECTOR_BYTES / ELEMENT_BYTES;
    for (ptrdiff_t y = range->first; y < range->end; y++, row += range->pitch) {
        if (epilogue->slopes) {
            const char *slopes = epilogue->slopes + channel * ELEMENT_BYTES;
            const binary_rows pixels = {row, row, slopes, lanes, width, VECTOR_BYTES, VECTOR_BYTES};
            ANN_NAME(combine_rows)(&epilogue->prelu, &pixels);
        } else {
            ANN_NAME(activate)(&epilogue->activation, (element *)row, (element *)row, width * lanes);
        }
    }
}

// Fills the planes with one panel of channels, padding included.
static void fill_planes(const separable_args *args, const ann_task *task, gemm_job *expansion, const row_range *range,
                        ptrdiff_t image, ptrdiff_t group_plane, ptrdiff_t channel, ptrdiff_t channels) {
    char *plane = task->scratch + args->planes_at;
    const ptrdiff_t fresh_at = (range->first - range->top) * range->pitch + args->source.pad_left * VECTOR_BYTES;
    const ptrdiff_t fresh_rows = range->end - range->first, shared_bytes = range->shared_rows * range->pitch;
    if (args->expands && fresh_rows > 0) {
        expansion->panels = gemm_panel(args->expand.panels, channel, args->expand.tap_count, args->expand.depth);
        expansion->columns = channels, expansion->c = plane + fresh_at;
        gemm(expansion);
    }
    const ptrdiff_t step = plane_channels(args), end = channel + channels;
    char *shared = task->scratch + args->shared_rows_at + group_plane * shared_bytes;
    for (; channel < end; channel += step, plane += args->plane_bytes, shared += shared_bytes) {
        if (args->frames) {
            gather_frames(args, task, range, image, channel, end - channel, plane);
            continue;
        }
        if (!args->expands) {
            const char *pixels = image_row(&args->source.image, task, image, 0) + channel * ELEMENT_BYTES;
            gather_plane(args, pixels, range, end - channel, plane + fresh_at);
        } else if (args->expand.epilogue.activation.function != 0 || args->expand.epilogue.slopes) {
            activate_plane(args, range, channel, plane + fresh_at);
        }
        pad_rows(args, range, plane);
        if (shared_bytes == 0) continue;
        if (range->inherited > range->top) memcpy(plane, shared, (size_t)shared_bytes);
        if (range->is_last) continue;
        memcpy(shared, plane + (range->bottom - range->top) * range->pitch - shared_bytes, (size_t)shared_bytes);
    }
}

// Lowers the bytes that a plane has just given, which are still in L1, to their channels' ceilings.
static void cap_plane(const plane_job *job, const int8_t *ceilings, ptrdiff_t channels) {
    const vb most = vb_load_n(ceilings, channels);
    const ptrdiff_t stride = job->pixel_stride, width = job->width;
    for (ptrdiff_t y = 0; y < job->rows; y++) {
        char *pixel = job->output + y * job->row_stride;
        if (channels == VECTOR_BYTES) {
            for (ptrdiff_t x = 0; x < width; x++, pixel += stride) vb_store(pixel, vb_min(vb_load(pixel), most));
        } else {
            for (ptrdiff_t x = 0; x < width; x++, pixel += stride)
                vb_store_n(pixel, vb_min(vb_load_n(pixel, channels), most), channels);
        }
    }
}

static void run_band(const separable_args *args, const ann_task *task, const block *part, bool follows_last_band) {
    const row_range range = rows_for(args, part, follows_last_band);
    gemm_job job;
    if (args->expands && range.end > range.first) {
        const char *pixels = image_row(&args->expand.source.image, task, part->image, 0);
        begin_product(&job, &args->expand, pixels, range.first, range.end - range.first, task->scratch);
        if (!holds_bytes(args)) job.output = GEMM_REALS, job.vector_stride = args->plane_bytes;
    }

    // The depthwise output is the step's own, or else a band in the scratch.
    image_args target = args->output;
    block written = *part;
    if (args->projects) {
        target = args->project.source.image;
        target.data = (ann_tensor){0, (ptrdiff_t)(task->scratch + args->band_at)};
        written.image = written.first_row = 0;
    }
    char *output = image_row(&target, task, written.image, written.first_row);
    const ptrdiff_t step = plane_channels(args), end = part->first_column + part->columns;
    plane_job plane = {&args->window,
                       &args->epilogue,
                       .pitch = range.pitch,
                       .weights = args->weights + part->first_column / step * args->plane_weight_bytes,
                       .row_stride = target.row_stride,
                       .pixel_stride = target.pixel_stride,
                       .rows = part->rows,
                       .width = part->width};
    for (ptrdiff_t channel = part->first_column, group_plane = 0; channel < end; group_plane += args->panel_planes) {
        const ptrdiff_t panel_end = ann_min(channel + args->panel_planes * step, end);
        fill_planes(args, task, &job, &range, part->image, group_plane, channel, panel_end - channel);
        for (plane.plane = task->scratch + args->planes_at; channel < panel_end; channel += step) {
            plane.output = output + channel * ELEMENT_BYTES, plane.channels = end - channel;
            if (holds_bytes(args))
                convolve_byte_plane(&plane);
            else
                convolve_plane(&plane);
            if (ELEMENT_BYTES == 1 && args->ceilings)
                cap_plane(&plane, args->ceilings + channel, ann_min(step, end - channel));
            plane.plane += args->plane_bytes, plane.weights = (const char *)plane.weights + args->plane_weight_bytes;
        }
    }
    finish_block(&args->epilogue, &target, &written, task);

    if (args->projects) {
        const block projected = {part->image, part->first_row, part->rows, part->width, 0, args->projected_columns};
        begin_product(&job, &args->project, output, 0, part->rows, task->scratch);
        finish_product(&job, &args->project, &args->output, &projected, task);
    }
}

static void separable(const void *arguments, const ann_task *task) {
    const separable_args *args = arguments;
    if (!task->continues) pad_margins(args, task->scratch + args->planes_at);
    for (ptrdiff_t unit = task->begin; unit < task->end; unit++) {
        const block part = unit_block(&args->bands, unit);
        run_band(args, task, &part, part.first_row > 0 && (unit > task->begin || task->continues));
    }
}

ANN_ARGUMENTS(plane_facts_args, { ptrdiff_t *facts; });

// Gives the largest window on a plane of bytes, and what is added to its pixels.
static void describe_planes(const void *arguments, const ann_task *task) {
    const plane_facts_args *args = arguments;
    (void)task;
#if defined(HAS_BYTE_WINDOW)
    args->facts[0] = LARGEST_WINDOW;
    args->facts[1] = PIXEL_OFFSET;
#else
    args->facts[0] = args->facts[1] = 0;
#endif
}

ANN_EXPORT(separable, ANN_KERNEL(separable, separable_args), ANN_KERNEL(describe_planes, plane_facts_args));
