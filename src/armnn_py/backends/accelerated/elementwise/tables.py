"""A chain of element-wise layers from bytes to bytes is one table, whatever types lie between."""

from __future__ import annotations

from armnn_py.backends.accelerated.elementwise.runs import ByteStage, byte_table, lookup_arguments
from armnn_py.backends.accelerated.plan.copying import flip, map_elements
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.graph import AnyLayer, OutputSlot
from armnn_py.layers.elementwise import ElementwiseBase
from armnn_py.layers.shapes import scale_axis

_LONGEST_CHAIN = 8
_FLIPPED = bytes(byte ^ 0x80 for byte in range(256))


def _varying_input(layer: AnyLayer) -> OutputSlot | None:
    """The only input that is not a single constant."""
    varying = [slot for slot in layer.inputs if not slot.is_constant or slot.info.size > 1]
    fits = len(varying) == 1 and varying[0].shape == layer.output.shape
    is_per_tensor = all(scale_axis(slot.info) is None for slot in (*layer.inputs, layer.output))
    return varying[0] if fits and is_per_tensor else None


def _stage(layer: AnyLayer, source: OutputSlot) -> ByteStage:
    infos = tuple(slot.info.with_shape(None) for slot in layer.inputs)
    constants = tuple(
        None if slot is source or not slot.is_constant else slot.read().tobytes() for slot in layer.inputs
    )
    return ByteStage(layer.descriptor, infos, constants, layer.output.info.with_shape(None))


def lower_as_table(planner: Planner, layer: AnyLayer) -> bool:
    """Lowers a layer and those after it as one lookup, if they allow that."""
    first = _varying_input(layer)
    if first is None or first.info.dtype.itemsize != 1 or first.info.dtype == bool:
        return False
    chain, sources = [layer], [first]
    while len(chain) < _LONGEST_CHAIN and (follower := planner.agenda.follower(chain[-1].output, ElementwiseBase)):
        if _varying_input(follower) is not chain[-1].output:
            break
        sources.append(chain[-1].output)
        chain.append(follower)
    while chain and chain[-1].output.info.dtype.itemsize != 1:
        chain.pop()
    table = byte_table(tuple(map(_stage, chain, sources))) if chain else None
    if table is None:
        return False
    planner.agenda.absorb(*chain[1:])
    view, output, arguments = planner.tensor(first), chain[-1].output, lookup_arguments(table)
    if table.tobytes() == _FLIPPED and view.is_dense:
        flip(planner, view, planner.output(output, dense=True))
    elif arguments["function"]:
        map_elements(planner, "unary_q8", 12, planner.output(output), view, activation=arguments)
    else:
        planner.bind(output, view._replace(dtype=table.dtype))
    return True
