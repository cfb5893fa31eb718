// Turns element-wise work on operands of any strides into calls on long contiguous runs.
#include "movement/walk.h"

enum { SHORT_ROW_BYTES = 128 };  // below this, gathering rows costs less than a call for each

// Chooses how many rows, and how many columns, go into one run.
static void choose_run(const patch *p, const walk_args *walk, ptrdiff_t *rows, ptrdiff_t *columns) {
    bool has_gaps = false;
    *columns = p->columns;
    for (ptrdiff_t each = 0; each < walk->operand_count; each++) {
        const plane *operand = &p->planes[each];
        const ptrdiff_t size = walk->operands[each].element_bytes;
        if (operand->column_stride != size) {
            *columns = ann_min(p->columns, STAGE_ELEMENTS);
        } else if (operand->row_stride != 0 && operand->row_stride != p->columns * size) {
            has_gaps |= p->columns * size >= SHORT_ROW_BYTES;
        }
    }
    *rows = has_gaps ? 1 : ann_max(STAGE_ELEMENTS / p->columns, 1);
    if (*rows > 32) *rows &= -32;  // whole vectors
}

static void map_patch(const patch *p, const walk_args *walk, char *scratch, run_function *run, const void *arguments) {
    ptrdiff_t run_rows, run_columns;
    choose_run(p, walk, &run_rows, &run_columns);
    const char *staged[MAX_OPERANDS] = {NULL};  // a broadcast operand is gathered once, for the first and longest run
    for (ptrdiff_t row = 0; row < p->rows; row += run_rows) {
        for (ptrdiff_t column = 0; column < p->columns; column += run_columns) {
            const ptrdiff_t rows = ann_min(run_rows, p->rows - row),
                            columns = ann_min(run_columns, p->columns - column);
            void *operands[MAX_OPERANDS];
            plane given = {0}, stage = {0};
            for (ptrdiff_t each = walk->operand_count - 1; each >= 0; each--) {
                const ptrdiff_t size = walk->operands[each].element_bytes;
                given = p->planes[each];
                given.start += row * given.row_stride + column * given.column_stride;
                stage = (plane){scratch + each * STAGE_BYTES, columns * size, size};
                const bool is_run = given.column_stride == size && (rows == 1 || given.row_stride == stage.row_stride);
                operands[each] = is_run ? given.start : stage.start;
                if (!is_run && each > 0 && staged[each] != given.start) {
                    ANN_SHARED(copy_patch)(&stage, &given, rows, columns, size);
                    staged[each] = given.start;
                }
            }
            run(arguments, operands, rows * columns);
            if (operands[0] == stage.start) ANN_SHARED(copy_patch)(&given, &stage, rows, columns, stage.column_stride);
        }
        if (run_columns < p->columns) memset(staged, 0, sizeof staged);
    }
}

void ANN_SHARED(map)(const walk_args *walk, const ann_task *task, run_function *run, const void *arguments) {
    patch p;
    for (start_walk(&p, walk, task); next_patch(&p, walk, task);) map_patch(&p, walk, task->scratch, run, arguments);
}
