"""Runs If and Loop layers. Each network that they hold is planned and run like a model of its own."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any, Final, TypeAlias

import numpy as np

from armnn_py.errors import InvalidArgumentError
from armnn_py.limits import limits
from armnn_py.runtime.program import contiguous
from armnn_py.runtime.repetition import Repetition

if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Sequence

    from armnn_py.backends.base import StepProfile
    from armnn_py.graph import Array, TensorInfo
    from armnn_py.lazy import Shelved
    from armnn_py.runtime.specialization import Specializer

ItemForms: TypeAlias = "list[tuple[list[int], np.dtype[Any]]]"

_FIRST_ITEMS_BYTES: Final = 1 << 16


class _Nested:
    """The workload of an If or a Loop. It runs at any shapes, and gives new arrays."""

    _networks: list[Specializer]

    @property
    def arena_bytes(self) -> int:
        return sum(program.arena_bytes for network in self._networks for program in network.latest)

    @property
    def packed_bytes(self) -> int:
        return sum(program.packed_bytes for network in self._networks for program in network.latest)


class Branches(_Nested):
    def __init__(self, label: str, choices: list[tuple[Specializer | str, slice]]) -> None:
        """For false and for true: the branch, or why it cannot run, and the inputs that it takes."""
        self._label, self._choices = label, choices
        self._networks = [branch for branch, _ in choices if not isinstance(branch, str)]

    def __call__(self, inputs: list[Array], profile: list[StepProfile] | None) -> list[Array]:
        branch, taken = self._choices[_single(inputs[0], self._label, "condition")]
        if isinstance(branch, str):
            raise InvalidArgumentError(f"{self._label} takes a branch that cannot run: {branch}")
        return branch.run(contiguous(inputs[taken]), profile)


class _Meter(threading.local):
    """Counts a thread's turns. Nested loops add to the count of the outermost, or they could multiply the limit."""

    turns = depth = 0


_meter: Final = _Meter()


