"""Steps of `elementwise/exact.c`: integer arithmetic, comparisons, logic, selection and casts of plain values."""

from __future__ import annotations

from armnn_py.backends.accelerated.plan.copying import map_elements
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import AnyLayer, TensorInfo

# In the order of `plain_type` and `exact_operation`.
PLAIN_TYPES = ("bool", "int32", "int64", "float32")
INTEGER_OPERATIONS = ("add", "sub", "mul", "maximum", "minimum", "div", "floor_div", "floor_mod", "truncate_mod")
_OPERATIONS = (
    *INTEGER_OPERATIONS,
    *("equal", "not_equal", "less", "less_or_equal", "logical_and", "logical_or", "select"),
    *(f"to_{name}" for name in PLAIN_TYPES),
)


def is_plain(info: TensorInfo, *names: str) -> bool:
    return info.quantization is None and info.dtype.name in (names or PLAIN_TYPES)


def exact_step(plan: Planner, layer: AnyLayer, operation: str, *sources: View, output: View | None = None) -> None:
    """Computes a layer's output, or a step towards it, from views of one plain type."""
    map_elements(
        plan,
        "exact_any",
        4,
        output or plan.output(layer.output),
        *sources,
        operation=_OPERATIONS.index(operation),
        type=0 if operation == "select" else PLAIN_TYPES.index(sources[-1].dtype.name),
        complaint=f"{layer}: an integer is divided by zero",
    )
