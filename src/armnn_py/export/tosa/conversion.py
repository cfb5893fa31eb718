"""Changes of type."""

from __future__ import annotations

import numpy as np

from armnn_py import layers
from armnn_py.export.tosa.values import Operand, converted, from_integers, from_real, integers, real
from armnn_py.formats.tosa import operators as tosa
from armnn_py.formats.tosa.operators import Tensor
from armnn_py.formats.tosa.schema import Op
from armnn_py.graph import AnyLayer, Layer


def same_real_values(layer: AnyLayer, x: Operand) -> Tensor:
    return converted(x, layer.output.info)


def cast(layer: Layer[layers.CastDescriptor], x: Operand) -> Tensor:
    x, target = x._replace(info=x.info.with_type(x.info.dtype)), layer.output.info.with_type(layer.output.info.dtype)
    if x.info.dtype == target.dtype:
        return x.tensor
    is_narrow = target.dtype.kind in "iu" and target.dtype.itemsize <= 2
    if is_narrow and layer.descriptor.saturate:  # and rounds halves away from zero
        halves = tosa.select(tosa.is_negative(values := real(x)), -0.5, tosa.constant(0.5, np.float32))
        return from_real(tosa.add(values, halves), target)
    if x.info.dtype.kind != "f" and target.dtype.kind != "f":
        wide = integers(x)
        if target.dtype == bool:
            return tosa.elementwise(Op.LOGICAL_NOT, tosa.elementwise(Op.EQUAL, wide, 0))
        return from_integers(wide, target)
    if is_narrow:
        return from_integers(from_real(real(x), target.with_type(np.int32)), target)
    return from_real(real(x), target)
