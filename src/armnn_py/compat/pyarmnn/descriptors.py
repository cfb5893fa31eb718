"""PyArmNN's descriptors, as a table of their fields and 20.08's defaults."""

from __future__ import annotations

from typing import Any

import armnn_py as ann
from armnn_py.compat.pyarmnn.fields import (
    FLAG,
    INTEGER,
    INTEGERS,
    PAIRS,
    PERMUTATION,
    REAL,
    SHAPE,
    SIZE,
    SIZES,
    DescriptorBase,
    Field,
    choice,
)
from armnn_py.compat.pyarmnn.tensor_info import TensorShape

DESCRIPTORS: dict[str, type[DescriptorBase]] = {}


class _SliceBounds(DescriptorBase):
    def _steps(self, shape: TensorShape, axis: int) -> range:
        fields = self.native_fields()
        begin, end = (None if fields[f"{side}_mask"] >> axis & 1 else fields[side][axis] for side in ("begin", "end"))
        return range(shape[axis])[begin : end : fields["stride"][axis]]

    def GetStartForAxis(self, inputShape: TensorShape, axis: int) -> int:
        return min(max(self._steps(inputShape, axis).start, 0), inputShape[axis] - 1)

    def GetStopForAxis(self, inputShape: TensorShape, axis: int, startForAxis: int) -> int:
        is_shrunk = self.native_fields()["shrink_axis_mask"] >> axis & 1
        return startForAxis + 1 if is_shrunk else self._steps(inputShape, axis).stop


def _define(
    kinds: str, *groups: dict[str, Field], arguments: str = "", base: type = DescriptorBase, **fields: Field
) -> None:
    members = {"_fields": {name: field for group in (*groups, fields) for name, field in group.items()}}
    for name in (f"{kind}Descriptor" for kind in kinds.split()):
        namespace = {**members, "_arguments": tuple(arguments.split()), "__module__": __package__}
        DESCRIPTORS[name] = type(name, (base,), namespace)


def _each(field: Field, names: str) -> dict[str, Field]:
    return dict.fromkeys(names.split(), field)


# A convolution's strides start as 0 in 20.08 and as 1 later, so programs may leave them unset.
_STRIDE = SIZE._replace(native=lambda stride: stride or 1)
_PADS = _each(SIZE, "PadLeft PadRight PadTop PadBottom")
_PADS_3D = _PADS | _each(SIZE, "PadFront PadBack")
_NCHW = {"DataLayout": choice("DataLayout_NCHW")}
_CONVOLUTION = _PADS | _each(_STRIDE, "StrideX StrideY") | {"BiasEnabled": FLAG} | _NCHW
_POOLING = {
    "PoolType": choice("PoolingAlgorithm_Max"),
    "OutputShapeRounding": choice("OutputShapeRounding_Floor"),
    "PaddingMethod": choice("PaddingMethod_Exclude"),
    **_each(SIZE, "PoolWidth PoolHeight StrideX StrideY"),
}
_BLOCK, _NO_PAIRS = SIZES([1, 1]), PAIRS([(0, 0), (0, 0)])

