// Copies a two-dimensional patch by whichever vector method its strides allow.
#include "movement/walk.h"
#include "simd/transpose.h"

enum { BLOCK = 64 };  // elements along each side of a transposed block, which then stays in L1

ANN_INLINE char *place(plane p, ptrdiff_t row, ptrdiff_t column) {
    return p.start + row * p.row_stride + column * p.column_stride;
}

ANN_INLINE plane transposed(plane p) { return (plane){p.start, p.column_stride, p.row_stride}; }

// Here and below, a last piece that would not fit moves back and overlaps the one before it.
ANN_INLINE void copy_pieces(plane to, plane from, ptrdiff_t rows, ptrdiff_t bytes, int piece) {
    for (; rows > 0; rows--, to.start += to.row_stride, from.start += from.row_stride) {
        for (ptrdiff_t at = 0; at < bytes - piece; at += piece) memcpy(to.start + at, from.start + at, (size_t)piece);
        memcpy(to.start + bytes - piece, from.start + bytes - piece, (size_t)piece);
    }
}

static void copy_runs(plane to, plane from, ptrdiff_t rows, ptrdiff_t bytes) {
    // clang-format off
    if (bytes >= 1024)    for (ptrdiff_t row = 0; row < rows; row++) memcpy(place(to, row, 0), place(from, row, 0), (size_t)bytes);
    else if (bytes >= 32) copy_pieces(to, from, rows, bytes, 32);
    else if (bytes >= 16) copy_pieces(to, from, rows, bytes, 16);
    else if (bytes >= 8)  copy_pieces(to, from, rows, bytes, 8);
    else if (bytes >= 4)  copy_pieces(to, from, rows, bytes, 4);
    else if (bytes >= 2)  copy_pieces(to, from, rows, bytes, 2);
    else                  copy_pieces(to, from, rows, 1, 1);
    // clang-format on
}

ANN_INLINE void fill_rows(plane to, plane from, ptrdiff_t rows, ptrdiff_t bytes, int size) {
    for (; rows > 0; rows--, to.start += to.row_stride, from.start += from.row_stride) {
        int32_t word;
        ANN_UNROLL
        for (int at = 0; at < 4; at += size) memcpy((char *)&word + at, from.start, (size_t)size);
        const int32_t __attribute__((vector_size(16))) words = {word, word, word, word};
        for (ptrdiff_t at = 0; at < bytes - 16; at += 16) store16(to.start + at, (bytes16)words);
        store16(to.start + bytes - 16, (bytes16)words);
    }
}

// The target's rows are written `bytes` at a time: 16, or a whole vector.
ANN_INLINE void transpose_blocks(plane to, plane from, ptrdiff_t rows, ptrdiff_t columns, int size, int bytes) {
    const int height = 16 / size, width = bytes / size;
    for (ptrdiff_t top = 0; top < rows; top += BLOCK) {
        for (ptrdiff_t left = 0; left < columns; left += BLOCK) {
            for (ptrdiff_t y = top; y < ann_min(top + BLOCK, rows); y += height) {
                for (ptrdiff_t x = left; x < ann_min(left + BLOCK, columns); x += width) {
                    const ptrdiff_t row = ann_min(y, rows - height), column = ann_min(x, columns - width);
                    char *target = to.start + row * to.row_stride + column * size;
                    const char *source = from.start + column * from.column_stride + row * size;
                    if (bytes > 16) {
                        transpose_tiles(target, to.row_stride, source, from.column_stride, size);
                    } else {
                        transpose_tile(target, to.row_stride, source, from.column_stride, size);
                    }
                }
            }
        }
    }
}

#if VECTOR_BYTES > 16
// As `regroup` below, for at least a vector of 32-bit pixels.
ANN_INLINE void regroup_words(char *to, const char *from, ptrdiff_t channel_step, ptrdiff_t pixels, int channels,
                              bool join) {
    const vi lanes = lane_numbers();
    for (ptrdiff_t next = 0; next < pixels; next += LANES) {
        const ptrdiff_t at = ann_min(next, pixels - LANES) * 4;
        vi parts[4];
        ANN_UNROLL
        for (int part = 0; part < channels; part++) {
            parts[part] = vi_load(join ? from + part * channel_step + at : from + at * channels + part * VECTOR_BYTES);
        }
        ANN_UNROLL
        for (int part = 0; part < channels; part++) {
            const vi element = lanes + part * LANES;
            const vi index = join ? element % channels * LANES + element / channels : lanes * channels + part;
            vi_store(join ? to + at * channels + part * VECTOR_BYTES : to + part * channel_step + at,
                     pick_words(parts, channels, index));
        }
    }
}
#endif

