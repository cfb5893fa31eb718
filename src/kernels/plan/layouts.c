// The declarations that Python reads by name: structs that are not a kernel's own arguments, and enums.
#include "attention/arguments.h"
#include "compact/arguments.h"
#include "conversion/floats.h"
#include "convolution/arguments.h"
#include "elementwise/runs.h"
#include "gemm/weights.h"
#include "matmul/arguments.h"
#include "movement/walk.h"
#include "plan/plan.h"
#include "pooling/window.h"
#include "recurrent/cells.h"
#include "reduction/lanes.h"
#include "reduction/rows.h"

#define LAYOUT(name) \
    { #name, name##_layout }

static const struct {
    const char *name, *layout;
} layouts[] = {
    LAYOUT(ann_plan),        LAYOUT(ann_step),     LAYOUT(ann_grid),           LAYOUT(tape_operation),
    LAYOUT(activation_args), LAYOUT(add_args),     LAYOUT(stored_weights),     LAYOUT(image_args),
    LAYOUT(source_args),     LAYOUT(bands_args),   LAYOUT(epilogue_args),      LAYOUT(product_args),
    LAYOUT(window_args),     LAYOUT(format_args),  LAYOUT(operand_args),       LAYOUT(walk_args),
    LAYOUT(pool_axis_args),  LAYOUT(pool_args),    LAYOUT(rows_args),          LAYOUT(lanes_args),
    LAYOUT(matrices_args),   LAYOUT(panels_args),  LAYOUT(product_stack_args), LAYOUT(cell_args),
    LAYOUT(mask_kind),       LAYOUT(compact_args), LAYOUT(compact_sizes),
};

const char *ann_shared_layout(const char *name) {
    for (size_t index = 0; index < sizeof layouts / sizeof *layouts; index++) {
        if (strcmp(layouts[index].name, name) == 0) return layouts[index].layout;
    }
    return NULL;
}