class Loop(_Nested):
    def __init__(
        self,
        label: str,
        body: Specializer,
        carried: Sequence[int],
        axes: Sequence[int],
        declared: Shelved[list[TensorInfo]],
        no_items: ItemForms | Shelved[Callable[[list[Array]], ItemForms]],
    ) -> None:
        """`declared` is what the body takes for each carried operand."""
        self._label, self._body, self._networks = label, body, [body]
        self._carried, self._axes, self._declared, self._no_items = carried, axes, declared, no_items

    def __call__(self, inputs: list[Array], profile: list[StepProfile] | None) -> list[Array]:
        count, starts = _single(inputs[0], self._label, "count"), _single(inputs[1], self._label, "condition")
        if count <= 0 or not starts:
            forms = self._no_items if isinstance(self._no_items, list) else self._no_items.get()(inputs)
            return [inputs[2 + at].copy() for at in self._carried] + [np.empty(*form) for form in forms]
        if not _meter.depth:
            _meter.turns = 0
        _meter.depth += 1
        try:
            return self._turn(count, contiguous(inputs[1:]), profile)
        finally:
            _meter.depth -= 1

    def _turn(self, count: int, arrays: list[Array], profile: list[StepProfile] | None) -> list[Array]:
        """`arrays` are the body's inputs, of which the first is yet to be the turn's number."""
        carried, body = [1 + at for at in self._carried], self._body
        collection = _Collection(self._label, self._axes)
        totals: dict[Hashable, StepProfile] = {}
        done, goes_on = 0, True
        while goes_on and done < count:
            self._spend(1)
            arrays[0] = np.array(done, np.int64)
            steps: list[StepProfile] | None = None if profile is None else []
            program, operands = body.run_to_last_stage(arrays, steps)
            condition, *results = program.run(operands, (), steps)
            done, goes_on = done + 1, bool(_single(condition, self._label, "body's condition"))
            collection.add(results[len(carried) :])
            is_steady = self._carry(arrays, carried, results) and operands is arrays and not body.start.reads_values
            if steps is not None:
                _add_up(totals, steps)
            elif is_steady and goes_on and done < count and (wiring := program.wiring):
                repetition = Repetition(wiring, arrays, [condition, *results], carried)
                self._repeat(repetition, done, count, collection)
                break
        if profile is not None:
            profile += totals.values()
        return [arrays[at] for at in carried] + collection.joined()

    def _carry(self, arrays: list[Array], carried: Sequence[int], results: Sequence[Array]) -> bool:
        """Makes a turn's results the next one's inputs, and says whether their shapes stay."""
        is_steady = True
        for index, at in enumerate(carried):
            if (result := results[index]).shape != arrays[at].shape:
                from armnn_py.graph.tensor import fits

                is_steady, declared = False, self._declared.get()[index]
                if not fits(result.shape, declared.shape):
                    raise InvalidArgumentError(f"{self._label}: its body takes {declared}, but gives {result.shape}")
            arrays[at] = result
        return is_steady

    def _repeat(self, repetition: Repetition, done: int, count: int, collection: _Collection) -> None:
        """Makes the remaining turns in C. Room for items doubles, since the condition may end the loop at any time."""
        goes_on, item_bytes = True, repetition.item_bytes
        while goes_on and done < count:
            self._spend(1)
            most = min(count - done, limits.turns - _meter.turns + 1)
            if item_bytes:
                most = min(most, max(done, _FIRST_ITEMS_BYTES // item_bytes), limits.tensor_bytes // item_bytes + 1)
            made, goes_on, stacks = repetition.run(done, most)
            self._spend(made - 1)
            collection.add_stacked(stacks)
            done += made

    def _spend(self, turns: int) -> None:
        _meter.turns += turns
        limits.check_turns(_meter.turns, self._label)


class _Collection:
    """The items of the turns so far."""

    def __init__(self, label: str, axes: Sequence[int]) -> None:
        self._label, self._axes = label, axes
        self._parts: list[list[Array]] = [[] for _ in axes]
        self._sizes = [0] * len(axes)

    def add(self, items: Sequence[Array]) -> None:
        for index, item in enumerate(items):
            self._parts[index].append(item)
            self._sizes[index] += item.size
            if self._sizes[index] * item.itemsize > limits.tensor_bytes:
                limits.check_tensor([self._sizes[index]], item.itemsize, "what a loop collects")

    def add_stacked(self, stacks: Sequence[Array]) -> None:
        """Takes the items of many turns, along a new first axis."""
        items = []
        for stack, given in zip(stacks, self._axes, strict=True):
            (turns, *shape), axis = stack.shape, given % (stack.ndim - 1)
            shape[axis] *= turns
            items.append((np.moveaxis(stack, 0, axis) if axis else stack).reshape(shape))
        self.add(items)

    def joined(self) -> list[Array]:
        try:
            return [np.ascontiguousarray(np.concatenate(*each)) for each in zip(self._parts, self._axes, strict=True)]
        except ValueError as error:
            raise InvalidArgumentError(f"{self._label} cannot join its turns' items: {error}") from None


def _single(array: Array, label: str, what: str) -> int:
    if array.size != 1:
        raise InvalidArgumentError(f"{label}: its {what} must be a single value, not of shape {array.shape}")
    value: int = array.item()
    return value


def _add_up(totals: dict[Hashable, StepProfile], steps: Sequence[StepProfile]) -> None:
    """Sums the times of a body's steps over its turns."""
    seen: dict[Hashable, int] = {}
    for step in steps:
        kind = (step.kernel, step.backend, step.layers)
        seen[kind] = seen.get(kind, 0) + 1
        total = totals.get((kind, seen[kind]), step._replace(seconds=0.0, macs=0))
        totals[kind, seen[kind]] = total._replace(seconds=total.seconds + step.seconds, macs=total.macs + step.macs)
