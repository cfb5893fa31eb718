"""The facts about a network that `inspect` reports, before and after optimisation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from armnn_py import layers as kinds
from armnn_py.backends.base import Backend, CompiledWorkload, list_reasons
from armnn_py.errors import UnsupportedError
from armnn_py.graph import AnyLayer, ConstantDescriptor, Network, PreCompiledDescriptor, Shape, Workload
from armnn_py.graph.dot import chosen_fields
from armnn_py.layers.control import ControlFlowBase, all_layers
from armnn_py.layers.deferred import DeferredDescriptor
from armnn_py.optimizer.input_shapes import bind_input_shapes
from armnn_py.optimizer.passes.bodies import walk
from armnn_py.optimizer.passes.control_flow import bound_branches, bound_to_every_turn
from armnn_py.optimizer.pipeline import Pipeline
from armnn_py.optimizer.report import OptimizedNetwork, PassProfile
from armnn_py.optimizer.settings import Settings
from armnn_py.runtime.arguments import Binding

UNSUPPORTED = "unsupported"


class LastResort(Backend):
    """Takes what every other backend declines, so that the rest of the model can still be planned."""

    id = UNSUPPORTED

    def refusal(self, layer: AnyLayer) -> None:
        return None

    def create_workload(self, layer: AnyLayer) -> Workload:
        raise UnsupportedError(f"no backend can run {layer}")


class Optimized(NamedTuple):
    """The layers as the backends were given them, before any was replaced by a compiled plan."""

    network: Network
    layers: list[dict[str, Any]]
    arena_bytes: int
    packed_bytes: int
    passes: Sequence[PassProfile]


def survey_optimized(network: Network, shapes: Sequence[Shape | None], settings: Settings) -> Optimized:
    pipeline, network = Pipeline(settings), network.copy()
    pipeline.canonicalize(network)
    bind_input_shapes(network, shapes)
    compiled = _compile_with_bodies(pipeline, network)
    descriptors = [layer.descriptor for each in compiled for layer in each]
    workloads = [each.workload for each in descriptors if isinstance(each, PreCompiledDescriptor)]
    plans = [workload for workload in workloads if isinstance(workload, CompiledWorkload)]
    fallbacks = {(each.name, each.type, each.sources): each for part in compiled for each in part.fallbacks}
    kernels: dict[str, dict[str, None]] = {}
    for step in (step for plan in plans for step in getattr(plan, "steps", ())):
        for source in step.layers:
            kernels.setdefault(source, {})[step.kernel] = None

    rows = survey_layers(network)
    for row, layer in zip(rows, _shown(network), strict=True):
        if not (layer.input_slots and layer.outputs):
            continue
        fallback = fallbacks.get((layer.name, layer.type, layer.sources))
        if isinstance(layer.descriptor, ControlFlowBase):
            row["backend"] = "runtime"
        elif fallback and (layer.name or layer.backend == fallback.backend):
            row |= {"backend": fallback.backend, "reason": list_reasons(fallback.reasons)}
        elif layer.backend is None and not row["unsupported"]:
            row["reason"] = "its shapes depend on computed data, so its backend is chosen during a run"
        else:
            row["backend"] = layer.backend or UNSUPPORTED
            row["kernels"] = list({kernel: None for source in layer.sources for kernel in kernels.get(source, ())})
        row["unsupported"] = row["backend"] == UNSUPPORTED
    arena, packed = sum(plan.arena_bytes for plan in plans), sum(plan.packed_bytes for plan in plans)
    return Optimized(network, rows, arena, packed, compiled[0].profile)


def _compile_with_bodies(pipeline: Pipeline, network: Network) -> list[OptimizedNetwork]:
    """Assigns the network's layers, also those that If and Loop hold, and gives the copies with substitutions."""
    pipeline.resolve_shapes(network)
    compiled = [pipeline.compile(network)]
    for layer in network:
        if isinstance(descriptor := layer.descriptor, kinds.IfDescriptor):
            descriptor = kinds.IfDescriptor(*bound_branches(layer, descriptor, walk))
        elif isinstance(descriptor, kinds.LoopDescriptor):
            descriptor = descriptor.replace(body=bound_to_every_turn(descriptor, layer.inputs[2:], walk))
        else:
            continue
        layer.descriptor = descriptor
        compiled += [part for body in descriptor.bodies.values() for part in _compile_with_bodies(pipeline, body)]
    return compiled


