"""Writes the operators that some outputs need as a TOSA file."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from operator import attrgetter

from armnn_py.formats.flatbuffer.schema import Fields
from armnn_py.formats.flatbuffer.writer import write_flatbuffer
from armnn_py.formats.tosa.operators import Tensor, operator
from armnn_py.formats.tosa.schema import DTYPES, GRAPH, IDENTIFIER, VERSION, Op
from armnn_py.graph.order import dependency_order


def serialize(inputs: Sequence[tuple[str, Tensor]], outputs: Sequence[tuple[str, Tensor]]) -> bytes:
    """Inputs and outputs come with their names."""
    wishes = {tensor: name or "input" for name, tensor in inputs}
    for name, tensor in outputs:
        if tensor in wishes or tensor.op is Op.CONST:  # each needs a tensor, and so an operator, of its own
            tensor = operator(Op.IDENTITY, [tensor], tensor.shape)
        wishes[tensor] = name or "output"
    bound, needed = list(wishes), dependency_order(wishes, attrgetter("inputs"))
    first_equal: dict[Hashable, Tensor] = {}
    written_as = {tensor: first_equal.setdefault(_identity(tensor), tensor) for tensor in needed}
    written = list(first_equal.values())
    for tensor in written:
        if tensor.op is not None:
            wishes.setdefault(tensor, f"{tensor.name}/{tensor.op.name.lower()}".lstrip("/"))
    names = dict(zip(wishes, _unique(wishes.values()), strict=True))

    def listed(tensors: Iterable[Tensor]) -> list[str]:
        return [names[written_as[tensor]] for tensor in tensors]

    block = {
        "name": "main",
        "operators": [
            {"op": x.op, "attribute": (x.op, x.attributes), "inputs": listed(x.inputs), "outputs": listed([x])}
            for x in written
            if x.op is not None
        ],
        "tensors": [_tensor(x, names[x]) for x in written if x.op is not Op.CONST_SHAPE],
        "shapes": [{"name": names[x], "rank": x.shape[0], "data": _data(x)} for x in written if x.op is Op.CONST_SHAPE],
        "inputs": listed(bound[: len(inputs)]),
        "outputs": listed(bound[len(inputs) :]),
    }
    return write_flatbuffer({"version": VERSION, "regions": [{"name": "main", "blocks": [block]}]}, GRAPH, IDENTIFIER)


def _identity(tensor: Tensor) -> Hashable:
    """A key by which equal constants are written once."""
    return tensor if tensor.value is None else (tensor.op, tensor.dtype, tensor.shape, _data(tensor))


def _unique(wishes: Iterable[str]) -> list[str]:
    """The names, with a number after each that is taken."""
    repeats: dict[str, int] = {}
    for wish in wishes:
        name = wish
        while name in repeats:
            repeats[wish] += 1
            name = f"{wish}_{repeats[wish]}"
        repeats[name] = 0
    return list(repeats)


def _tensor(tensor: Tensor, name: str) -> Fields:
    return {"name": name, "shape": tensor.shape, "type": DTYPES[tensor.dtype], "data": _data(tensor)}


def _data(tensor: Tensor) -> bytes | None:
    return None if tensor.value is None else tensor.value.tobytes()
