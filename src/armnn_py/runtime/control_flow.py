"""Runs If and Loop layers. Each network that they hold is planned and run like a model of its own."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Final, Protocol

import numpy as np

from armnn_py.backends.base import StepProfile
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import OPEN, AnyLayer, Array, Network, Shape, TensorInfo
from armnn_py.graph.tensor import fits
from armnn_py.layers.control import IfDescriptor, LoopDescriptor
from armnn_py.layers.shapes import with_size
from armnn_py.limits import limits
from armnn_py.optimizer.passes.bodies import walk
from armnn_py.optimizer.passes.control_flow import inferred_outputs
from armnn_py.runtime.program import NestedWorkload, Program
from armnn_py.runtime.repetition import Repetition
from armnn_py.runtime.stage import Stage
from armnn_py.sizes import is_traced

_FIRST_ITEMS_BYTES: Final = 1 << 16


class Runner(Protocol):
    """Runs one network at any shapes."""

    latest: list[Program]
    start: Stage

    def run(self, arrays: list[Array], profile: list[StepProfile] | None = None) -> list[Array]: ...

    def run_to_last_stage(
        self, arrays: list[Array], profile: list[StepProfile] | None = None
    ) -> tuple[Program, list[Array]]: ...


def create_workload(layer: AnyLayer, runner_for: Callable[[Network], Runner]) -> NestedWorkload:
    if isinstance(layer.descriptor, IfDescriptor):
        return _Branches(repr(layer), layer.descriptor, runner_for)
    assert isinstance(layer.descriptor, LoopDescriptor)
    return _Loop(layer, layer.descriptor, runner_for(layer.descriptor.network))


class _Branches(NestedWorkload):
    def __init__(self, label: str, descriptor: IfDescriptor, runner_for: Callable[[Network], Runner]) -> None:
        self._label = label
        self._choices = [
            (branch if isinstance(branch, str) else runner_for(branch), taken)
            for branch, taken in map(descriptor.chosen, (False, True))
        ]

    @property
    def programs(self) -> list[Program]:
        return [program for runner, _ in self._choices if not isinstance(runner, str) for program in runner.latest]

    def __call__(self, inputs: list[Array], profile: list[StepProfile] | None = None) -> list[Array]:
        runner, taken = self._choices[_single(inputs[0], self._label, "condition")]
        if isinstance(runner, str):
            raise InvalidArgumentError(f"{self._label} takes a branch that cannot run: {runner}")
        return runner.run(inputs[taken], profile)


class _Meter(threading.local):
    """Counts a thread's turns. Nested loops add to the count of the outermost, or they could multiply the limit."""

    turns = depth = 0


_meter: Final = _Meter()


class _Loop(NestedWorkload):
    def __init__(self, layer: AnyLayer, descriptor: LoopDescriptor, body: Runner) -> None:
        self._label, self._descriptor, self._body = repr(layer), descriptor, body
        self._types = [slot.info.with_shape(None) for slot in layer.inputs]
        self._declared = [descriptor.network.inputs[1 + at].output.info for at in descriptor.carried]
        self._joined = [
            slot.info.with_shape(None) if is_traced(slot.info.shape) else slot.info for slot in layer.outputs
        ]

    @property
    def programs(self) -> list[Program]:
        return self._body.latest

    def __call__(self, inputs: list[Array], profile: list[StepProfile] | None = None) -> list[Array]:
        count, starts = _single(inputs[0], self._label, "count"), _single(inputs[1], self._label, "condition")
        if count <= 0 or not starts:
            return [inputs[2 + at].copy() for at in self._descriptor.carried] + self._no_items(inputs)
        if not _meter.depth:
            _meter.turns = 0
        _meter.depth += 1
        try:
            return self._turn(count, inputs[1:], profile)
        finally:
            _meter.depth -= 1

    def _turn(self, count: int, arrays: list[Array], profile: list[StepProfile] | None) -> list[Array]:
        """`arrays` are the body's inputs, of which the first is yet to be the turn's number."""
        carried, body = [1 + at for at in self._descriptor.carried], self._body
        collection, totals = _Collection(self._label, self._descriptor.axes), dict[Hashable, StepProfile]()
        done, goes_on = 0, True
        while goes_on and done < count:
            self._spend(1)
            arrays[0], steps = np.array(done, np.int64), None if profile is None else list[StepProfile]()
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
        for at, result, declared in zip(carried, results, self._declared, strict=False):
            if result.shape != arrays[at].shape:
                is_steady = False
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

    def _no_items(self, inputs: list[Array]) -> list[Array]:
        """No turn has shown the items' shapes, so they are worked out. Those that only data could tell are empty."""
        axes, first = self._descriptor.axes, len(self._descriptor.carried)
        forms: Sequence[TensorInfo] = self._joined[first:]
        if any(
            form.shape is None or OPEN in _emptied(form.shape, axis) for form, axis in zip(forms, axes, strict=True)
        ):
            network = Network()
            given = [
                network.add_constant(x, e.quantization, copy=False) for x, e in zip(inputs, self._types, strict=True)
            ]
            forms = inferred_outputs(network.add_layer(self._descriptor, given, self._joined), walk)[first:]
        shapes = [_emptied(form.shape, axis) if form.shape else (0,) for form, axis in zip(forms, axes, strict=True)]
        return [
            np.empty([max(size, 0) for size in shape], form.dtype) for shape, form in zip(shapes, forms, strict=True)
        ]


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


def _emptied(shape: Shape, axis: int) -> Shape:
    return with_size(shape, axis % len(shape), 0)


def _add_up(totals: dict[Hashable, StepProfile], steps: Sequence[StepProfile]) -> None:
    """A profile has one entry for each step of a body, however many turns ran it."""
    seen: Counter[Hashable] = Counter()
    for step in steps:
        seen[kind := (step.kernel, step.backend, step.layers)] += 1
        total = totals.get((kind, seen[kind]), step._replace(seconds=0.0, macs=0))
        totals[kind, seen[kind]] = total._replace(seconds=total.seconds + step.seconds, macs=total.macs + step.macs)
