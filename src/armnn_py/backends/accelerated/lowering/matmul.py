"""Matrix products."""

from __future__ import annotations

from armnn_py.backends.accelerated.convolution.direct import add_direct, as_column
from armnn_py.backends.accelerated.convolution.epilogue import absorb_epilogue
from armnn_py.backends.accelerated.convolution.filters import Filter, filter_refusal
from armnn_py.backends.accelerated.convolution.product import Convolution
from armnn_py.backends.accelerated.convolution.widening import kernel_input, kernel_output
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.planner import Planner
from armnn_py.graph import Layer
from armnn_py.layers.matmul import FullyConnectedDescriptor


def _weights_refusal(layer: Layer[FullyConnectedDescriptor]) -> str | None:
    return filter_refusal(layer, 0 if layer.descriptor.transpose_weight_matrix else 1)


@lowers(FullyConnectedDescriptor, refusal=_weights_refusal)
def fully_connected(plan: Planner, layer: Layer[FullyConnectedDescriptor]) -> None:
    source, transposed = layer.inputs[0], layer.descriptor.transpose_weight_matrix
    filter = Filter.of(layer, lambda weights: (weights if transposed else weights.T)[:, None, None, :])
    depth = filter.values.shape[3]
    rows = kernel_input(plan, source, plan.rows(source) if source.shape[-1:] == (depth,) else plan.dense(source))
    epilogue = absorb_epilogue(plan, layer.output)
    epilogue = epilogue._replace(residual=epilogue.residual and as_column(epilogue.residual))
    with kernel_output(plan, epilogue.result) as result:
        column, output = rows.reshaped((1, rows.size // depth, 1, depth)), as_column(result)
        assert column is not None
        assert output is not None
        add_direct(plan, Convolution.pointwise(column, filter), epilogue, output)
