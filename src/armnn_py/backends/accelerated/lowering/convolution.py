"""Convolutions, and the chains of them that run as one step."""

from __future__ import annotations

from armnn_py.backends.accelerated.convolution.choice import add_convolution, is_depthwise, winograd_size
from armnn_py.backends.accelerated.convolution.direct import Scaling, add_direct, repays_scaling
from armnn_py.backends.accelerated.convolution.epilogue import Epilogue, absorb_ceilings, absorb_epilogue
from armnn_py.backends.accelerated.convolution.narrow import in_groups
from armnn_py.backends.accelerated.convolution.planes import choose_planes, suits_planes
from armnn_py.backends.accelerated.convolution.product import Convolution
from armnn_py.backends.accelerated.convolution.separable import Depthwise, Expansion, Frames, Projection, add_separable
from armnn_py.backends.accelerated.elementwise.runs import absorb_clamp, operation_arguments
from armnn_py.backends.accelerated.elementwise.widening import kernel_input, kernel_output
from armnn_py.backends.accelerated.gemm.filters import Filter, filter_refusal
from armnn_py.backends.accelerated.gemm.tiles import tiles_of
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.rearranging import reshaped
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import precision_of
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import AnyLayer, Layer, OutputSlot, Shape
from armnn_py.layers.convolution import (
    Convolution2dDescriptor,
    Convolution3dDescriptor,
    ConvolutionBase,
    DepthwiseConvolution2dDescriptor,
    TransposeConvolution2dDescriptor,
)
from armnn_py.layers.elementwise import ActivationDescriptor
from armnn_py.layers.movement import ReshapeDescriptor
from armnn_py.layers.window import Window
from armnn_py.sizes import is_one, provably_equal


def _refusal(layer: Layer[ConvolutionBase]) -> str | None:
    if not layer.descriptor.data_layout.channels_last:
        return "the layout is not NHWC"
    return filter_refusal(layer, 3 if isinstance(layer.descriptor, DepthwiseConvolution2dDescriptor) else 0)


def _filter(layer: Layer[ConvolutionBase]) -> Filter:
    if isinstance(layer.descriptor, DepthwiseConvolution2dDescriptor):
        return Filter.of(layer, (3, 1, 2, 0))
    return Filter.of(layer)


def _windows(layer: Layer[ConvolutionBase]) -> tuple[Window, Window]:
    return layer.descriptor.windows(layer.inputs[0].shape, layer.inputs[1].shape)


def _image(planner: Planner, slot: OutputSlot) -> View:
    view = planner.tensor(slot)
    return kernel_input(
        planner, slot, view if provably_equal(view.strides[3], view.dtype.itemsize) else planner.dense(slot)
    )


@lowers(Convolution2dDescriptor, DepthwiseConvolution2dDescriptor, refusal=_refusal)
def convolution(planner: Planner, layer: Layer[ConvolutionBase]) -> None:
    first = Convolution(_image(planner, layer.inputs[0]), *_windows(layer), _filter(layer))
    if _runs_on_planes(planner, layer):
        _add_chain(planner, layer, first.source)
        return
    epilogue = absorb_epilogue(planner, layer.output, adds_first=not is_depthwise(first))
    depthwise = _depthwise_after(planner, epilogue.result)
    if depthwise and _can_expand(planner, first, epilogue, depthwise) and not winograd_size(planner, first):
        planner.agenda.absorb(depthwise)
        _add_chain(planner, depthwise, Expansion(first, epilogue))
    else:
        with kernel_output(planner, epilogue.result) as output:
            add_convolution(planner, first, epilogue, output)


def _runs_on_planes(planner: Planner, layer: Layer[ConvolutionBase]) -> bool:
    """Whether a layer is depthwise or nearly so, and has tensors that the kernel takes as they are."""
    descriptor, source = layer.descriptor, layer.inputs[0]
    is_grouped = isinstance(descriptor, Convolution2dDescriptor) and descriptor.groups > 1
    if not (is_grouped or isinstance(descriptor, DepthwiseConvolution2dDescriptor)):
        return False
    return precision_of(source.info) is not None and suits_planes(planner.target, _filter(layer), source.shape[3])


def _depthwise_after(planner: Planner, slot: OutputSlot) -> Layer[ConvolutionBase] | None:
    layer = planner.agenda.follower(slot, ConvolutionBase)
    return layer if layer and _runs_on_planes(planner, layer) else None


def _can_expand(
    planner: Planner, convolution: Convolution, epilogue: Epilogue, depthwise: Layer[ConvolutionBase]
) -> bool:
    """Whether the convolution can write straight into a depthwise one's planes."""
    if epilogue.residual or convolution.filter.shape[3] != convolution.source.shape[3]:
        return False
    if not epilogue.activates:
        return True
    planes = choose_planes(planner.target, _filter(depthwise), *_windows(depthwise))
    return planes.channels * convolution.source.dtype.itemsize == planner.target.vector_bytes  # they hold elements


def _add_chain(planner: Planner, layer: Layer[ConvolutionBase], source: View | Expansion) -> None:
    epilogue = absorb_ceilings(planner, absorb_epilogue(planner, layer.output, adds_first=False))
    _add_with_projection(planner, Depthwise(source, *_windows(layer), _filter(layer), epilogue))


