"""Writing out the turns of loops whose conditions are known without data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Final

import numpy as np

from armnn_py.graph import OPEN, AnyLayer, Layer, Network, OutputSlot, TensorInfo
from armnn_py.graph.rewrite import Replacement, rewrite
from armnn_py.layers.control import LoopDescriptor, results_of
from armnn_py.layers.deferred import DeferredDescriptor
from armnn_py.layers.indexing import ScatterNdDescriptor
from armnn_py.layers.movement import ConcatDescriptor
from armnn_py.layers.slicing import SliceDescriptor
from armnn_py.limits import limits
from armnn_py.optimizer.passes.bodies import needed_for, part_of, walk
from armnn_py.optimizer.passes.control_flow import bound, inferred_outputs, inline
from armnn_py.optimizer.passes.matching import rebuild, rule

# A short loop is better off as part of the plan around it, where its turns can fuse.
_SHORT_LOOP_LAYERS: Final = 512
_ROOM_FOR_SHORT_LOOPS: Final = 4096


def unroll_short_loops(network: Network) -> Counter[str]:
    return _Unroller(_ROOM_FOR_SHORT_LOOPS).unroll(network)


def unroll_all_loops(network: Network) -> Counter[str]:
    """For formats that have no loops. Those that data ends stay."""
    return _Unroller(None).unroll(network)


class _Unroller:
    """With `room` it takes only short loops, and adds at most so many layers."""

    def __init__(self, room: int | None) -> None:
        self._room, self._spent = room, 0

    def unroll(self, network: Network) -> Counter[str]:
        """One loop's results may decide another's count, so it goes on until no more can be done."""
        count = 0
        while done := sum(
            self._replace(network, layer) for layer in network if type(layer.descriptor) is LoopDescriptor
        ):
            count += done
            network.prune()
            walk(network)
            rewrite(network, [splice_known_rows])
        return +Counter(unroll_loops=count)

    def _replace(self, network: Network, layer: AnyLayer) -> bool:
        descriptor = layer.descriptor
        assert isinstance(descriptor, LoopDescriptor)
        if not all(slot.is_constant and slot.info.size == 1 for slot in layer.inputs[:2]):
            return False
        if self._room is not None:
            most_layers = min(self._room if _counts_sizes(descriptor) else _SHORT_LOOP_LAYERS, self._room - self._spent)
            if not _ends_within(layer, descriptor, most_layers // len(descriptor.network)):
                return False
        mark = network.newest
        if (results := self._unrolled(network, layer, descriptor)) is None:
            network.prune(network.added_after(mark))
            return False
        for old, new in zip(layer.outputs, results, strict=True):
            network.redirect(old, new)
        return True

    def _unrolled(self, network: Network, layer: AnyLayer, descriptor: LoopDescriptor) -> list[OutputSlot] | None:
        operands, items = layer.inputs[2:], list[list[OutputSlot]]()
        for number in _turn_numbers(layer):
            inputs = [network.add_constant(np.int64(number)), *operands]
            body = bound(descriptor.network, inputs, walk)
            if self._room is None:
                self.unroll(body)  # the condition may come from an inner loop
            self._spent += len(body)
            limits.check_layers(self._spent)
            goes_on, *results = inline(network, body, inputs)
            for at, result in zip(descriptor.carried, results, strict=False):
                operands[at] = result
            items.append(results[len(descriptor.carried) :])
            if (not goes_on.is_constant or goes_on.read().size != 1) and number + 1 in _turn_numbers(layer):
                return None
            if not goes_on.is_constant or not goes_on.read().all():
                break
        if items:
            columns = zip(descriptor.axes, zip(*items, strict=True), strict=True)
            joined = [network.add(ConcatDescriptor(axis), *column, name=layer.name) for axis, column in columns]
        else:
            forms = inferred_outputs(layer, walk)[len(descriptor.carried) :]
            joined = [_no_items(network, info, axis) for info, axis in zip(forms, descriptor.axes, strict=True)]
        return None if None in joined else [operands[at] for at in descriptor.carried] + joined


@rule(ScatterNdDescriptor)
def splice_known_rows(network: Network, layer: Layer[ScatterNdDescriptor]) -> Replacement:
    """The rows that turn after turn has written are now known, and need no indices."""
    (data, indices, rows), is_plain = layer.inputs, layer.descriptor == ScatterNdDescriptor()
    if not is_plain or not indices.is_constant or indices.shape[1:] != (1,) or not indices.read().size:
        return None
    first, length = indices.read().item(0), data.shape[0]
    end = first + indices.read().size
    if first < 0 or end > length or (np.diff(indices.read()[:, 0]) != 1).any() or not data.info.same_type(rows.info):
        return None
    corner, others = (0,) * (data.info.rank - 1), data.shape[1:]
    before, after = (
        [network.add(SliceDescriptor((start, *corner), (stop - start, *others)), data)] if stop > start else []
        for start, stop in ((0, first), (end, length))
    )
    return rebuild(network, layer, ConcatDescriptor(0), *before, rows, *after)


def _counts_sizes(descriptor: LoopDescriptor) -> bool:
    """Whether a counter decides shapes in the body, which then cannot turn in C."""
    body = descriptor.network
    waiting = [(layer, layer.descriptor) for layer in body if isinstance(layer.descriptor, DeferredDescriptor)]
    deciding = needed_for([layer.inputs[at] for layer, each in waiting for at in each.shape_operands])
    changing = [body.inputs[0], *(body.inputs[1 + at] for at in descriptor.carried)]
    return any(layer in deciding and layer.output.info.dtype.kind == "i" for layer in changing)


def _turn_numbers(layer: AnyLayer) -> range:
    count, starts = (slot.read() for slot in layer.inputs[:2])
    return range(count.item() if starts.item() else 0)


def _no_items(network: Network, joined: TensorInfo, axis: int) -> OutputSlot | None:
    if joined.shape is None:
        return None
    shape = list(joined.shape)
    shape[axis] = 0
    return None if OPEN in shape else network.add_constant(np.empty(shape, joined.dtype), joined.quantization)


def _ends_within(layer: AnyLayer, descriptor: LoopDescriptor, most_turns: int) -> bool:
    """Runs ahead through just the part of the body that the condition depends on."""
    if _turn_numbers(layer).stop <= most_turns and results_of(descriptor.network)[0].is_constant:
        return True
    for number, goes_on in enumerate(_conditions(layer, descriptor), 1):
        if number > most_turns or goes_on is None:
            return False
        if not goes_on:
            break
    return True


def _conditions(layer: AnyLayer, descriptor: LoopDescriptor) -> Iterator[bool | None]:
    body = descriptor.network
    condition, *results = results_of(body)
    feedback: dict[AnyLayer, OutputSlot] = {
        body.inputs[1 + at]: x for at, x in zip(descriptor.carried, results, strict=False)
    }
    needed = needed_for([condition], feedback)
    carried = {1 + at: feedback[body.inputs[1 + at]] for at in descriptor.carried if body.inputs[1 + at] in needed}
    part, positions = part_of(body, [condition, *carried.values()])
    inputs: dict[int, OutputSlot] = dict(enumerate(layer.inputs[2:], 1))
    for number in _turn_numbers(layer):
        inputs[0] = Network().add_constant(np.int64(number))
        goes_on, *values = results_of(bound(part, [inputs[at] for at in positions], walk))
        inputs.update(zip(carried, values, strict=True))
        yield None if not goes_on.is_constant else bool(goes_on.read().all())
