"""Comparing two files of one model, such as an 8-bit form with its float original.

Converters rename, fuse and insert layers, so each tensor's counterpart is found by its values.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from armnn_py.cli.comparison import Configuration, Difference, LayerComparison, as_backends_get_it, computing_layers
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import AnyLayer, Array, Network, OutputSlot, Shape, TensorInfo
from armnn_py.graph.tensor import fits
from armnn_py.layers.conversion import DequantizeDescriptor
from armnn_py.layers.convolution import ConvolutionBase
from armnn_py.layers.elementwise import ActivationDescriptor
from armnn_py.layers.matmul import FullyConnectedDescriptor
from armnn_py.quantizer.candidates import clamp_of, is_rearranging
from armnn_py.quantizer.errors import Distance

_UNRELATED = 0.5  # an error above which only a shared name makes two tensors counterparts
_PRODUCTS = (ConvolutionBase, FullyConnectedDescriptor)
_FEWEST_PIXELS, _RANKED_ROWS = 16, 64


class _Counterpart(NamedTuple):
    """A tensor's match in the other file. `gains` undo the factors that quantisers put on channels."""

    values: Array
    gains: Array | float

    def distance(self, real: Array) -> float:
        return _distance(real * self.gains if real.dtype.kind == "f" else real, self.values)


def compare_files(
    original: Network, derived: Network, arrays: Sequence[Array], candidate: Configuration, baseline: Configuration
) -> tuple[list[tuple[str, Difference]], list[LayerComparison]]:
    """How far each output is off, and each layer of `derived` that has a counterpart."""
    if (len(original.inputs), len(original.outputs)) != (len(derived.inputs), len(derived.outputs)):
        counts = (f"{len(each.inputs)} input(s) and {len(each.outputs)} output(s)" for each in (original, derived))
        raise InvalidArgumentError("these are not two files of one model: they have {}, and {}".format(*counts))
    fed = [
        _as_input(arrays[index], original.inputs[index].output.info, layer)
        for layer, index in zip(derived.inputs, _places(derived.inputs, original.inputs), strict=True)
    ]
    expected, gaps = baseline.run(original, arrays), []
    places = _places(derived.outputs, original.outputs)
    for layer, got, index in zip(derived.outputs, candidate.run(derived, fed), places, strict=True):
        wanted = _real(expected[index], original.outputs[index].inputs[0].info)
        gaps.append((layer.name, Difference(_distance(_real(got, layer.inputs[0].info), wanted))))
    known = baseline.every_tensor(as_backends_get_it(original, arrays), arrays)
    return gaps, _compare_layers(as_backends_get_it(derived, fed), fed, candidate, known)


def shapes_fixed_by(derived: Network, original: Network) -> list[tuple[str, Shape]]:
    """The inputs that are open in the original but fixed in the other, as converting to .armnn leaves them."""
    fixed = {layer.name: layer.output.info for layer in derived.inputs if layer.output.info.is_static}
    return [
        (layer.name, fixed[layer.name].dims)
        for layer in original.inputs
        if layer.name in fixed
        and not layer.output.info.is_static
        and fits(fixed[layer.name].dims, layer.output.info.shape)
    ]


def _places(layers: Sequence[AnyLayer], others: Sequence[AnyLayer]) -> list[int]:
    """Pairs inputs or outputs by name if both files have the same names, and else in order."""
    by_name = {layer.name: index for index, layer in enumerate(others)}
    if len(by_name) == len(others) and by_name.keys() == {layer.name for layer in layers}:
        return [by_name[layer.name] for layer in layers]
    return list(range(len(layers)))


def _as_input(array: Array, info: TensorInfo, layer: AnyLayer) -> Array:
    wanted = layer.output.info
    if not fits(array.shape, wanted.shape):
        raise InvalidArgumentError(
            f"the second model's input {layer.name!r} is {wanted}, but the first's is given {list(array.shape)}"
        )
    return array if info.same_type(wanted) else wanted.quantize(_real(array, info))


