"""Transposing all the tensors of some connected layers at once, and what that saves."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from armnn_py.graph import OPEN, AnyLayer, InputSlot, Network, OutputSlot, Shape
from armnn_py.graph.rewrite import is_ranked
from armnn_py.layers.movement import PermutationBase, ReshapeDescriptor, ShapeDescriptor, TransposeDescriptor
from armnn_py.layers.normalization import SoftmaxBase
from armnn_py.optimizer.passes.axes import (
    Axes,
    inverse,
    is_identity,
    moves_data,
    permute,
    transpose_after_reshape,
    transposed_info,
)
from armnn_py.optimizer.passes.constants import derive
from armnn_py.optimizer.passes.matching import is_per_axis, source
from armnn_py.optimizer.passes.reindexing import reindex, transposed_operands, working_rank
from armnn_py.sizes import is_one
from armnn_py.sizes.substitution import presumed

_ORDERS_TRIED = 4
_READERS_WEIGHED = 32  # of a tensor that other regions read too, or thousands of them would take quadratic time
_OPEN_SIZE = 8  # what an open dimension counts as
_LAYER_COST = 64  # in bytes moved, so that of two equal volumes the one in fewer layers wins


class Region:
    """Layers of one rank, in topological order, and the tensors that cross their border."""

    def __init__(self, layers: Sequence[AnyLayer]) -> None:
        self.layers, self.rank = layers, working_rank(layers[0])
        made = {slot for layer in layers for slot in layer.outputs if slot.info.rank == self.rank}
        operands = [slot for layer in layers for slot in transposed_operands(layer)]
        self._inner = {slot for slot in operands if slot.source in made}
        self._entering = [slot for slot in operands if slot.source not in made]

    def best_order(self) -> Axes | None:
        """The permutation, of those that the transposes at the border suggest, that leaves least to move."""
        suggested: Counter[Axes] = Counter()
        for slot in self._entering:
            if axes := _transposition(slot.source.layer):
                suggested[inverse(axes)] += 1
        readers = [reader.layer for layer in self.layers for slot in layer.outputs for reader in slot.consumers]
        for axes in filter(None, map(_transposition, readers)):
            suggested[axes] += 1
        candidates = [axes for axes, _ in suggested.most_common(_ORDERS_TRIED) if len(axes) == self.rank]
        if not candidates:
            return None
        best = min(tuple(range(self.rank)), *candidates, key=self._cost)
        return None if is_identity(best) else best

    def _cost(self, axes: Axes) -> int:
        """The bytes that transposes at the border would move, as far as that depends on `axes`."""
        total = 0
        for x, count in Counter(slot.source for slot in self._entering if not slot.source.is_constant).items():
            readers = x.consumers[: count + _READERS_WEIGHED]
            earlier, others = _transposition(x.layer), len(_data_readers(readers)) - count
            if earlier and x.info.rank == self.rank:
                cost = 0 if others and is_identity(axes) else _moving(x, axes, permute(earlier, axes), earlier)
            else:
                exists = others and any(_transposition(reader.layer) == axes for reader in readers)
                cost = 0 if exists else _moving(x, axes, axes)
            # On a tie the transpose goes below the region, which leaves activations beside what they follow.
            total += cost and cost + 1
        for layer in self.layers:
            output_axes = axes if layer.output.info.rank == self.rank else reindex(layer, axes).output_axes
            back = inverse(output_axes)
            for y in layer.outputs:
                for later in {_transposition(reader.layer) for reader in _data_readers(self._leaving(y))}:
                    shape = permute(y.shape, output_axes)
                    cost = _transpose_cost(shape, permute(back, later) if later else back, y)
                    total += cost // 2 if cost and _can_sink(shape, back, y.sole_consumer) else cost
            if isinstance(layer.descriptor, SoftmaxBase) and axes[-1] != layer.descriptor.axis % self.rank:
                total += _volume(layer.output) // 2
        return total

    def _leaving(self, y: OutputSlot) -> list[InputSlot]:
        return [reader for reader in y.consumers if reader not in self._inner]

    def transpose(self, transposer: Transposer, axes: Axes) -> None:
        """Makes the layers work on tensors transposed by `axes`. All other layers read what they did before."""
        for layer, (descriptor, output_axes) in [(layer, reindex(layer, axes)) for layer in self.layers]:
            layer.descriptor = descriptor
            for y in layer.outputs:
                y.info = transposed_info(y.info, output_axes)
                transposer.restore(y, self._leaving(y), inverse(output_axes))
        for slot in self._entering:
            transposer.feed(slot, axes)


def _transposition(layer: AnyLayer) -> Axes | None:
    """The layer's permutation, if it is a transpose that does not relabel the quantisation."""
    if not isinstance(layer.descriptor, PermutationBase) or not is_ranked(layer):
        return None
    before, axes = source(layer).info, layer.descriptor.axes
    after = transposed_info(before, axes) if before.quantization else before
    return axes if layer.output.info.same_type(after) else None