_define("Activation", Function=choice("ActivationFunction_Sigmoid"), A=REAL, B=REAL, arguments="Function A B")
_define("ArgMinMax", Function=choice("ArgMinMaxFunction_Min"), Axis=INTEGER(-1))
_define("BatchNormalization", _NCHW, Eps=REAL(1e-4))
_define("BatchToSpaceNd", _NCHW, BlockShape=_BLOCK, Crops=_NO_PAIRS, arguments="BlockShape Crops")
_define("ChannelShuffle", NumGroups=SIZE, Axis=SIZE, arguments="NumGroups Axis")
_define("Comparison", Operation=choice("ComparisonOperation_Equal"), arguments="Operation")
_define("Convolution2d DepthwiseConvolution2d", _CONVOLUTION, _each(SIZE(1), "DilationX DilationY"))
_define(
    "Convolution3d",
    _PADS_3D,
    _each(SIZE(1), "StrideX StrideY StrideZ DilationX DilationY DilationZ"),
    BiasEnabled=FLAG,
    DataLayout=choice("DataLayout_NDHWC"),
)
_define(
    "DepthToSpace SpaceToDepth",
    BlockSize=SIZE(1),
    DataLayout=choice("DataLayout_NHWC"),
    arguments="BlockSize DataLayout",
)
_define(
    "DetectionPostProcess",
    _each(SIZE, "MaxDetections NumClasses"),
    _each(SIZE(1), "MaxClassesPerDetection DetectionsPerClass"),
    _each(REAL, "NmsScoreThreshold NmsIouThreshold ScaleX ScaleY ScaleW ScaleH"),
    UseRegularNms=FLAG,
)
_define("ElementwiseUnary", Operation=choice("UnaryOperation_Abs"), arguments="Operation")
_define("FakeQuantization", Min=REAL(-6), Max=REAL(6))
_define("Fill", Value=REAL, arguments="Value")
_define("FullyConnected", BiasEnabled=FLAG, TransposeWeightMatrix=FLAG, ConstantWeights=FLAG(True))
_define("Gather", Axis=INTEGER, arguments="Axis")
_define("InstanceNormalization", _NCHW, Gamma=REAL(1), Beta=REAL, Eps=REAL(1e-12))
_define("L2Normalization", _NCHW, Eps=REAL(1e-12))
_define("LogicalBinary", Operation=choice("LogicalBinaryOperation_LogicalAnd"), arguments="Operation")
_define(
    "Lstm",
    _each(REAL, "ClippingThresCell ClippingThresProj"),
    _each(FLAG, "PeepholeEnabled ProjectionEnabled LayerNormEnabled"),
    ActivationFunc=SIZE(1),
    CifgEnabled=FLAG(True),
)
_define("Mean", Axis=SIZES, KeepDims=FLAG, arguments="Axis KeepDims")
_define(
    "Normalization",
    _NCHW,
    _each(REAL, "Alpha Beta K"),
    NormChannelType=choice("NormalizationAlgorithmChannel_Across"),
    NormMethodType=choice("NormalizationAlgorithmMethod_LocalBrightness"),
    NormSize=SIZE,
)
_define(
    "Pad",
    PadList=PAIRS,
    PadValue=REAL,
    PaddingMode=choice("PaddingMode_Constant"),
    arguments="PadList PadValue PaddingMode",
)
_define("Permute Transpose", DimMappings=PERMUTATION, arguments="DimMappings")
_define("Pooling2d", _POOLING, _PADS, _NCHW)
_define("Pooling3d", _POOLING, _PADS_3D, PoolDepth=SIZE, StrideZ=SIZE, DataLayout=choice("DataLayout_NCDHW"))
_define("Reduce", vAxis=SIZES, KeepDims=FLAG, ReduceOperation=choice("ReduceOperation_Sum"))
_define("Reshape", TargetShape=SHAPE, arguments="TargetShape")
_define(
    "Resize",
    _NCHW,
    _each(SIZE, "TargetWidth TargetHeight"),
    _each(FLAG, "AlignCorners HalfPixelCenters"),
    Method=choice("ResizeMethod_NearestNeighbor"),
)
_define("Slice", Begin=SIZES, Size=SIZES, arguments="Begin Size")
_define("Softmax LogSoftmax", Beta=REAL(1), Axis=INTEGER(-1))
_define("SpaceToBatchNd", _NCHW, BlockShape=_BLOCK, PadList=_NO_PAIRS, arguments="BlockShape PadList")
_define("Stack", Axis=SIZE, NumInputs=SIZE, InputShape=SHAPE, arguments="Axis NumInputs InputShape")
_define("StandIn", NumInputs=SIZE, NumOutputs=SIZE, arguments="NumInputs NumOutputs")
_define(
    "StridedSlice",
    _NCHW,
    _each(INTEGERS, "Begin End Stride"),
    _each(INTEGER, "BeginMask EndMask ShrinkAxisMask EllipsisMask NewAxisMask"),
    arguments="Begin End Stride",
    base=_SliceBounds,
)
_define("TransposeConvolution2d", _CONVOLUTION, OutputShapeEnabled=FLAG, OutputShape=SIZES)


def native_descriptor(kind: str, descriptor: DescriptorBase | None) -> ann.Descriptor:
    """armnn_py's descriptor for a kind of layer. Its fields have the same names, but for those below."""
    fields: dict[str, Any] = descriptor.native_fields() if descriptor else {}
    fields.pop("constant_weights", None)
    if "v_axis" in fields:
        fields["axis"] = fields.pop("v_axis")
    if not fields.pop("output_shape_enabled", True):
        del fields["output_shape"]
    if kind == "StridedSlice":
        del fields["data_layout"]  # Arm NN never reads it
    native: ann.Descriptor = getattr(ann, f"{kind}Descriptor")(**fields)
    return native
