"""The optimizer's steps in order: those done once per model, and those done once per set of shapes."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from time import perf_counter
from typing import Any

import numpy as np

from armnn_py.backends import DEFAULT_BACKENDS
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Network
from armnn_py.graph.network import require_network
from armnn_py.layers.control import all_layers
from armnn_py.optimizer import passes
from armnn_py.optimizer.assignment import Assignment
from armnn_py.optimizer.garbage import collect_once_afterwards
from armnn_py.optimizer.input_shapes import InputShapes, bind_input_shapes
from armnn_py.optimizer.report import OptimizedNetwork, PassProfile
from armnn_py.optimizer.settings import BackendChoice, Settings
from armnn_py.optimizer.validation import check_sizes, validate
from armnn_py.options import OptimizerOptions


def optimize(
    network: Network,
    backends: BackendChoice = DEFAULT_BACKENDS,
    options: OptimizerOptions | None = None,
    *,
    input_shapes: InputShapes | None = None,
) -> OptimizedNetwork:
    """A rewritten copy of the network, in which each layer has the first of `backends` that will run it.

    Open input dimensions take `input_shapes`, or else the file's default, or 1. A layer whose shapes
    depend on computed data has no backend yet: a Model chooses one while it runs.
    """
    require_network(network, "optimize")
    pipeline = Pipeline(Settings(backends, options))
    with collect_once_afterwards():
        network = network.copy()
        pipeline.canonicalize(network)
        bind_input_shapes(network, input_shapes)
        pipeline.resolve_shapes(network)
        return pipeline.compile(network)


class Pipeline:
    """Runs steps on a network of its own, in place, and keeps the profile."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._options = settings, settings.options
        self._profile: list[PassProfile] = []

    def canonicalize(self, network: Network) -> None:
        """All that does not depend on the sizes of open dimensions."""
        if self._options.reduce_fp32_to_bf16:
            warnings.warn("reduce_fp32_to_bf16 only turns on FastMathEnabled; set that option instead", stacklevel=3)
        if self._options.reduce_fp32_to_fp16:
            _check_layer_names(network, self._options)
        self._run("validate_shapes", validate, network, self._options)
        network.prune()
        for name, run in passes.CANONICAL_PASSES:
            self._run(name, run, network)
        if self._options.reduce_fp32_to_fp16:
            reduce = passes.reduce_to_fp16 if self._settings.wants_fp16() else passes.reduce_matrices_to_fp16
            self._run("reduce_to_fp16", reduce, network, self._options.keep_fp32)
        if network.state_outputs:
            from armnn_py.optimizer.states import narrow_states

            self._run("narrow_states", narrow_states, network)

    def resolve_shapes(self, network: Network) -> None:
        """Carries the inputs' static shapes as far through the network as they decide."""
        self._run("resolve_shapes", passes.resolve_shapes, network)
        check_sizes(network)

    def assign(self, network: Network) -> Assignment:
        options = self._options
        if any(slot.info.dtype.char == "e" for layer in network for slot in layer.outputs):
            self._run("widen_statistics", passes.widen_statistics, network)
        if options.debug or options.debug_to_file:
            self._run("insert_debug_layers", passes.insert_debug_layers, network, options.debug_folder)
        assignment = Assignment(network, self._settings)
        self._run("assign_backends", assignment.assign_backends)
        return assignment

    def compile(self, network: Network) -> OptimizedNetwork:
        assignment = self.assign(network)
        for backend in self._settings.backends.values():
            self._run(f"{backend.id}.optimize_subgraph", assignment.optimize_subgraphs, backend)
        return OptimizedNetwork(assignment.finish(), assignment.fallbacks, tuple(self._profile))

    def _run(self, name: str, step: Callable[..., Mapping[str, int]], *arguments: Any) -> None:
        start = perf_counter()
        with np.errstate(all="ignore"):  # weights and scales may be any float, and the library prints nothing
            changes = step(*arguments)
        if self._options.profiling_enabled:
            self._profile.append(PassProfile(name, perf_counter() - start, dict(changes)))


def _check_layer_names(network: Network, options: OptimizerOptions) -> None:
    unknown = set(options.keep_fp32).difference(
        name for layer in all_layers(network) for name in (layer.name, *layer.sources)
    )
    if unknown:
        raise InvalidArgumentError(f"keep_fp32 names no layer of the network: {', '.join(map(repr, sorted(unknown)))}")
