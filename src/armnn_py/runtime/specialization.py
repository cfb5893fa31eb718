"""Compiling a model for the shapes that it is called with, and remembering the most recent ones."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from weakref import WeakValueDictionary

from armnn_py.errors import InvalidArgumentError, LayerValidationError, UnsupportedError
from armnn_py.graph import OPEN, AnyLayer, Array, ConstantDescriptor, Network
from armnn_py.optimizer.garbage import collect_once_afterwards
from armnn_py.optimizer.input_shapes import bind_input_shapes, default_shape
from armnn_py.optimizer.pipeline import Pipeline
from armnn_py.optimizer.report import Fallback
from armnn_py.optimizer.settings import Settings
from armnn_py.optimizer.staging import cut, decides_shapes
from armnn_py.runtime.blueprint import Blueprint
from armnn_py.runtime.locks import ForkSafeLock
from armnn_py.runtime.program import Program

# The cache keeps this many plans, or fewer if they hold this much memory, but never fewer than the minimum.
MAX_PLANS, MAX_PLAN_BYTES, MIN_PLANS = 64, 32 << 20, 4
_BYTES_PER_LAYER = 1024  # a plan's own tables, roughly
_TRIAL_SIZES = (32, 1)  # not 1 first, since passes remove some layers at that size


class Stage:
    """A network that can be compiled once its inputs' shapes, and the values of some, are known."""

    def __init__(self, network: Network, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self.deciding_inputs = _deciding_inputs(network)


class Plan:
    """A stage's program for one set of shapes. If there is a `tail`, the results are that stage's inputs."""

    def __init__(self, program: Program, tail: Stage | None, own_bytes: int) -> None:
        self.program, self.tail, self.bytes = program, tail, own_bytes
        self.last_use = 0


class Specializer:
    """Gives the plan for any call of one model. `start` is a Plan if no call could need another."""

    def __init__(self, network: Network, blueprint: Blueprint, settings: Settings) -> None:
        """Takes over a canonical network and its blueprint, and does now whatever need not wait for a call."""
        self._settings = settings
        self._plans: dict[Hashable, Plan] = {}
        self._known_constants: WeakValueDictionary[int, ConstantDescriptor] = WeakValueDictionary()
        self._clock = itertools.count()
        self._lock = ForkSafeLock()
        self.fallbacks: dict[Hashable, Fallback] = {}
        self.start: Plan | Stage
        self.first_plan: Plan | None
        inputs = [*network.inputs, *network.state_inputs]
        if all(layer.output.info.is_static for layer in inputs) and not _deciding_inputs(network):
            self.start = self.first_plan = self._compile(network)
        else:
            self.start = Stage(network, blueprint)
            self.first_plan = self._anticipate(self.start, network)

    def plan(self, stage: Stage, arrays: list[Array]) -> Plan:
        values = [arrays[index].tobytes() for index in stage.deciding_inputs]
        key = (stage, *[array.shape for array in arrays], *values)
        plan = self._plans.get(key)
        if plan is None:
            with self._lock.current, collect_once_afterwards():  # one at a time, so that weights are packed once
                plan = self._plans.get(key) or self._remember(key, self._specialize(stage, arrays))
        plan.last_use = next(self._clock)
        return plan

    def _specialize(self, stage: Stage, arrays: list[Array]) -> Plan:
        network = stage.blueprint.build()
        sources = [layer.output for layer in (*network.inputs, *network.state_inputs)]
        for slot, array in zip(sources, arrays, strict=True):
            slot.info = slot.info.with_shape(array.shape)
        for index in stage.deciding_inputs:
            slot = sources[index]
            network.redirect(slot, network.add_constant(arrays[index], slot.info.quantization, slot.layer.name))
        try:
            return self._compile(network)
        except LayerValidationError as error:
            given = ", ".join(f"{slot.layer.name!r} {slot.info}" for slot in sources)
            what = "the inputs" if stage is self.start else "the tensors that it computed from these inputs,"
            raise InvalidArgumentError(f"the model cannot take {what} {given}: {error}") from None

    def _compile(self, network: Network) -> Plan:
        pipeline = Pipeline(self._settings)
        pipeline.resolve_shapes(network)
        own_bytes = _BYTES_PER_LAYER * len(network) + self._new_constant_bytes(network)
        head, tail = cut(network)
        optimized = pipeline.compile(head)
        program = Program(optimized, self._settings.backend)
        self._note(optimized.fallbacks)
        return Plan(program, None if tail is None else Stage(tail, Blueprint(tail)), own_bytes)

    def _new_constant_bytes(self, network: Network) -> int:
        """The size of the constants that no earlier plan had. Those of the first are the weights, which all share."""
        known = self._known_constants
        descriptors = [layer.descriptor for layer in network]
        new = {id(each): each for each in descriptors if isinstance(each, ConstantDescriptor) and id(each) not in known}
        known.update(new)
        return sum(each.value.nbytes for each in new.values()) if self._plans else 0

    def _note(self, fallbacks: tuple[Fallback, ...]) -> None:
        """Keeps one entry per layer, however many plans hold it. Unnamed layers are told apart by counting."""
        seen: dict[Hashable, int] = {}
        for fallback in fallbacks:
            kind = (fallback.name, fallback.type, fallback.backend)
            seen[kind] = seen.get(kind, 0) + 1
            self.fallbacks[kind, seen[kind]] = fallback

    def _remember(self, key: Hashable, plan: Plan) -> Plan:
        plans = self._plans
        while len(plans) >= MAX_PLANS or (
            len(plans) >= MIN_PLANS and sum(each.bytes for each in (plan, *plans.values())) > MAX_PLAN_BYTES
        ):
            del plans[min(plans, key=lambda old: plans[old].last_use)]
        plans[key] = plan
        return plan

    def _anticipate(self, stage: Stage, network: Network) -> Plan | None:
        """Finds unsupported layers by guessing sizes, so only what is refused at every guess counts.

        If just the batch is open, the file's default, or 1, is likely to be right, and is compiled.
        """
        if any(layer.output.info.shape is None for layer in network.inputs):
            return None
        is_likely = not stage.deciding_inputs and all(map(_has_only_its_batch_open, network.inputs))
        refusals: list[UnsupportedError] = []
        for attempt, size in enumerate(sorted(_TRIAL_SIZES) if is_likely else _TRIAL_SIZES):
            trial = stage.blueprint.build() if attempt else network
            try:
                bind_input_shapes(trial, [default_shape(layer, size) for layer in trial.inputs])
                if is_likely and not attempt:
                    shapes = [layer.output.shape for layer in (*trial.inputs, *trial.state_inputs)]
                    return self._remember((stage, *shapes), self._compile(trial))
                pipeline = Pipeline(self._settings)
                pipeline.resolve_shapes(trial)
                self._note(pipeline.assign(cut(trial)[0]).fallbacks)
                return None
            except UnsupportedError as refusal:
                refusals.append(refusal)
            except (LayerValidationError, InvalidArgumentError):  # the guess does not suit the model
                continue
        if len(refusals) == len(_TRIAL_SIZES):
            raise refusals[0]
        return None


def _has_only_its_batch_open(layer: AnyLayer) -> bool:
    shape = layer.output.shape
    return OPEN not in (shape[1:] or shape)


def _deciding_inputs(network: Network) -> list[int]:
    return [
        index for index, layer in enumerate([*network.inputs, *network.state_inputs]) if decides_shapes(layer.output)
    ]
