"""The first steps of any export: fixing open sizes, and simplifying the layers."""

from __future__ import annotations

from armnn_py.graph import Network
from armnn_py.optimizer.input_shapes import InputShapes, bind_input_shapes
from armnn_py.optimizer.passes import resolve_shapes
from armnn_py.optimizer.passes.canonical import run_canonical_passes
from armnn_py.optimizer.passes.unrolling import unroll_all_loops
from armnn_py.optimizer.validation import validate
from armnn_py.options import OptimizerOptions, ShapeInferenceMethod

_LENIENT = OptimizerOptions(shape_inference_method=ShapeInferenceMethod.INFER_AND_VALIDATE, allow_expanded_dims=True)


def validated_copy(network: Network) -> Network:
    network = network.copy()
    validate(network, _LENIENT)
    return network


def with_static_inputs(network: Network, input_shapes: InputShapes | None) -> Network:
    network = validated_copy(network)
    bind_input_shapes(network, input_shapes)
    return network


def make_canonical(network: Network) -> None:
    network.prune()
    run_canonical_passes(network)
    if unroll_all_loops(network):
        run_canonical_passes(network)
    resolve_shapes(network)
