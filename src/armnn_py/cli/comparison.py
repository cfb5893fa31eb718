"""Running a network in two configurations, and measuring how far apart each of its tensors is."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from armnn_py.backends.accelerated import CpuAcc
from armnn_py.backends.base import Backend
from armnn_py.graph import AnyLayer, Array, Network, OutputSlot, TensorInfo
from armnn_py.optimizer.input_shapes import bind_input_shapes
from armnn_py.optimizer.pipeline import Pipeline
from armnn_py.optimizer.settings import Settings
from armnn_py.optimizer.staging import copy_layer
from armnn_py.options import OptimizerOptions, ShapeInferenceMethod
from armnn_py.quantizer.probe import copy_without_outputs
from armnn_py.runtime.model import Model

_LENIENT = {"shape_inference_method": ShapeInferenceMethod.INFER_AND_VALIDATE, "allow_expanded_dims": True}


class CpuAccInFp16(CpuAcc):
    """Shows on any CPU what `--fp16` does to a model on a board that has the arithmetic."""

    def wants_fp16(self) -> bool:
        return True


class Configuration(NamedTuple):
    backends: Sequence[str | Backend]
    options: OptimizerOptions
    threads: int | None

    def run(self, network: Network, arrays: Sequence[Array]) -> list[Array]:
        return Model(network, threads=self.threads, backends=self.backends, options=self.options).run(list(arrays))

    def every_tensor(self, network: Network, arrays: Sequence[Array]) -> dict[OutputSlot, Array]:
        probe, copies = copy_without_outputs(network)
        tensors = [slot for slot in copies if not slot.is_constant]
        for slot in tensors:
            probe.add_output(copies[slot])
        return dict(zip(tensors, self._for_probe(probe).run(probe, arrays), strict=True))

    def each_alone(self, layers: Sequence[AnyLayer], values: Mapping[OutputSlot, Array]) -> dict[OutputSlot, Array]:
        """Runs each layer on its own, with these values as its inputs."""
        isolated, feeds = _isolate(layers, values)
        made = [slot for layer in layers for slot in layer.outputs]
        return dict(zip(made, self._for_probe(isolated).run(isolated, feeds), strict=True))

    def _for_probe(self, probe: Network) -> Configuration:
        """For a network made from the user's, which may lack some of its layers."""
        names = {name for layer in probe for name in (layer.name, *layer.sources)}
        kept = [name for name in self.options.keep_fp32 if name in names]
        quiet = {"debug": False, "debug_to_file": False, "import_enabled": False}
        return self._replace(options=self.options.replace(keep_fp32=kept, **quiet, **_LENIENT))


class Difference(NamedTuple):
    """`error` is the largest difference over the baseline's largest value; for indices, the share that differs."""

    error: float
    steps: int | None = None  # the largest difference of quantised values

    def exceeds(self, tolerance: float) -> bool:
        """Whether the error is over the tolerance, and over the one step that rounding explains."""
        return self.error > tolerance and self.steps != 1


class LayerComparison(NamedTuple):
    """`own` is what the layer does to the baseline's inputs; `accumulated` includes what came before it."""

    layer: AnyLayer
    own: Difference
    accumulated: Difference


def compare_layers(
    network: Network, arrays: Sequence[Array], candidate: Configuration, baseline: Configuration
) -> list[LayerComparison]:
    network = as_backends_get_it(network, arrays)
    if not (layers := computing_layers(network)):
        return []
    expected, accumulated = (side.every_tensor(network, arrays) for side in (baseline, candidate))
    own = candidate.each_alone(layers, expected)

    def worst(layer: AnyLayer, got: dict[OutputSlot, Array]) -> Difference:
        return _worst(difference(got[slot], expected[slot], slot.info) for slot in layer.outputs)

    return [LayerComparison(layer, worst(layer, own), worst(layer, accumulated)) for layer in layers]


def as_backends_get_it(network: Network, arrays: Sequence[Array]) -> Network:
    """A copy, after the passes that all configurations share."""
    network = network.copy()
    for update in list(network.state_outputs):  # there is no next call
        network.remove_output(update)
    pipeline = Pipeline(Settings("CpuRef", OptimizerOptions().replace(**_LENIENT)))
    pipeline.canonicalize(network)
    bind_input_shapes(network, [array.shape for array in arrays])
    pipeline.resolve_shapes(network)
    return network


def computing_layers(network: Network) -> list[AnyLayer]:
    return [layer for layer in network if layer.input_slots and layer.outputs]


def _isolate(layers: Sequence[AnyLayer], values: Mapping[OutputSlot, Array]) -> tuple[Network, list[Array]]:
    """A network in which the layers stand side by side and read only inputs, and the arrays for those."""
    network, feeds = Network(), []
    fed: dict[OutputSlot, OutputSlot] = {}
    for layer in layers:
        for slot in layer.inputs:
            if slot not in fed and slot.value is not None:
                copy_layer(slot.layer, network, fed)
            elif slot not in fed:
                fed[slot] = network.add_input(slot.info.with_shape(values[slot].shape))
                feeds.append(values[slot])
        for slot in copy_layer(layer, network, {}, [fed[slot] for slot in layer.inputs]).outputs:
            network.add_output(slot)
    return network, feeds


def difference(got: Array, expected: Array, info: TensorInfo) -> Difference:
    if got.shape != expected.shape:
        return Difference(math.inf)
    if info.quantization:
        steps = int(np.abs(got.astype(np.int64) - expected).max(initial=0))
        return Difference(_relative_error(info.dequantize(got), info.dequantize(expected)), steps)
    if info.dtype.kind in "fc":
        return Difference(_relative_error(got, expected))
    return Difference(int(np.count_nonzero(got != expected)) / max(got.size, 1))


def _relative_error(got: Array, expected: Array) -> float:
    finite = np.isfinite(expected)
    if not np.array_equal(got[~finite], expected[~finite], equal_nan=True) or not np.isfinite(got[finite]).all():
        return math.inf
    wide = expected[finite].astype(np.result_type(expected, np.float64))
    gap, largest = float(np.abs(got[finite] - wide).max(initial=0)), float(np.abs(wide).max(initial=0))
    return gap / largest if largest else gap


def _worst(differences: Iterable[Difference]) -> Difference:
    return max(differences, key=lambda each: (each.steps != 1 and each.error > 0, each.error))
