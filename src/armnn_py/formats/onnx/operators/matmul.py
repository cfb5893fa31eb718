"""Matrix products."""

from __future__ import annotations

from typing import Literal

from armnn_py.formats.onnx.builder import Builder, Slot
from armnn_py.formats.onnx.operators.weights import is_constant
from armnn_py.formats.onnx.registry import operator
from armnn_py.graph import TensorInfo
from armnn_py.layers.matmul import BatchMatMulDescriptor, FullyConnectedDescriptor
from armnn_py.layers.shapes import require


def product(
    op: Builder,
    a: Slot,
    b: Slot,
    bias: Slot | None = None,
    *,
    transpose_b: bool = False,
    output: TensorInfo | None = None,
) -> Slot:
    """`numpy.matmul`, plus a bias. With a quantised `output` the bias must be one that `takes_bias` admits."""
    is_real = a.info.dtype.kind == "f" or a.info.quantization
    if op.rank(b) == 2 and is_real and is_constant(b):
        fused = [bias] if bias and takes_bias(op, b, bias, transpose_b) else []
        descriptor = FullyConnectedDescriptor(bool(fused), transpose_b, keep_dims=True)
        result = op.add(descriptor, a, b, *fused, output=output)
        return op.plus(result, bias) if bias and not fused else result
    rows, columns = op.unsqueeze(a, [0]) if op.rank(a) == 1 else a, op.unsqueeze(b, [1]) if op.rank(b) == 1 else b
    result = op.add(BatchMatMulDescriptor(transpose_y=transpose_b), rows, columns, output=output)
    result = op.squeeze(result, [axis for axis, operand in ((-2, a), (-1, b)) if op.rank(operand) == 1])
    return op.plus(result, bias) if bias else result


def takes_bias(op: Builder, weights: Slot, bias: Slot, transposed: bool) -> bool:
    return is_constant(bias) and op.shape(bias) == (op.shape(weights)[0 if transposed else 1],)


@operator("MatMul")
def matmul(op: Builder, a: Slot, b: Slot) -> Slot:
    return product(op, a, b)


@operator("Gemm")
def gemm(
    op: Builder,
    a: Slot,
    b: Slot,
    c: Slot | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: bool = False,
    transB: bool = False,
) -> Slot:
    require(op.rank(b) == 2, f"B must be a matrix, not {b.info}")
    if transA and op.rank(a) > 1:
        a = op.move_axis(a, -1, -2)
    if c and op.rank(c) == 2 and c.shape[0] == 1 and a.info.shape and len(a.shape) > 1:
        c = op.squeeze(c, [0])
    bias = _scaled(op, c, beta) if c and beta else None
    if alpha == 1:
        return product(op, a, b, bias, transpose_b=transB)
    result = _scaled(op, product(op, a, b, transpose_b=transB), alpha)
    return op.plus(result, bias) if bias else result


def _scaled(op: Builder, x: Slot, factor: float) -> Slot:
    require(x.info.dtype.kind == "f" or factor.is_integer(), f"integers cannot be scaled by {factor}")
    return op.scaled(x, factor)


@operator("com.microsoft.FusedMatMul")
def fused_matmul(
    op: Builder,
    a: Slot,
    b: Slot,
    *,
    alpha: float = 1.0,
    transA: bool = False,
    transB: bool = False,
    transBatchA: Literal[0] = 0,
    transBatchB: Literal[0] = 0,
) -> Slot:
    a = op.move_axis(a, -1, -2) if transA and op.rank(a) > 1 else a
    return op.scaled(product(op, a, b, transpose_b=transB and op.rank(b) > 1), alpha)
