"""LogSoftmax as exporters spell it out. The layer keeps log-probabilities near zero, which the spelling rounds away."""

from __future__ import annotations

from armnn_py.graph import Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement
from armnn_py.layers.elementwise import ArithmeticBase, BinaryOperation, ElementwiseUnaryDescriptor, UnaryOperation
from armnn_py.layers.normalization import LogSoftmaxDescriptor
from armnn_py.layers.reduction import ReduceOperation, ReductionBase
from armnn_py.optimizer.passes.matching import is_float, operands, producer, rebuild, rule, source


@rule(ArithmeticBase)
def fuse_log_softmax(network: Network, layer: Layer[ArithmeticBase]) -> Replacement:
    """shifted - log(sum(exp(shifted))), where shifted is x - max(x)."""
    if layer.descriptor.operation is not BinaryOperation.SUB or not is_float(layer.output):
        return None
    shifted, logarithm = layer.inputs
    log = producer(logarithm, ElementwiseUnaryDescriptor)
    if log is None or log.descriptor.operation is not UnaryOperation.LOG:
        return None
    total, pair = _reduced(source(log), ReduceOperation.SUM), operands(shifted, BinaryOperation.SUB, sole=False)
    if total is None or pair is None or _reduced(pair[1], ReduceOperation.MAX) != (pair[0], total[1]):
        return None
    exp = producer(total[0], ElementwiseUnaryDescriptor)
    if exp is None or exp.descriptor.operation is not UnaryOperation.EXP or source(exp) is not shifted:
        return None
    return rebuild(network, layer, LogSoftmaxDescriptor(axis=total[1]), pair[0])


def _reduced(slot: OutputSlot, operation: ReduceOperation) -> tuple[OutputSlot, int] | None:
    """The tensor, and its one axis, of which `slot` is this reduction with the axis kept."""
    layer = producer(slot, ReductionBase)
    if layer is None or layer.descriptor.reduce_operation is not operation or not layer.descriptor.keep_dims:
        return None
    axes = layer.descriptor.axes(slot.info.rank)
    return (source(layer), axes[0]) if len(axes) == 1 else None
