"""PyArmNN's integer constants, and the members of armnn_py's enums that they stand for."""

from __future__ import annotations

import re
from typing import Final

from armnn_py import InvalidArgumentError

# Each group's members count from 0; "-" holds the place of a number that is not used.
_GROUPS: Final = {
    "ActivationFunction": "Sigmoid TanH Linear ReLu BoundedReLu SoftReLu LeakyReLu Abs Sqrt Square Elu HardSwish Gelu",
    "ArgMinMaxFunction": "Min Max",
    "ComparisonOperation": "Equal Greater GreaterOrEqual Less LessOrEqual NotEqual",
    "DataLayout": "- NCHW NHWC NDHWC NCDHW",
    "DataType": "Float16 Float32 QAsymmU8 Signed32 Boolean QSymmS16 - QSymmS8 QAsymmS8 - Signed64",
    "LogicalBinaryOperation": "LogicalAnd LogicalOr",
    "MemorySource": "Undefined Malloc DmaBuf - DmaBufProtected",
    "NormalizationAlgorithmChannel": "Across Within",
    "NormalizationAlgorithmMethod": "LocalBrightness LocalContrast",
    "OutputShapeRounding": "Floor Ceiling",
    "PaddingMethod": "IgnoreValue Exclude",
    "PaddingMode": "Constant Reflect Symmetric",
    "PoolingAlgorithm": "Max Average L2",
    "ProfilingDetailsMethod": "Undefined DetailsWithEvents DetailsOnly",
    "ReduceOperation": "Sum Max Mean Min Prod",
    "ResizeMethod": "Bilinear NearestNeighbor",
    "ShapeInferenceMethod": "ValidateOnly InferAndValidate",
    "UnaryOperation": "Abs Exp Sqrt Rsqrt Neg LogicalNot Log Sin Ceil",
}

CONSTANTS: Final = {
    f"{group}_{member}": number
    for group, members in _GROUPS.items()
    for number, member in enumerate(members.split())
    if member != "-"
}


def snake_case(name: str) -> str:
    """Arm NN's spelling of a name in Python's."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.replace("ReLu", "Relu").replace("TanH", "Tanh")).lower()


def native_member(group: str, number: int) -> str:
    """The value that armnn_py's enum of the same name has for a constant."""
    members = _GROUPS[group].split()
    if not 0 <= number < len(members) or members[number] == "-":
        raise InvalidArgumentError(f"{number} is not one of the {group}_ constants")
    return members[number] if group == "DataLayout" else snake_case(members[number])