def _compare_layers(
    network: Network, arrays: Sequence[Array], candidate: Configuration, known: Mapping[OutputSlot, Array]
) -> list[LayerComparison]:
    """Each layer runs alone, on the counterparts of its inputs, so that what it gives is close enough to be matched."""
    by_shape = defaultdict[Shape, dict[OutputSlot, Array]](dict)
    for slot, values in known.items():
        by_shape[values.shape][slot] = _real(values, slot.info)
    accumulated = candidate.every_tensor(network, arrays)
    corrected, comparisons = dict(accumulated), []
    before_activation: dict[AnyLayer, AnyLayer] = {}
    for layer in computing_layers(network):
        made, errors = candidate.each_alone([layer], corrected), []
        corrected |= made
        # Quantisers clip what an activation would flatten anyway, so a product is judged after its activation.
        if (activation := _activation_after(layer)) and (isinstance(layer.descriptor, _PRODUCTS) or _passes_on(layer)):
            if not _passes_on(layer):
                before_activation[activation] = layer
            continue
        for slot, values in made.items():
            real = _real(values, slot.info)
            if (found := _find(slot, real, by_shape[values.shape])) is not None:
                errors.append((found.distance(real), found.distance(_real(accumulated[slot], slot.info))))
                if real.dtype.kind == "f":
                    corrected[slot] = slot.info.quantize(found.values / found.gains)
        # A layer that only passes values on would be blamed for the rounding of its input.
        if errors and not _passes_on(layer):
            own, total = (Difference(max(each)) for each in zip(*errors, strict=True))
            comparisons.append(LayerComparison(before_activation.get(layer, layer), own, total))
    return comparisons


def _passes_on(layer: AnyLayer) -> bool:
    return is_rearranging(layer) or isinstance(layer.descriptor, DequantizeDescriptor)


def _activation_after(layer: AnyLayer) -> AnyLayer | None:
    reader = layer.output.sole_consumer
    while reader and _passes_on(reader):
        reader = reader.output.sole_consumer
    return reader if reader and isinstance(reader.descriptor, ActivationDescriptor) else None


def _find(slot: OutputSlot, real: Array, pool: Mapping[OutputSlot, Array]) -> _Counterpart | None:
    pool = {each: values for each, values in pool.items() if values.dtype.kind == real.dtype.kind and values.size}
    if not pool:
        return None
    rows = real.reshape(-1, *real.shape[-1:])
    some = np.unique(np.linspace(0, len(rows) - 1, _RANKED_ROWS).astype(int))

    def mismatch(each: OutputSlot) -> float:
        return _fitted(rows[some], pool[each].reshape(rows.shape)[some], real.ndim).distance(rows[some])

    best = _fitted(real, pool[min(pool, key=mismatch)], real.ndim)
    if best.distance(real) < _UNRELATED:
        return best
    namesakes = [each for each in pool if not set(slot.layer.sources).isdisjoint(each.layer.sources)]
    namesakes += [clamp.output for each in namesakes if (clamp := clamp_of(each.layer))]
    return _fitted(real, pool[min(namesakes, key=mismatch)], real.ndim) if namesakes else None


def _fitted(real: Array, values: Array, rank: int) -> _Counterpart:
    """With the least-squares gains, if they explain most of the difference or nothing else does."""
    plain = _Counterpart(values, 1.0)
    if rank != 4 or real.dtype.kind != "f" or real.size < _FEWEST_PIXELS * real.shape[-1]:
        return plain
    pixels = tuple(range(real.ndim - 1))
    with np.errstate(all="ignore"):
        gains = (real * values).sum(pixels, np.float64) / (real * real).sum(pixels, np.float64)
    scaled = _Counterpart(values, np.where((gains > 0) & np.isfinite(gains), gains, 1).astype(np.float32))
    return scaled if plain.distance(real) > min(2 * scaled.distance(real), _UNRELATED) else plain


def _real(values: Array, info: TensorInfo) -> Array:
    return info.dequantize(values) if info.quantization else values


def _distance(got: Array, expected: Array) -> float:
    distance = Distance()
    with np.errstate(all="ignore"):
        distance.include(got, expected)
    return distance.value
