"""Reading and writing at positions that come as a tensor, and so are checked here."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.movement import unless_requantized_per_axis
from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.replication import unless_output_is_declared
from armnn_py.backends.reference.values import convert, real, store
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Array, Descriptor, Shape
from armnn_py.layers.indexing import (
    GatherDescriptor,
    GatherNdDescriptor,
    OneHotDescriptor,
    ReverseV2Descriptor,
    ScatterNdDescriptor,
    ScatterNdFunction,
)


def checked(indices: Array, size: int, what: str = "index") -> Array:
    """The indices, counted from the front of an axis of this size."""
    for extreme in (int(indices.min()), int(indices.max())) if indices.size else ():
        if not -size <= extreme < size:
            raise InvalidArgumentError(f"{what} {extreme} is out of range: it must be in [{-size}, {size})")
    return np.asarray(indices.astype(np.intp) % max(size, 1))


def _counting(shape: Shape, rank: int) -> tuple[Array, ...]:
    """Indices that run over the leading axes `shape` of a result of this rank."""
    return np.indices((*shape, *[1] * (rank - len(shape))), sparse=True)[: len(shape)]


def _read(node: Node[Descriptor], data: Array, index: tuple[Array, ...]) -> Array:
    source = node.inputs[0]
    if source.quantization is None or source.quantization.axis is None or source.same_type(node.output):
        return convert(np.asarray(data[index]), source, node.output)
    scales, zero_points = (
        np.broadcast_to(each, data.shape)[index] for each in source.quantization.broadcast(data.ndim)
    )
    return store(np.asarray((data[index].astype(np.float64) - zero_points) * scales), node.output)


@implements(GatherDescriptor)
def gather(node: Node[GatherDescriptor], data: Array, indices: Array) -> Array:
    axis, batch_dims = node.descriptor.axis % data.ndim, node.descriptor.batch_dims
    shape = (*indices.shape[:batch_dims], *[1] * (axis - batch_dims), *indices.shape[batch_dims:])
    chosen = checked(indices, data.shape[axis]).reshape(shape)
    return _read(node, data, (*_counting(data.shape[:axis], chosen.ndim), chosen))


def _addresses(shape: Shape, indices: Array, batch_dims: int = 0) -> tuple[Array, ...]:
    """A numpy index for `data[np.newaxis]`. The extra axis lets indices of length 0 address the whole."""
    columns = (checked(indices[..., axis], shape[batch_dims + axis]) for axis in range(indices.shape[-1]))
    return np.zeros(indices.shape[:-1], np.intp), *_counting(shape[:batch_dims], indices.ndim - 1), *columns


@implements(GatherNdDescriptor, refusal=unless_requantized_per_axis)
def gather_nd(node: Node[GatherNdDescriptor], data: Array, indices: Array) -> Array:
    data = convert(data, node.inputs[0], node.output)
    return np.asarray(data[np.newaxis][_addresses(data.shape, indices, node.descriptor.batch_dims)])


_ACCUMULATIONS = {
    ScatterNdFunction.ADD: np.add,
    ScatterNdFunction.SUB: np.subtract,
    ScatterNdFunction.MAX: np.maximum,
    ScatterNdFunction.MIN: np.minimum,
    ScatterNdFunction.MUL: np.multiply,
}


def scatter(function: ScatterNdFunction, data: Array, addresses: tuple[Array, ...], updates: Array) -> None:
    """Changes the data in place."""
    if function is ScatterNdFunction.UPDATE:
        data[addresses] = updates
    else:
        _ACCUMULATIONS[function].at(data, addresses, updates)


def _scatter_refusal(node: Node[ScatterNdDescriptor]) -> str | None:
    if node.descriptor.axis_enabled:
        return "axis_enabled has no defined meaning, in Arm NN either"
    return None if node.descriptor.input_enabled else unless_output_is_declared(node)


@implements(ScatterNdDescriptor, refusal=_scatter_refusal)
def scatter_nd(node: Node[ScatterNdDescriptor], first: Array, indices: Array, updates: Array) -> Array:
    descriptor, updates = node.descriptor, real(updates, node.inputs[2])
    data = real(first, node.inputs[0]).copy() if descriptor.input_enabled else np.zeros(node.output.dims, updates.dtype)
    if updates.shape != indices.shape[:-1] + data.shape[indices.shape[-1] :] or indices.shape[-1] > data.ndim:
        raise InvalidArgumentError(f"updates {updates.shape} at indices {indices.shape} do not fit shape {data.shape}")
    scatter(descriptor.function, data[np.newaxis], _addresses(data.shape, indices), updates)
    return store(data, node.output)


@implements(ReverseV2Descriptor, refusal=unless_requantized_per_axis)
def reverse(node: Node[ReverseV2Descriptor], x: Array, axes: Array) -> Array:
    chosen = checked(axes, x.ndim, "axis").ravel().tolist()
    if len(set(chosen)) < len(chosen):
        raise InvalidArgumentError(f"the axes {axes.tolist()} name one axis twice")
    return np.flip(convert(x, node.inputs[0], node.output), tuple(chosen))


@implements(OneHotDescriptor, refusal=unless_requantized_per_axis)
def one_hot(node: Node[OneHotDescriptor], indices: Array, on: Array, off: Array) -> Array:
    depth, places = node.descriptor.depth, np.arange(node.descriptor.depth)
    marked = indices[..., np.newaxis] == places
    if node.descriptor.wrap_negative:
        marked |= indices[..., np.newaxis] == places - depth
    on, off = convert(on, node.inputs[1], node.output), convert(off, node.inputs[2], node.output)
    return np.where(np.moveaxis(marked, -1, node.descriptor.axis), on.reshape(()), off.reshape(()))