// Joins a few planar channels into dense pixels, or splits pixels into channels. The steps are between channels.
ANN_INLINE void regroup(char *to, const char *from, ptrdiff_t channel_step, ptrdiff_t pixels, int channels, int size,
                        bool join) {
#if VECTOR_BYTES > 16
    if (size == 4 && pixels >= LANES) {
        regroup_words(to, from, channel_step, pixels, channels, join);
        return;
    }
#endif
    const bytes16 lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const uint8_t group = (uint8_t)channels, width = (uint8_t)size;
    for (ptrdiff_t next = 0; next < pixels * size; next += 16) {
        const ptrdiff_t at = ann_min(next, pixels * size - 16);
        bytes16 parts[4];
        ANN_UNROLL
        for (int part = 0; part < channels; part++) {
            parts[part] = load16(join ? from + part * channel_step + at : from + at * channels + part * 16);
        }
        ANN_UNROLL
        for (int part = 0; part < channels; part++) {
            const bytes16 element = (lanes + (uint8_t)(part * 16)) / width;
            const bytes16 first =
                join ? element % group * 16 + element / group * width : (lanes / width * group + (uint8_t)part) * width;
            store16(join ? to + at * channels + part * 16 : to + part * channel_step + at,
                    pick_bytes(parts, channels, first + lanes % width));
        }
    }
}

ANN_INLINE void regroup_few(char *to, const char *from, ptrdiff_t step, ptrdiff_t pixels, ptrdiff_t channels, int size,
                            bool join) {
    if (channels == 2) regroup(to, from, step, pixels, 2, size, join);
    if (channels == 3) regroup(to, from, step, pixels, 3, size, join);
    if (channels == 4) regroup(to, from, step, pixels, 4, size, join);
}

ANN_INLINE void copy_elements(plane to, plane from, ptrdiff_t rows, ptrdiff_t columns, int size) {
    if (rows > columns && columns < 8) {
        const ptrdiff_t few = columns;
        to = transposed(to), from = transposed(from), columns = rows, rows = few;
    }
    for (ptrdiff_t row = 0; row < rows; row++) {
        char *target = place(to, row, 0);
        const char *source = place(from, row, 0);
        _Pragma("GCC unroll 4") for (ptrdiff_t column = 0; column < columns; column++) {
            memcpy(target + column * to.column_stride, source + column * from.column_stride, (size_t)size);
        }
    }
}

ANN_INLINE void copy_scattered(plane to, plane from, ptrdiff_t rows, ptrdiff_t columns, int size) {
    const bool is_wide = columns * size >= 16, is_tall = rows * size >= 16;
    const bool writes_rows = to.column_stride == size, transposes = writes_rows && from.row_stride == size;
    if (writes_rows && is_wide && from.column_stride == 0) {
        fill_rows(to, from, rows, columns * size, size);
    } else if (transposes && is_tall && columns >= 2 && columns <= 4 && to.row_stride == columns * size) {
        regroup_few(to.start, from.start, from.column_stride, rows, columns, size, true);
    } else if (transposes && is_wide && rows >= 2 && rows <= 4 && from.column_stride == rows * size) {
        regroup_few(to.start, from.start, to.row_stride, columns, rows, size, false);
    } else if (transposes && is_tall && VECTOR_BYTES > 16 && columns * size >= VECTOR_BYTES) {
        transpose_blocks(to, from, rows, columns, size, VECTOR_BYTES);
    } else if (transposes && is_tall && is_wide) {
        transpose_blocks(to, from, rows, columns, size, 16);
    } else {
        copy_elements(to, from, rows, columns, size);
    }
}

void ANN_SHARED(copy_patch)(const plane *target, const plane *source, ptrdiff_t rows, ptrdiff_t columns,
                            ptrdiff_t element_bytes) {
    plane to = *target, from = *source;
    if (to.column_stride != element_bytes && to.row_stride == element_bytes) {
        const ptrdiff_t contiguous = rows;
        to = transposed(to), from = transposed(from), rows = columns, columns = contiguous;
    }
    if (to.column_stride == element_bytes && from.column_stride == element_bytes) {
        copy_runs(to, from, rows, columns * element_bytes);
    } else if (element_bytes == 1) {
        copy_scattered(to, from, rows, columns, 1);
    } else if (element_bytes == 2) {
        copy_scattered(to, from, rows, columns, 2);
    } else if (element_bytes == 4) {
        copy_scattered(to, from, rows, columns, 4);
    } else {
        for (ptrdiff_t row = 0; row < rows; row++) {
            copy_runs((plane){place(to, row, 0), to.column_stride, 1},
                      (plane){place(from, row, 0), from.column_stride, 1}, columns, element_bytes);
        }
    }
}
