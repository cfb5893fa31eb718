"""Checks the shapes that a network declares against those that its layers give."""

from __future__ import annotations

from collections import Counter

from armnn_py.errors import InvalidArgumentError, LayerValidationError
from armnn_py.graph import OPEN, AnyLayer, ConstantDescriptor, Network, OutputSlot, Shape
from armnn_py.graph.tensor import merge_shapes, shapes_agree
from armnn_py.layers.control import ControlFlowBase, all_layers
from armnn_py.layers.movement import ReshapeDescriptor
from armnn_py.limits import limits
from armnn_py.optimizer.passes.folding import VIEWS
from armnn_py.options import OptimizerOptions, ShapeInferenceMethod
from armnn_py.sizes import spelling


def validate(network: Network, options: OptimizerOptions) -> Counter[str]:
    """Afterwards every tensor has the shape that its layer's rule gives, so no later pass need doubt it."""
    if not network.outputs:
        raise InvalidArgumentError("the network has no outputs; add one with add_output")
    limits.check_layers(sum(1 for _ in all_layers(network)))
    changes: Counter[str] = Counter()
    for layer in network:
        if isinstance(layer.descriptor, ControlFlowBase):
            layer.descriptor = layer.descriptor.with_bodies(lambda body: _validate_body(body, options))
        _check_types(layer)
        for slot, inferred in zip(layer.outputs, layer.inferred_shapes(), strict=True):
            if inferred is not None and inferred != slot.info.shape:
                changes[_reconcile(network, slot, inferred, options)] += 1
    check_sizes(network)
    limits.check_constants(_constant_bytes(network))
    return changes


def _validate_body(body: Network, options: OptimizerOptions) -> None:
    if body.state_inputs:
        raise LayerValidationError("the network of an If or Loop layer cannot have states; pass them as operands")
    if body.outputs:
        validate(body, options)


def check_sizes(network: Network) -> None:
    """Holds the network to the limits on layers, rank and tensor size."""
    limits.check_layers(len(network))
    seen = set()
    for layer in network:
        for slot in layer.outputs:
            shape, itemsize = slot.info.shape, slot.info.dtype.itemsize
            if shape is not None and (form := (spelling(shape), itemsize)) not in seen:
                seen.add(form)
                limits.check_tensor(shape, itemsize, f"the output of {layer}")


def _constant_bytes(network: Network) -> int:
    """The size of all that depends on constants alone, which folding and packing may come to hold."""
    constants: set[OutputSlot] = set()
    sizes: dict[object, int] = {}
    for layer in all_layers(network):
        descriptor = layer.descriptor
        if isinstance(descriptor, ConstantDescriptor):
            constants.add(layer.output)
            sizes[id(descriptor)] = layer.output.info.nbytes
        elif layer.input_slots and layer.input_slots[0].source in constants and constants.issuperset(layer.inputs):
            constants.update(layer.outputs)
            if not isinstance(descriptor, VIEWS):
                sizes.update({slot: max(slot.info.nbytes, 0) for slot in layer.outputs})
    return sum(sizes.values())


def _check_types(layer: AnyLayer) -> None:
    try:
        if layer.input_slots:
            layer.descriptor.output_types([slot.source.info for slot in layer.input_slots])
        elif layer.outputs and layer.output.is_constant:
            info, value = layer.output.info, layer.output.read()
            if info.shape not in (None, value.shape) or info.dtype != value.dtype:
                raise LayerValidationError(f"it is declared as {info} but holds {value.dtype}{list(value.shape)}")
            layer.output.info = info.with_shape(value.shape)
    except LayerValidationError as error:
        raise LayerValidationError(f"{layer}: {error}") from None


def _reconcile(network: Network, slot: OutputSlot, inferred: Shape, options: OptimizerOptions) -> str:
    """Settles one tensor whose declared shape is not the inferred one, and names what was done."""
    declared = slot.info
    if declared.shape is None and options.shape_inference_method is ShapeInferenceMethod.VALIDATE_ONLY:
        raise LayerValidationError(
            f"{slot.layer}: output {slot.index} declares no shape; to have it filled in, optimise with "
            "shape_inference_method=ShapeInferenceMethod.INFER_AND_VALIDATE"
        )
    if shapes_agree(declared.shape, inferred):
        slot.info = declared.with_shape(merge_shapes(declared.shape, inferred))
        return "shapes inferred"
    differ_by_ones = declared.dims.count(OPEN) <= 1 and shapes_agree(_squeezed(declared.dims), _squeezed(inferred))
    # Arm NN writes a scalar's shape as (1,).
    if not (differ_by_ones and (options.allow_expanded_dims or {declared.dims, inferred} == {(), (1,)})):
        remedy = "; allow_expanded_dims=True accepts shapes that differ only by 1s" if differ_by_ones else ""
        raise LayerValidationError(
            f"{slot.layer}: output {slot.index} is declared with shape {declared.shape}, "
            f"but the inputs give {inferred}{remedy}"
        )
    slot.info = declared.with_shape(inferred)
    reshape = network.add_layer(ReshapeDescriptor(declared.dims), [slot], [declared], slot.layer.name)
    network.redirect(slot, reshape.output)
    return "reshapes inserted"


def _squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)
