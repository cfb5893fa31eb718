"""Steps of `elementwise/exact.c`: integer arithmetic, comparisons, logic, selection and casts of plain values."""

from __future__ import annotations

from armnn_py.backends.accelerated.plan.arguments import shared_enum
from armnn_py.backends.accelerated.plan.copying import map_elements
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import AnyLayer, TensorInfo

PLAIN_TYPES, _OPERATIONS = shared_enum("plain_type"), shared_enum("exact_operation")
INTEGER_OPERATIONS = ("add", "sub", "mul", "maximum", "minimum", "div", "floor_div", "floor_mod", "truncate_mod")


def is_plain(info: TensorInfo, *names: str) -> bool:
    return info.quantization is None and info.dtype.name in (names or PLAIN_TYPES)


def exact_step(planner: Planner, layer: AnyLayer, operation: str, *sources: View, output: View | None = None) -> None:
    """Computes a layer's output, or a step towards it, from views of one plain type."""
    map_elements(
        planner,
        "exact_any",
        4,
        output or planner.output(layer.output),
        *sources,
        operation=_OPERATIONS[operation],
        type=0 if operation == "select" else PLAIN_TYPES[sources[-1].dtype.name],
        complaint=f"{layer}: an integer is divided by zero",
    )