def _add_with_projection(planner: Planner, depthwise: Depthwise) -> None:
    epilogue = depthwise.epilogue
    pointwise = planner.agenda.follower(epilogue.result, Convolution2dDescriptor)
    if (
        not pointwise
        or epilogue.residual
        or not _can_project(planner, pointwise)
        or not depthwise.shares_tiles(planner)
    ):
        add_separable(planner, depthwise, None, _as_images(planner, planner.output(epilogue.result)))
        return
    # What is absorbed decides what is rounded, so it must not depend on the threads.
    planner.agenda.absorb(pointwise)
    projection = Projection(_filter(pointwise), absorb_epilogue(planner, pointwise.output))
    output = planner.output(projection.epilogue.result)
    if depthwise.splits_by_rows(planner.threads):
        add_separable(planner, depthwise, projection, output)
    else:
        filtered = planner.temporary(depthwise.output_shape, output.dtype)
        add_separable(planner, depthwise, None, filtered)
        add_direct(planner, Convolution.pointwise(filtered, projection.filter), projection.epilogue, output)


def _can_project(planner: Planner, layer: Layer[Convolution2dDescriptor]) -> bool:
    """Whether a convolution is pointwise, and would not rather feed the planes of the next depthwise one."""
    same_pixels = layer.inputs[0].shape[:3] == layer.output.shape[:3]
    if layer.descriptor.groups > 1 or not same_pixels or any(each.size * each.stride > 1 for each in _windows(layer)):
        return False
    activation = planner.agenda.follower(layer.output, ActivationDescriptor)
    return _depthwise_after(planner, (activation or layer).output) is None


def scale_and_project(planner: Planner, product: AnyLayer, pointwise: Layer[Convolution2dDescriptor]) -> bool:
    """Lowers a product of one large image and a factor for each channel, with the convolution that reads it."""
    image, factors = product.inputs
    if not provably_equal(image.shape, product.output.shape):
        factors, image = image, factors
    shape = product.output.shape
    if not (provably_equal(image.shape, shape) and provably_equal(factors.shape, (1, 1, 1, shape[3]))):
        return False
    if not (is_one(shape[0]) and repays_scaling(shape) and _can_project(planner, pointwise)):
        return False
    planner.agenda.absorb(pointwise)
    _, low, high = absorb_clamp(planner, product.output)
    operation = operation_arguments("mul", image.info, factors.info, product.output.info, low, high)
    scaling = Scaling(planner.dense(factors), operation)
    convolution = Convolution.pointwise(planner.rows(image), _filter(pointwise))
    epilogue = absorb_epilogue(planner, pointwise.output)
    add_direct(planner, convolution, epilogue, planner.output(epilogue.result), scaling)
    return True


@lowers(TransposeConvolution2dDescriptor, refusal=_refusal)
def transposed_convolution(planner: Planner, layer: Layer[ConvolutionBase]) -> None:
    from armnn_py.backends.accelerated.convolution.phases import join_across, split_into_phases

    transposed = Convolution(_image(planner, layer.inputs[0]), *_windows(layer), _filter(layer))
    epilogue = absorb_epilogue(planner, layer.output, adds_first=not is_depthwise(transposed))
    with kernel_output(planner, epilogue.result) as output:
        residual, lanes = epilogue.residual, tiles_of(planner.target, transposed.filter.precision).lanes
        parts = join_across(transposed, lanes) if output.is_dense and (not residual or residual.is_dense) else None
        if parts:
            stride = transposed.horizontal.stride
            output, residual = in_groups(output, stride), residual and in_groups(residual, stride)
        for phase, index in parts or split_into_phases(transposed):
            add_convolution(
                planner, phase, epilogue._replace(residual=residual and residual.indexed(index)), output.indexed(index)
            )


def _as_images(planner: Planner, view: View) -> View:
    """Volumes as all their frames."""
    return view if len(view.shape) == 4 else reshaped(planner, view, _frames_shape(view.shape))


def _frames_shape(volumes: Shape) -> Shape:
    return (volumes[0] * volumes[1], *volumes[2:])


def _volume_refusal(layer: Layer[Convolution3dDescriptor]) -> str | None:
    source, weights = layer.inputs[:2]
    if not layer.descriptor.data_layout.channels_last:
        return "the layout is not NDHWC"
    if not layer.descriptor.is_depthwise(weights.shape) or precision_of(source.info) is None:
        return "there is a kernel only for depthwise volumes of floats or 8 bits"
    return filter_refusal(layer, 4)


@lowers(Convolution3dDescriptor, refusal=_volume_refusal)
def depthwise_volume(planner: Planner, layer: Layer[Convolution3dDescriptor]) -> None:
    source, weights, *bias = layer.inputs
    deep, *windows = layer.descriptor.windows(source.shape, weights.shape)
    axes = (4, 1, 2, 0, 3)
    shape = tuple(weights.shape[axis] for axis in axes[:4])
    filter = Filter(weights, axes, shape, bias[0] if bias else None, source.info, layer.output.info)
    images, epilogue = (
        _as_images(planner, planner.rows(source)),
        absorb_epilogue(planner, layer.output, adds_first=False),
    )
    epilogue = epilogue._replace(residual=epilogue.residual and _as_images(planner, epilogue.residual))
    # A pointwise convolution of volumes has become one of their frames.
    split = planner.agenda.follower(epilogue.result, ReshapeDescriptor)
    if split and provably_equal(split.output.shape, _frames_shape(layer.output.shape)):
        planner.agenda.absorb(split)
        epilogue = epilogue._replace(result=split.output)
    _add_with_projection(
        planner, Depthwise(images, windows[0], windows[1], filter, epilogue, Frames(deep, source.shape[1]))
    )
