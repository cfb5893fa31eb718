// The declarations that Python reads by name: structs that are not a kernel's own arguments, enums and constants.
#include "attention/arguments.h"
#include "compact/arguments.h"
#include "conversion/floats.h"
#include "convolution/arguments.h"
#include "elementwise/operations.h"
#include "elementwise/runs.h"
#include "gemm/requantizer.h"
#include "gemm/weights.h"
#include "matmul/arguments.h"
#include "movement/walk.h"
#include "plan/plan.h"
#include "pooling/window.h"
#include "recurrent/cells.h"
#include "reduction/columns.h"
#include "reduction/lanes.h"
#include "reduction/rows.h"
#include "selection/detect.h"

#define LAYOUT(name) \
    { #name, name##_layout }

#define CONSTANT(name) \
    { #name, name }

// clang-format off
static const struct {
    const char *name, *layout;
} layouts[] = {
    LAYOUT(activation_args),
    LAYOUT(activation_function),
    LAYOUT(add_args),
    LAYOUT(ann_grid),
    LAYOUT(ann_plan),
    LAYOUT(ann_step),
    LAYOUT(bands_args),
    LAYOUT(binary_operation),
    LAYOUT(cell_args),
    LAYOUT(cell_kind),
    LAYOUT(compact_args),
    LAYOUT(compact_sizes),
    LAYOUT(epilogue_args),
    LAYOUT(exact_operation),
    LAYOUT(format_args),
    LAYOUT(image_args),
    LAYOUT(lanes_args),
    LAYOUT(lstm_coupling),
    LAYOUT(lstm_gate),
    LAYOUT(mask_kind),
    LAYOUT(matrices_args),
    LAYOUT(operand_args),
    LAYOUT(operation_args),
    LAYOUT(panels_args),
    LAYOUT(plain_type),
    LAYOUT(pool_args),
    LAYOUT(pool_axis_args),
    LAYOUT(product_args),
    LAYOUT(product_stack_args),
    LAYOUT(reduction),
    LAYOUT(rows_args),
    LAYOUT(source_args),
    LAYOUT(stored_weights),
    LAYOUT(tape_operation),
    LAYOUT(value_type),
    LAYOUT(walk_args),
    LAYOUT(window_args),
};

static const ann_constant constants[] = {
    CONSTANT(ADD_FRACTION_BITS),
    CONSTANT(COLUMN_CHUNK),
    CONSTANT(DETECTION_SCRATCH_BYTES),
    CONSTANT(LANE_GROUP),
    CONSTANT(LARGEST_RADIUS),
    CONSTANT(LARGEST_SHORT),
    CONSTANT(LOW_BIAS_BITS),
    CONSTANT(MOST_BATCH_TILES),
    CONSTANT(PATCH_ADDRESS),
    CONSTANT(ROW_BLOCK),
    CONSTANT(SCRATCH_MATRICES),
    CONSTANT(STAGE_BYTES),
    {NULL, 0},
};
// clang-format on

const ann_constant *ann_shared_constants(void) { return constants; }

const char *ann_shared_layout(const char *name) {
    for (size_t index = 0; index < sizeof layouts / sizeof *layouts; index++) {
        if (strcmp(layouts[index].name, name) == 0) return layouts[index].layout;
    }
    return NULL;
}
