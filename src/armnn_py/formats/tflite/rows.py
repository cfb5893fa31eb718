"""How converted loops read and write row `i` of a tensor, such as a Keras layer's list of outputs.

Files spell that with slices whose bounds are computed, so each turn would have other shapes. As a Gather or a
ScatterNd it has none, and the optimizer can move the writing out of the loop.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

import numpy as np

from armnn_py.formats.flatbuffer.schema import Fields
from armnn_py.formats.tflite.model_file import ModelFile
from armnn_py.formats.tflite.tensors import declared_shape
from armnn_py.graph import Descriptor, Network, OutputSlot, Shape, TensorInfo
from armnn_py.layers.elementwise import MaximumDescriptor, MinimumDescriptor, SubtractionDescriptor
from armnn_py.layers.indexing import GatherDescriptor, ScatterNdDescriptor
from armnn_py.layers.movement import ReshapeDescriptor, ShapeDescriptor

_DEEPEST: Final = 3
_LONGEST: Final = 8


class _Term(NamedTuple):
    """An integer: a constant, plus the single value of a computed tensor if there is one."""

    tensor: int | None
    offset: int


_ZERO, _ALL = _Term(None, 0), _Term(None, -1)


class RowAccess:
    """Recognises such operators in one subgraph."""

    def __init__(self, file: ModelFile, subgraph: int, network: Network, slot: Callable[[int], OutputSlot]) -> None:
        self._file, self._subgraph, self._network, self._slot = file, subgraph, network, slot
        operators = file.subgraph(subgraph)["operators"]
        self._makers = {tensor: operator for operator in operators for tensor in operator["outputs"].tolist()}

    def translate(self, operator: str, options: Fields, inputs: list[int], output: TensorInfo) -> OutputSlot | None:
        match operator, inputs:
            case "CONCATENATION", [before, row, after] if options["axis"] == 0 and not options["activation"]:
                return self._spliced(before, row, after, output)
            case "DYNAMIC_UPDATE_SLICE", [whole, row, start]:
                return self._updated(whole, row, start, output)
            case "STRIDED_SLICE", [whole, begin, _, strides]:
                return self._picked(whole, begin, strides, options, output)
        return None

    def _spliced(self, before: int, row: int, after: int, output: TensorInfo) -> OutputSlot | None:
        """`concatenate(whole[:i], row, whole[i + 1:])`"""
        head, tail = self._made_by("SLICE", before), self._made_by("SLICE", after)
        if len(head) != 3 or len(tail) != 3 or head[0] != tail[0] or self._shape(row)[:1] != (1,):
            return None
        bounds = [self._terms(each) for each in (*head[1:], *tail[1:])]
        index, others = bounds[1][0].tensor if bounds[1] else None, len(bounds[1]) - 1
        zeros, alls = [_ZERO] * others, [_ALL] * others
        if index is None or bounds != [[_ZERO, *zeros], [(index, 0), *alls], [(index, 1), *zeros], [_ALL, *alls]]:
            return None
        return self._write(head[0], self._slot(index), row, output)

    def _updated(self, whole: int, row: int, start: int, output: TensorInfo) -> OutputSlot | None:
        """The start is moved until the row fits."""
        terms, shape = self._terms(start), self._shape(whole)
        index = terms[0].tensor if terms else None
        if index is None or terms != [(index, 0)] + [_ZERO] * (len(shape) - 1) or self._shape(row) != (1, *shape[1:]):
            return None
        dtype = self._slot(index).info.dtype
        sizes = self._network.add(ShapeDescriptor(), self._slot(whole), output_info=TensorInfo(None, dtype))
        last = self._add(SubtractionDescriptor(), self._add(GatherDescriptor(), sizes, np.int32(0)), dtype.type(1))
        inside = self._add(MaximumDescriptor(), self._add(MinimumDescriptor(), self._slot(index), last), dtype.type(0))
        return self._write(whole, inside, row, output)

    def _picked(self, whole: int, begin: int, strides: int, options: Fields, output: TensorInfo) -> OutputSlot | None:
        """`whole[i]`, or `whole[i, :, :]`"""
        terms, masks = self._terms(begin), {key: value for key, value in options.items() if value}
        others = (1 << len(terms)) - 2
        wanted = {"shrink_axis_mask": 1} | ({"begin_mask": others, "end_mask": others} if others else {})
        if not terms or terms[0].tensor is None or terms[0].offset or masks != wanted:
            return None
        if self._terms(strides) != [(None, 1)] * len(terms) or not self._slot(whole).info.same_type(output):
            return None
        index = self._add(ReshapeDescriptor(()), self._slot(terms[0].tensor))
        return self._add(GatherDescriptor(), self._slot(whole), index)

    def _write(self, whole: int, index: OutputSlot, row: int, output: TensorInfo) -> OutputSlot | None:
        data, update = self._slot(whole), self._slot(row)
        if not (data.info.same_type(output) and update.info.same_type(output)):
            return None
        return self._add(ScatterNdDescriptor(), data, self._add(ReshapeDescriptor((1, 1)), index), update)

    def _add(self, descriptor: Descriptor, *inputs: OutputSlot | np.generic) -> OutputSlot:
        slot: OutputSlot = self._network.add(descriptor, *inputs)
        return slot

    def _shape(self, tensor: int) -> Shape:
        return declared_shape(self._file.tensor(self._subgraph, tensor))

    def _made_by(self, name: str, tensor: int) -> Sequence[int]:
        """The inputs of a tensor's operator, if it has this name and no fused activation."""
        operator = self._makers.get(tensor)
        if operator is None or self._file.code(operator)["name"] != name:
            return ()
        return () if (operator["options"][1] or {}).get("activation") else operator["inputs"].tolist()

    def _terms(self, tensor: int, depth: int = _DEEPEST) -> list[_Term]:
        """The elements of a short integer tensor, or none."""
        if constant := self._file.constant(self._subgraph, tensor):
            value = constant[0].value
            is_short = value.dtype.kind == "i" and value.size <= _LONGEST
            return [_Term(None, each) for each in value.ravel().tolist()] if is_short else []
        joined = self._made_by("CONCATENATION", tensor) or self._made_by("PACK", tensor)
        moved = joined or self._made_by("RESHAPE", tensor)[:1] or self._made_by("EXPAND_DIMS", tensor)[:1]
        if depth and 0 < len(moved) <= _LONGEST and len(self._shape(tensor)) <= 1:
            parts = [self._terms(each, depth - 1) for each in moved]
            return [term for part in parts for term in part] if all(parts) else []
        added = [self._terms(each, depth - 1) for each in self._made_by("ADD", tensor)[:2]] if depth else []
        if list(map(len, added)) == [1, 1] and added[1][0].tensor is None:
            return [_Term(added[0][0].tensor, added[0][0].offset + added[1][0].offset)]
        return [_Term(tensor, 0)] if self._shape(tensor) in ((), (1,)) else []
