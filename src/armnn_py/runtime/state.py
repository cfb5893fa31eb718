"""What a model keeps from one call to the next."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Final, NamedTuple, TypeAlias

import numpy as np

from armnn_py.errors import InvalidArgumentError, LayerValidationError
from armnn_py.graph import OPEN, Array, Shape
from armnn_py.graph.tensor import fits
from armnn_py.pages import reserve
from armnn_py.runtime.arguments import Binding
from armnn_py.runtime.locks import ForkSafeLock
from armnn_py.runtime.program import Program
from armnn_py.sizes.substitution import Substitution

if TYPE_CHECKING:
    from armnn_py.graph import Network

_LEAST_ROOM: Final = 16 << 20  # of addresses: a page costs nothing until it is written
_GROWTH: Final = 4

Prepare: TypeAlias = Callable[[list[Array]], tuple[Program, list[Array]]]
"""From the inputs and the states to the last stage's program and its operands."""

Finish: TypeAlias = Callable[[Program, list[Array], Sequence[Array | None]], list[Array]]
"""Runs a program on its operands, with the arrays for its last results that extend one of them."""


class _Room(NamedTuple):
    """Memory in which a state grows. `rows` is all of it, and `held` the part in use, with the growing axis first."""

    rows: Array
    held: Array
    axis: int
    order: Shape  # transposes `held` to the state's own axes


class _Held(NamedTuple):
    value: Array
    room: _Room | None = None


class States:
    """A call replaces them all at once, and until then writes only beyond them. So a failed call changes nothing."""

    def __init__(self, network: Network, inputs: Sequence[Binding]) -> None:
        _check_updates(network)
        self._inputs, self._bindings = inputs, [Binding.of(layer) for layer in network.state_inputs]
        self._starts = [layer.descriptor.default_shape or layer.output.shape for layer in network.state_inputs]
        self._held: list[_Held] | None = None
        self._turn = ForkSafeLock()

    def __getstate__(self) -> dict[str, object]:
        """For the cache, which holds how states start and never what they have become."""
        return vars(self) | {"_held": None}

    def reset(self) -> None:
        with self._turn.current:
            self._held = None

    def saved(self) -> list[Array] | None:
        with self._turn.current:
            return None if self._held is None else [np.array(each.value, order="C") for each in self._held]

    def restore(self, values: list[Array] | None) -> None:
        self._held = None if values is None else [_Held(np.array(value, order="C")) for value in values]

    def run(self, arrays: list[Array], prepare: Prepare, finish: Finish, *, advance: bool = True) -> list[Array]:
        """The model's outputs."""
        with self._turn.current:
            held, program, operands = self._prepared(arrays, prepare)
            try:
                results, rooms = _run(program, operands, held, finish, in_place=advance)
            except InvalidArgumentError:
                # A cache refuses to overwrite its own rows, as a padded batch or a step back would have it do.
                if not advance or all(axis is None for _, axis, _ in program.schedule.updates):
                    raise
                results, rooms = _run(program, operands, held, finish, in_place=False)
            first = len(results) - len(program.schedule.updates)
            if advance:
                self._held = self._updated(held, program.schedule.updates, results[first:], rooms)
            return results[:first]

    def _prepared(self, arrays: list[Array], prepare: Prepare) -> tuple[list[_Held], Program, list[Array]]:
        refusals = []
        for held in self._beginnings(arrays) if self._held is None else [self._held]:
            try:
                return held, *prepare([*arrays, *[each.value for each in held]])
            except InvalidArgumentError as refusal:
                refusals.append(refusal)
        raise refusals[0]

    def _beginnings(self, arrays: list[Array]) -> Iterator[list[_Held]]:
        """Zeros. An open axis follows the inputs' axis of its name. Without one it tries 1, and then their sizes."""
        named: dict[str | None, int] = {}
        guesses = {1: None}
        for binding, array in zip(self._inputs, arrays, strict=True):
            named = dict(zip(binding.dimension_names, array.shape, strict=False)) | named
            guesses.update(dict.fromkeys(array.shape))
        named.pop(None, None)
        starts = [
            [
                named.get(name, size) if size == OPEN else size
                for size, name in zip(start, e.dimension_names, strict=True)
            ]
            for start, e in zip(self._starts, self._bindings, strict=True)
        ]
        for guess in guesses if any(OPEN in start for start in starts) else [1]:
            yield [
                _Held(binding.quantize(np.zeros([guess if size == OPEN else size for size in start], np.float32)))
                for start, binding in zip(starts, self._bindings, strict=True)
            ]

    def _updated(
        self,
        held: list[_Held],
        updates: Sequence[tuple[int, int | None, int]],
        results: list[Array],
        rooms: Sequence[_Room | None],
    ) -> list[_Held]:
        held = held.copy()
        for (index, axis, _), value, room in zip(updates, results, rooms, strict=True):
            if axis is not None:
                value = value.transpose(room.order) if room else np.moveaxis(value, 0, axis)
            binding = self._bindings[index]
            if not (room and binding.dims[room.axis] == OPEN) and not fits(value.shape, binding.shape):
                raise InvalidArgumentError(
                    f"state {binding.name!r} is {binding}, but this call would give it shape {list(value.shape)}"
                )
            held[index] = _Held(value, room)
        return held


def _run(
    program: Program, operands: list[Array], held: list[_Held], finish: Finish, in_place: bool
) -> tuple[list[Array], list[_Room | None]]:
    operands, first, size = operands.copy(), len(operands) - len(held), Substitution(program.variables)
    rooms: list[_Room | None] = []
    for index, axis, length in program.schedule.updates:
        if axis is None:
            rooms.append(None)
        elif in_place:
            (rows, operands[first + index], _, order) = _room(held[index], axis, length := size(length))
            rooms.append(_Room(rows, rows[:length], axis, order))
        else:
            operands[first + index] = np.moveaxis(held[index].value, axis, 0)
            rooms.append(None)
    return finish(program, operands, [room and room.held for room in rooms]), rooms


def _room(state: _Held, axis: int, length: int) -> _Room:
    """The state where it can grow to a length. It moves only to get there, and if it outgrows its addresses."""
    if (room := state.room) and room.axis == axis and length <= len(room.rows):
        return room
    value = np.moveaxis(state.value, axis, 0)
    row_bytes = max(math.prod(value.shape[1:]) * value.itemsize, 1)
    capacity = max(length * _GROWTH, _LEAST_ROOM // row_bytes)
    rows = np.ndarray((capacity, *value.shape[1:]), value.dtype, reserve(capacity * row_bytes))
    rows[: len(value)] = value
    return _Room(rows, rows[: len(value)], axis, (*range(1, axis + 1), 0, *range(axis + 1, value.ndim)))


def _check_updates(network: Network) -> None:
    for layer in network.state_outputs:
        new, old = layer.inputs[0].info, network.state_inputs[layer.descriptor.binding_id].output.info
        if new.dtype != old.dtype or (old.is_static and new.is_static and new.shape != old.shape):
            raise LayerValidationError(f"state {layer.name!r} is {old}, so it cannot be updated with {new}")
