"""Post-training quantisation: from a float network and samples of its inputs to an 8-bit network."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real

import numpy as np

from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import AnyLayer, Network, OutputSlot
from armnn_py.graph.network import require_network
from armnn_py.graph.rewrite import rewrite
from armnn_py.optimizer.input_shapes import default_shape
from armnn_py.optimizer.passes.clamps import remove_idle_clamp
from armnn_py.optimizer.pipeline import Pipeline
from armnn_py.optimizer.settings import Settings
from armnn_py.options import OptimizerOptions, ShapeInferenceMethod
from armnn_py.quantizer.candidates import activations, find_candidates, is_table, is_weighted, leading_to, units_of
from armnn_py.quantizer.conversion import Calibration, Conversion
from armnn_py.quantizer.equalization import equalize
from armnn_py.quantizer.errors import Distance
from armnn_py.quantizer.ranges import choose_ranges
from armnn_py.quantizer.samples import Progress, Samples
from armnn_py.quantizer.selection import Selection
from armnn_py.quantizer.statistics import Extent, measure_extents
from armnn_py.quantizer.weights import quantize_filters
from armnn_py.runtime.arguments import Binding
from armnn_py.runtime.model import Inputs, Model

DEFAULT_TOLERANCE = 0.05

_LENIENT = OptimizerOptions(shape_inference_method=ShapeInferenceMethod.INFER_AND_VALIDATE, allow_expanded_dims=True)


def quantize(
    network: Network,
    samples: Iterable[Inputs],
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    keep_float: Sequence[str] = (),
    progress: Progress | None = None,
) -> Network:
    """A new network that computes in 8 bits, with the same inputs and outputs. Each sample is what `run` takes.

    A layer stays in float if `keep_float` names it, or if in 8 bits it alone would move the results by more than
    `tolerance` times their spread. The result's `metadata["quantization"]` lists those layers, and gives the error
    on the samples. `progress` is called with a stage's name, its steps that are done, and all its steps.
    """
    require_network(network, "quantize")
    if not (isinstance(tolerance, Real) and tolerance > 0):
        raise InvalidArgumentError(f"tolerance must be a positive number, not {tolerance!r}")
    progress = progress or (lambda stage, done, total: None)
    working = network.copy()
    Pipeline(Settings("CpuRef", _LENIENT)).canonicalize(working)
    if not any(map(is_weighted, working)):
        raise InvalidArgumentError(
            "there is nothing to quantise: the network has no float32 convolution or dense layer"
        )
    names = _checked_names(network, [keep_float] if isinstance(keep_float, str) else keep_float)
    with tempfile.TemporaryFile() as spool, np.errstate(all="ignore"):
        spooled = Samples(samples, [Binding.of(layer) for layer in working.inputs], spool, progress)
        _default_to_shapes_of(working, spooled)
        candidates = find_candidates(working)
        extents = measure_extents(working, activations(candidates), spooled)
        selection = Selection(units_of(candidates), list(filter(is_table, working)), extents)
        selection.exclude(names)
        calibration = _calibrate(working, selection.possible_layers, extents, spooled)
        selection.try_out(calibration, spooled, tolerance, progress)
        result = Conversion(calibration, selection.in_bytes, selection.shrunk).network
        result.prune()
        rewrite(result, [remove_idle_clamp])
        errors = _output_errors(result, network, spooled)
    result.lazy_metadata["quantization"] = {"samples": len(spooled), "errors": errors, **selection.report()}
    return result


def _checked_names(network: Network, names: Sequence[str]) -> set[str]:
    if unknown := set(names).difference(name for layer in network for name in (layer.name, *layer.sources)):
        raise InvalidArgumentError(f"keep_float names no layer of the network: {', '.join(sorted(map(repr, unknown)))}")
    return set(names)


def _default_to_shapes_of(network: Network, samples: Samples) -> None:
    """Open dimensions stay open. Where they must be fixed, as in a file, all but a batch follow the first sample."""
    for layer, shape in zip(network.inputs, samples.first_shapes, strict=True):
        if not (info := layer.output.info).is_static:
            batch = default_shape(layer)[:1] if info.shape and info.rank > 1 else shape[:1]
            layer.descriptor = layer.descriptor.replace(default_shape=batch + shape[1:])


def _calibrate(
    network: Network, layers: Sequence[AnyLayer], extents: Mapping[OutputSlot, Extent], samples: Samples
) -> Calibration:
    equalize(network, layers, extents)
    tensors, leading = activations(layers), leading_to(network, layers)
    results = {tensor for tensor in tensors if leading.isdisjoint(reader.layer for reader in tensor.consumers)}
    ranges = choose_ranges(network, {tensor: extents[tensor] for tensor in tensors}, results, samples)
    return Calibration(network, ranges, quantize_filters(network, list(filter(is_weighted, layers)), ranges, samples))


def _output_errors(result: Network, original: Network, samples: Samples) -> dict[str, float]:
    small, exact = Model(result), Model(original, options=_LENIENT)
    distances = [Distance() for _ in exact.outputs]
    for sample in samples.each("measuring the error"):
        pairs = zip(small.run(sample), exact.run(sample), strict=True)
        for binding, distance, arrays in zip(exact.outputs, distances, pairs, strict=True):
            distance.include(*(map(binding.dequantize, arrays) if binding.quantization else arrays))
    names = [binding.name for binding in exact.outputs]
    if "" in names or len(set(names)) < len(names):
        names = [f"output_{index}" for index in range(len(names))]
    return {name: distance.value for name, distance in zip(names, distances, strict=True)}
