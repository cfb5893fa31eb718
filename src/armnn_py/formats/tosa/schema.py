"""The part of TOSA's FlatBuffers schema that we write."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from armnn_py.formats.flatbuffer.schema import BOOL, I32, STRING, U8, U32, Table, Union, Vector

IDENTIFIER = b"TOSA"
VERSION = {"major": 1, "minor": 0, "patch": 0, "is_draft": False}

# What level 8K allows, which is what implementations take.
MAX_RANK, MAX_KERNEL, MAX_STRIDE, MAX_SCALE, MAX_TENSOR_LIST = 6, 8192, 8192, 256, 64

DTYPES = {
    np.dtype(name): code
    for name, code in {"bool": 1, "int8": 3, "int16": 4, "int32": 5, "float32": 7, "float16": 8}.items()
}
NEAREST, BILINEAR = 1, 2
PROPAGATE_NAN = 1
SINGLE_ROUND = 1


class Op(IntEnum):
    ARGMAX = 1
    AVG_POOL2D = 2
    CONV2D = 3
    DEPTHWISE_CONV2D = 5
    MATMUL = 7
    MAX_POOL2D = 8
    TRANSPOSE_CONV2D = 10
    CLAMP = 11
    ERF = 12
    SIGMOID = 13
    TANH = 14
    ADD = 15
    ARITHMETIC_RIGHT_SHIFT = 16
    INTDIV = 20
    LOGICAL_AND = 21
    LOGICAL_LEFT_SHIFT = 22
    LOGICAL_OR = 24
    MAXIMUM = 26
    MINIMUM = 27
    MUL = 28
    POW = 29
    SUB = 30
    TABLE = 31
    ABS = 32
    BITWISE_NOT = 33
    CEIL = 34
    CLZ = 35
    COS = 36
    EXP = 37
    FLOOR = 38
    LOG = 39
    LOGICAL_NOT = 40
    RECIPROCAL = 42
    RSQRT = 43
    SIN = 44
    SELECT = 45
    EQUAL = 46
    GREATER = 47
    GREATER_EQUAL = 48
    REDUCE_ALL = 49
    REDUCE_ANY = 50
    REDUCE_MAX = 51
    REDUCE_MIN = 52
    REDUCE_PRODUCT = 53
    REDUCE_SUM = 54
    CONCAT = 55
    PAD = 56
    RESHAPE = 57
    SLICE = 59
    TILE = 60
    TRANSPOSE = 61
    GATHER = 62
    RESIZE = 64
    CAST = 65
    RESCALE = 66
    CONST = 67
    IDENTITY = 68
    CONST_SHAPE = 75


_INTEGERS, _BYTES, _NAMES = Vector(I32), Vector(U8, alignment=8), Vector(STRING)
_CONVOLUTION = Table("Conv", pad=_INTEGERS, stride=_INTEGERS, dilation=_INTEGERS, local_bound=BOOL, acc_type=U32)
_AXIS, _AXIS_AND_NAN = Table("Axis", axis=I32), Table("AxisAndNan", axis=I32, nan_mode=U32)

ATTRIBUTES: dict[int, Table] = {
    **dict.fromkeys(Op, Table("Empty")),
    **dict.fromkeys((Op.CONV2D, Op.DEPTHWISE_CONV2D), _CONVOLUTION),
    **dict.fromkeys((Op.MAXIMUM, Op.MINIMUM), Table("Extreme", nan_mode=U32)),
    **dict.fromkeys((Op.ARGMAX, Op.REDUCE_MAX, Op.REDUCE_MIN), _AXIS_AND_NAN),
    **dict.fromkeys((Op.REDUCE_ALL, Op.REDUCE_ANY, Op.REDUCE_PRODUCT, Op.REDUCE_SUM, Op.CONCAT), _AXIS),
    Op.AVG_POOL2D: Table("AvgPool", kernel=_INTEGERS, stride=_INTEGERS, pad=_INTEGERS, acc_type=U32),
    Op.MAX_POOL2D: Table("MaxPool", kernel=_INTEGERS, stride=_INTEGERS, pad=_INTEGERS, nan_mode=U32),
    Op.TRANSPOSE_CONV2D: Table("TransposeConv", out_pad=_INTEGERS, stride=_INTEGERS, local_bound=BOOL, acc_type=U32),
    Op.CLAMP: Table("Clamp", min_val=_BYTES, max_val=_BYTES, nan_mode=U32),
    Op.ARITHMETIC_RIGHT_SHIFT: Table("RightShift", round=BOOL),
    Op.TRANSPOSE: Table("Transpose", perms=_INTEGERS),
    Op.RESIZE: Table("Resize", mode=U32),
    Op.RESCALE: Table(
        "Rescale", scale32=BOOL, rounding_mode=U32, per_channel=BOOL, input_unsigned=BOOL, output_unsigned=BOOL
    ),
}
"""An operator's attributes have its own number as their tag."""

_BLOCK = Table(
    "Block",
    name=STRING,
    operators=Vector(Table("Operator", op=U32, attribute=Union(ATTRIBUTES), inputs=_NAMES, outputs=_NAMES)),
    tensors=Vector(Table("Tensor", name=STRING, shape=_INTEGERS, type=U32, data=_BYTES)),
    inputs=_NAMES,
    outputs=_NAMES,
    shapes=Vector(Table("Shape", name=STRING, rank=U32, data=_BYTES)),
)
GRAPH = Table(
    "Graph",
    version=Table("Version", major=I32(-1), minor=I32(-1), patch=I32(-1), is_draft=BOOL(True)),
    regions=Vector(Table("Region", name=STRING, blocks=Vector(_BLOCK))),
)