def survey_layers(network: Network) -> list[dict[str, Any]]:
    """A row for each layer but the constants. `reads` are the positions of the rows that feed it.

    The layers that an If or a Loop holds come after it, and their inputs read it.
    """
    holders: dict[AnyLayer, list[AnyLayer]] = {
        entry: [layer]
        for layer in reversed(_shown(network))
        if isinstance(layer.descriptor, ControlFlowBase)
        for body in layer.descriptor.bodies.values()
        for entry in body.inputs
    }
    positions = {layer: index for index, layer in enumerate(_shown(network))}
    return [
        {
            "type": layer.descriptor.operator if isinstance(layer.descriptor, DeferredDescriptor) else layer.type,
            "name": layer.name,
            "sources": list(layer.sources),
            "reads": [positions[each] for each in holders.get(layer) or _producers(layer)],
            "inputs": [f"{slot.info} constant" if slot.is_constant else str(slot.info) for slot in layer.inputs],
            "outputs": [str(slot.info) for slot in layer.outputs],
            "fields": chosen_fields(layer.descriptor),
            "parameters": sum(slot.value.size for slot in layer.inputs if slot.value is not None),
            "macs": count_macs(layer),
            "unsupported": isinstance(layer.descriptor, kinds.StandInDescriptor),
            "backend": None,
            "reason": None,
            "kernels": [],
        }
        for layer in positions
    ]


def survey_binding(binding: Binding) -> dict[str, Any]:
    scales = binding.quantization
    quantization = scales and {"scales": scales.scales.tolist(), "zero_points": scales.zero_points.tolist()}
    return {
        "name": binding.name,
        "dtype": binding.dtype.name,
        "shape": binding.shape,
        "dimension_names": binding.dimension_names,
        "quantization": quantization,
    }


def count_parameters(network: Network) -> int:
    constants = {id(layer.descriptor): layer.descriptor for layer in all_layers(network)}
    return sum(each.value.size for each in constants.values() if isinstance(each, ConstantDescriptor))


def count_macs(layer: AnyLayer) -> int:
    """The multiply-adds of a convolution or a matrix product of known shapes, by its definition."""
    descriptor = layer.descriptor
    if len(layer.inputs) < 2 or not layer.outputs:
        return 0
    source, weights, result = layer.inputs[0].info, layer.inputs[1].info, layer.output.info
    if not (source.is_static and weights.is_static and result.is_static and result.size and weights.size):
        return 0
    match descriptor:
        case kinds.Convolution2dDescriptor():
            return result.size * math.prod(weights.dims[1:])
        case kinds.DepthwiseConvolution2dDescriptor() | kinds.Convolution3dDescriptor():
            return result.size * math.prod(weights.dims[:-1])
        case kinds.TransposeConvolution2dDescriptor():
            return source.size * weights.size // descriptor.data_layout.unpack(source.dims)[2]
        case kinds.FullyConnectedDescriptor():
            return result.size * weights.dims[descriptor.transpose_weight_matrix]
        case kinds.MatMulIntegerDescriptor():
            return result.size * source.dims[-1]
        case kinds.BatchMatMulDescriptor():
            return result.size * source.dims[-1 - descriptor.transpose_x - descriptor.data_layout_x.channels_last]
    return 0


def _shown(network: Network) -> list[AnyLayer]:
    return list(
        dict.fromkeys(each for each in all_layers(network) if not isinstance(each.descriptor, ConstantDescriptor))
    )


def _producers(layer: AnyLayer) -> list[AnyLayer]:
    return list(dict.fromkeys(slot.layer for slot in layer.inputs if not slot.is_constant))
