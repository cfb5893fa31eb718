"""What a model keeps from one call to the next."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Final, TypeAlias

import numpy as np

from armnn_py.errors import InvalidArgumentError, LayerValidationError
from armnn_py.runtime.locks import ForkSafeLock

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from armnn_py.graph import Array, InputDescriptor, Layer, Network
    from armnn_py.runtime.program import Program

    Prepare: TypeAlias = Callable[[list[Array]], tuple[Program, list[Array]]]
    """From the inputs and the states to the last stage's program and its operands."""

    Finish: TypeAlias = Callable[[Program, list[Array], Sequence[Array | None]], list[Array]]
    """Runs a program on its operands, with the arrays for its last results that extend one of them."""

_LEAST_ROOM: Final = 16 << 20  # address space, which takes no memory until it is written
_GROWTH: Final = 4


class _Form:
    """A state's declared shape and type, as plain data, so that a cached model need not import `graph`."""

    def __init__(self, layer: Layer[InputDescriptor]) -> None:
        info, names = layer.output.info, layer.descriptor.dimension_names
        self.label, self.shape = f"state {layer.name!r} is {info}", info.dims
        self.start = layer.descriptor.default_shape or info.dims
        self.names = names if len(names) == info.rank else (None,) * info.rank
        self.zero = info.quantize(np.zeros((1,) * info.rank, np.float32))

    def check(self, value: Array) -> None:
        if value.shape != self.shape:
            from armnn_py.graph.tensor import fits

            if not fits(value.shape, self.shape):
                raise InvalidArgumentError(f"{self.label}, but this call would give it shape {list(value.shape)}")


class _Room:
    """Memory in which a state grows. It has the growing axis first, and `order` transposes that to the state's own."""

    def __init__(self, old: Array, axis: int, length: int) -> None:
        from armnn_py.pages import reserve

        row_bytes = max(math.prod(old.shape[1:]) * old.itemsize, 1)
        capacity = max(length * _GROWTH, _LEAST_ROOM // row_bytes)
        self.rows: Array = np.ndarray((capacity, *old.shape[1:]), old.dtype, reserve(capacity * row_bytes))
        self.axis, self.order = axis, (*range(1, axis + 1), 0, *range(axis + 1, old.ndim))


class _Held:
    """Each state's value and, if it lies in a room, that room and the rows that it takes there."""

    def __init__(self, values: list[Array], rooms: list[_Room | None], rows: list[Array]) -> None:
        self.values, self.rooms, self.rows = values, rooms, rows

    @classmethod
    def of(cls, values: list[Array]) -> _Held:
        return cls(values, [None] * len(values), values)


class States:
    """A model's states. A call replaces them all at its end, so a failed call changes none."""

    def __init__(self, network: Network) -> None:
        _check_updates(network)
        self._input_names = [layer.descriptor.dimension_names for layer in network.inputs]
        self._forms = list(map(_Form, network.state_inputs))
        self._held: _Held | None = None
        self._turn = ForkSafeLock()

    def __getstate__(self) -> dict[str, object]:
        """For the cache, which holds how states start and never what they have become."""
        return vars(self) | {"_held": None}

    def reset(self) -> None:
        with self._turn.current:
            self._held = None

    def saved(self) -> list[Array] | None:
        with self._turn.current:
            return None if self._held is None else [np.array(each, order="C") for each in self._held.values]

    def restore(self, values: list[Array] | None) -> None:
        self._held = None if values is None else _Held.of([np.array(value, order="C") for value in values])

    def run(self, arrays: list[Array], prepare: Prepare, finish: Finish, *, advance: bool = True) -> list[Array]:
        """Makes a call and gives the model's outputs."""
        with self._turn.current:
            held, program, operands = self._prepared(arrays, prepare)
            try:
                results, following = self._call(program, operands, held, finish, in_place=True)
            except InvalidArgumentError:
                # A padded batch or a step back would overwrite old rows, which the kernel refuses. Try a copy.
                if all(axis is None for _, axis, _ in program.schedule.updates):
                    raise
                results, following = self._call(program, operands, held, finish, in_place=False)
            if advance:
                self._held = following
            return results

    def _prepared(self, arrays: list[Array], prepare: Prepare) -> tuple[_Held, Program, list[Array]]:
        refusals = []
        for held in self._beginnings(arrays) if self._held is None else [self._held]:
            try:
                return held, *prepare(arrays + held.values)
            except InvalidArgumentError as refusal:
                refusals.append(refusal)
        raise refusals[0]

    def _beginnings(self, arrays: list[Array]) -> Iterator[_Held]:
        """Candidates for the first states, all zeros.

        An open axis takes the size of the inputs' axis of the same name. Without one, 1 is tried, and then each size
        that the inputs have.
        """
        named: dict[str | None, int] = {}
        guesses = {1: None}
        for names, array in zip(self._input_names, arrays, strict=True):
            if len(names) == array.ndim:
                named = dict(zip(names, array.shape, strict=True)) | named
            guesses.update(dict.fromkeys(array.shape))
        named.pop(None, None)
        starts = [
            [named.get(name, size) if size < 0 else size for size, name in zip(form.start, form.names, strict=True)]
            for form in self._forms
        ]
        for guess in guesses if any(size < 0 for start in starts for size in start) else [1]:
            shapes = ([guess if size < 0 else size for size in start] for start in starts)
            yield _Held.of([np.full(shape, form.zero) for shape, form in zip(shapes, self._forms, strict=True)])

    def _call(
        self, program: Program, operands: list[Array], held: _Held, finish: Finish, in_place: bool
    ) -> tuple[list[Array], _Held]:
        """Gives the outputs and the next states. A decoder has dozens of states, so the loops are kept lean."""
        values, rooms, rows = held.values.copy(), held.rooms.copy(), held.rows.copy()
        operands, first, updates = operands.copy(), len(operands) - len(values), program.schedule.updates
        sizes, latest, length = None, None, 0
        extended: list[Array | None] = []
        for index, axis, traced_length in updates:
            if axis is None:
                extended.append(None)
                continue
            if traced_length is not latest:
                sizes = sizes or program.sizes()
                latest, length = traced_length, sizes(traced_length)
            if in_place and (room := rooms[index]) and room.axis == axis and length <= len(room.rows):
                operands[first + index] = rows[index]
            else:
                old = np.moveaxis(values[index], axis, 0)
                room = rooms[index] = _Room(old, axis, length)
                if in_place:
                    room.rows[: len(old)] = old
                operands[first + index] = room.rows[: len(old)] if in_place else old
            extended.append(room.rows[:length])
        results = finish(program, operands, extended)
        count = len(results) - len(updates)
        for (index, axis, _), value in zip(updates, results[count:], strict=True):
            room = rooms[index] = None if axis is None else rooms[index]
            rows[index], values[index] = value, value.transpose(room.order) if room else value
            if not room or self._forms[index].shape[room.axis] >= 0:
                self._forms[index].check(values[index])
        return results[:count], _Held(values, rooms, rows)


def _check_updates(network: Network) -> None:
    for layer in network.state_outputs:
        new, old = layer.inputs[0].info, network.state_inputs[layer.descriptor.binding_id].output.info
        if new.dtype != old.dtype or (old.is_static and new.is_static and new.shape != old.shape):
            raise LayerValidationError(f"state {layer.name!r} is {old}, so it cannot be updated with {new}")
