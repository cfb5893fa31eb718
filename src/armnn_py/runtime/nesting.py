"""Makes the workloads of If and Loop layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from armnn_py.graph import OPEN, AnyLayer, Array, Network, TensorInfo
from armnn_py.layers.control import IfDescriptor, LoopDescriptor
from armnn_py.layers.shapes import with_size
from armnn_py.lazy import Shelved, shelved
from armnn_py.optimizer.passes.bodies import walk
from armnn_py.optimizer.passes.control_flow import inferred_outputs
from armnn_py.runtime.control_flow import Branches, ItemForms, Loop
from armnn_py.runtime.specialization import Specializer
from armnn_py.sizes import is_traced


def create_workload(layer: AnyLayer, specialize: Callable[[Network], Specializer]) -> Branches | Loop:
    descriptor = layer.descriptor
    if isinstance(descriptor, IfDescriptor):
        choices = map(descriptor.chosen, (False, True))
        return Branches(
            repr(layer), [(each if isinstance(each, str) else specialize(each), at) for each, at in choices]
        )
    assert isinstance(descriptor, LoopDescriptor)
    declared = [descriptor.network.inputs[1 + at].output.info for at in descriptor.carried]
    return Loop(
        repr(layer),
        specialize(descriptor.network),
        descriptor.carried,
        descriptor.axes,
        shelved("forms", declared),
        _forms_without_turns(layer, descriptor),
    )


def _forms_without_turns(
    layer: AnyLayer, descriptor: LoopDescriptor
) -> ItemForms | Shelved[Callable[[list[Array]], ItemForms]]:
    """The shapes and types of a loop's items if it makes no turn, or a function that infers them."""
    outputs = [slot.info.with_shape(None) if is_traced(slot.info.shape) else slot.info for slot in layer.outputs]
    items = outputs[len(descriptor.carried) :]
    axes = zip(items, descriptor.axes, strict=True)
    if all(info.shape is not None and OPEN not in with_size(info.shape, axis % info.rank, 0) for info, axis in axes):
        return _emptied(items, descriptor.axes)
    types = [slot.info.with_shape(None) for slot in layer.inputs]
    return shelved("tracing", partial(_infer_forms, descriptor, types, outputs))


def _infer_forms(
    descriptor: LoopDescriptor, types: list[TensorInfo], outputs: list[TensorInfo], inputs: list[Array]
) -> ItemForms:
    network = Network()
    given = [network.add_constant(x, e.quantization, copy=False) for x, e in zip(inputs, types, strict=True)]
    forms = inferred_outputs(network.add_layer(descriptor, given, outputs), walk)
    return _emptied(forms[len(descriptor.carried) :], descriptor.axes)


def _emptied(items: Sequence[TensorInfo], axes: Sequence[int]) -> ItemForms:
    """The items' shapes with 0 along the joined axis, and for any open size."""
    shapes = [with_size(e.shape, axis % e.rank, 0) if e.shape else (0,) for e, axis in zip(items, axes, strict=True)]
    return [([max(size, 0) for size in shape], info.dtype) for shape, info in zip(shapes, items, strict=True)]