def _data_readers(readers: list[InputSlot]) -> list[InputSlot]:
    """The readers other than Shape layers, which are folded away before anything runs."""
    return [reader for reader in readers if not isinstance(reader.layer.descriptor, ShapeDescriptor)]


def _can_sink(shape: Shape, axes: Axes, reader: AnyLayer | None) -> bool:
    """Whether a transpose before this reader would pass it, and so has a chance of meeting its inverse."""
    if reader is None or not isinstance(reader.descriptor, ReshapeDescriptor) or reader.output.info.shape is None:
        return False
    return transpose_after_reshape(shape, axes, reader.output.shape) is not None


def _volume(slot: OutputSlot) -> int:
    return (
        math.prod(_OPEN_SIZE if size == OPEN else presumed(size, _OPEN_SIZE) for size in slot.shape)
        * slot.info.dtype.itemsize
    )


def _transpose_cost(shape: Shape, axes: Axes, slot: OutputSlot) -> int:
    if is_identity(axes):
        return 0
    return _LAYER_COST + _volume(slot) if moves_data(shape, axes) else _LAYER_COST // 4


def _moving(x: OutputSlot, axes: Axes, net: Axes, earlier: Axes | None = None) -> int:
    """The cost of x in the order `axes`, which is the order `net` of what an `earlier` transpose made it from."""
    if is_one(x.info.size) and x.info.rank < len(axes):
        return 0
    shape = permute(x.shape, inverse(earlier)) if earlier else (1,) * (len(axes) - x.info.rank) + x.shape
    return _transpose_cost(shape, net, x)


class Transposer:
    """Adds transposes to a network, each at most once, and never one on top of another."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._made: dict[OutputSlot, dict[Axes, OutputSlot]] = {}

    def feed(self, slot: InputSlot, axes: Axes) -> None:
        """Makes the slot read its tensor transposed."""
        x = slot.source
        if not is_one(x.info.size) or x.info.rank == len(axes):
            self._network.reconnect(slot, self._transposed(x, axes))
            self._network.prune([x.layer])

    def restore(self, y: OutputSlot, readers: list[InputSlot], axes: Axes) -> None:
        """Gives the readers of y, which has just changed its order, y transposed by `axes`."""
        self._made.pop(y, None)
        for reader in readers:
            transpose = reader.layer
            if isinstance(transpose.descriptor, PermutationBase) and _only_moves(transpose, y):
                self._network.redirect(transpose.output, self._transposed(y, permute(axes, transpose.descriptor.axes)))
                self._network.prune([transpose])
            else:
                self._network.reconnect(reader, self._transposed(y, axes))

    def _transposed(self, x: OutputSlot, axes: Axes) -> OutputSlot:
        while x.info.rank == len(axes) and (earlier := _transposition(x.layer)):
            x, axes = source(x.layer), permute(earlier, axes)
        if is_identity(axes):
            return x
        made = self._made.setdefault(x, {})
        if axes not in made or made[axes].layer not in self._network:
            made[axes] = self._add_transpose(x, axes)
        return made[axes]

    def _add_transpose(self, x: OutputSlot, axes: Axes) -> OutputSlot:
        full = x.info.with_shape((1,) * (len(axes) - x.info.rank) + x.shape)
        info, name = transposed_info(full, axes), f"{x.layer.name}/transpose"
        if x.is_constant:
            return derive(
                self._network, x, axes, lambda: x.read().reshape(full.dims).transpose(axes), info.quantization
            )
        if x.info.rank < len(axes):
            x = self._network.add_layer(ReshapeDescriptor(full.dims), [x], [full], name).output
        return self._network.add_layer(TransposeDescriptor(axes), [x], [info], name).output


def _only_moves(transpose: AnyLayer, y: OutputSlot) -> bool:
    """Unlike `_transposition`, this does not need y's shape to be the one that the layer was made for."""
    return transpose.output.info.shape is not None and transpose.output.info.same_type(y.info) and not is_per_axis(y)
