"""Layers whose number of results depends on data become a count, and layers that wait for it as for any size."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from armnn_py.graph import OPEN, Layer, Network, OutputSlot, TensorInfo
from armnn_py.graph.rewrite import Replacement, rule
from armnn_py.layers.conversion import CastDescriptor
from armnn_py.layers.counting import settled_numbers
from armnn_py.layers.deferred import DeferredDescriptor
from armnn_py.layers.detection import NonMaxSuppressionDescriptor, PaddedSuppressionDescriptor
from armnn_py.layers.elementwise import ComparisonDescriptor, ComparisonOperation
from armnn_py.layers.indexing import GatherNdDescriptor
from armnn_py.layers.movement import ConcatDescriptor, ReshapeDescriptor, TransposeDescriptor
from armnn_py.layers.search import CountNonZeroDescriptor, NonZeroDescriptor
from armnn_py.layers.slicing import SliceDescriptor

_INT64 = TensorInfo(None, np.int64)
_LARGEST_CAPACITY = 1024  # exporters write huge limits for "none", and then the number of boxes is the better bound


@rule(NonZeroDescriptor, any_rank=True)
def count_before_listing(network: Network, layer: Layer[NonZeroDescriptor]) -> Replacement:
    if layer.descriptor.count != OPEN:
        return None
    (x,) = layer.inputs
    count = network.add(CountNonZeroDescriptor(), x, output_info=TensorInfo((), np.int64))
    waiting = DeferredDescriptor("NonZero", _list_counted, 2, 1, shape_operands=(1,))
    return network.add_layer(waiting, [x, count], [TensorInfo(layer.output.info.shape, np.int64)]).output


def _list_counted(network: Network, inputs: Sequence[OutputSlot]) -> Sequence[OutputSlot]:
    x, count = inputs
    return [network.add(NonZeroDescriptor(*settled_numbers(count)), x)]


@rule(NonMaxSuppressionDescriptor, any_rank=True)
def suppress_before_listing(network: Network, layer: Layer[NonMaxSuppressionDescriptor]) -> Replacement:
    limit = layer.inputs[2]
    capacity = max(limit.read().item(), 1) if limit.is_constant and limit.read().item() <= _LARGEST_CAPACITY else OPEN
    padded = PaddedSuppressionDescriptor(capacity, layer.descriptor.center_point_box)
    outputs = [TensorInfo((OPEN,) * 3, dtype) for dtype in (np.int32, np.float32)]
    chosen, _ = network.add(padded, *layer.inputs, output_info=outputs)
    is_box = network.add(ComparisonDescriptor(ComparisonOperation.GREATER_OR_EQUAL), chosen, np.int32(0))
    places = network.add(TransposeDescriptor((1, 0)), network.add(NonZeroDescriptor(), is_box))
    boxes = network.add(CastDescriptor(), network.add(GatherNdDescriptor(), chosen, places), output_info=_INT64)
    columns = network.add(SliceDescriptor((0, 0), (OPEN, 2)), places), network.add(ReshapeDescriptor((OPEN, 1)), boxes)
    rows: OutputSlot = network.add(ConcatDescriptor(1), *columns)
    return rows


RULES = (count_before_listing, suppress_before_listing)
