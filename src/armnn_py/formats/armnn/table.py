"""Every layer of the schema: its tag, its LayerType, its descriptor and that descriptor's fields."""

from __future__ import annotations

from typing import Final

from armnn_py import layers
from armnn_py.formats.armnn import adapters, enums
from armnn_py.formats.armnn.enums import NCHW, NDHWC, NHWC
from armnn_py.formats.armnn.row import Row
from armnn_py.formats.armnn.schema import PER_AXIS, Pairs, Target, graph_table
from armnn_py.formats.flatbuffer.schema import BOOL, F32, I32, U32, Kind, Table, Vector
from armnn_py.graph import ConstantDescriptor, InputDescriptor, OutputDescriptor


def _fields(*groups: dict[str, Kind | None], **more: Kind | None) -> dict[str, Kind | None]:
    return {name: kind for group in (*groups, more) for name, kind in group.items()}


def _each(kind: Kind, names: str) -> dict[str, Kind | None]:
    return dict.fromkeys(names.split(), kind)


def _gates(pattern: str, gates: str) -> list[str]:
    names = [pattern.format({"i": "input", "f": "forget", "c": "cell", "o": "output"}[gate]) for gate in gates]
    return [name.replace("cell_gate_", "cell_") for name in names]


_PADS = _each(U32, "pad_left pad_right pad_top pad_bottom")
_PADS_3D = _PADS | _each(U32, "pad_front pad_back")
_STRIDES = _each(U32, "stride_x stride_y")
_STRIDES_3D = _STRIDES | {"stride_z": U32}
_CONVOLUTION = _fields(_PADS, _STRIDES, _each(U32(1), "dilation_x dilation_y"), bias_enabled=BOOL, data_layout=NCHW)
_CONVOLUTION_3D = _fields(
    _PADS_3D, _STRIDES_3D, _each(U32(1), "dilation_x dilation_y dilation_z"), bias_enabled=BOOL, data_layout=NDHWC
)
_TRANSPOSE_CONVOLUTION = _fields(_PADS, _STRIDES, bias_enabled=BOOL, data_layout=NCHW)
_FULLY_CONNECTED = _fields(bias_enabled=BOOL, transpose_weight_matrix=BOOL, constant_weights=BOOL(True))
_MATMUL = _each(BOOL, "transpose_x transpose_y adjoint_x adjoint_y") | _each(NCHW, "data_layout_x data_layout_y")
_POOL = _fields(pool_type=enums.POOLING)
_POOL_EDGES = _fields(output_shape_rounding=enums.ROUNDING, padding_method=enums.PADDING_METHOD, data_layout=NHWC)
_POOLING = _POOL | _PADS | _each(U32, "pool_width pool_height") | _STRIDES | _POOL_EDGES
_POOLING_3D = _POOL | _PADS_3D | _each(U32, "pool_width pool_height pool_depth") | _STRIDES_3D | _POOL_EDGES
_NORMALIZATION = _fields(
    _fields(norm_channel_type=enums.NORMALIZATION_CHANNEL, norm_method_type=enums.NORMALIZATION_METHOD, norm_size=U32),
    _each(F32, "alpha beta k"),
    data_layout=NCHW,
)
_SAMPLING = _fields(data_layout=NHWC, align_corners=BOOL, half_pixel_centers=BOOL)
_RESIZE = _fields(target_height=U32, target_width=U32, method=enums.RESIZE) | _SAMPLING
_RESIZE_BILINEAR = _fields(target_width=U32, target_height=U32) | _SAMPLING
_STRIDED_SLICE = _fields(
    _each(Vector(I32), "begin end stride"),
    _each(I32, "begin_mask end_mask shrink_axis_mask ellipsis_mask new_axis_mask"),
    data_layout=None,
)
_VIEWS = Vector(Table("UintVector", data=PER_AXIS))
_ORIGINS = _fields(axis=U32, views=U32, rank=U32, view_origins=_VIEWS)
_SPLITTER = _fields(origins=Table("OriginsDescriptor", **_ORIGINS), view_sizes=_VIEWS, has_axis=None, axis=None)
_BLOCKS = _fields(block_size=U32, data_layout=NHWC)
_DETECTION = _fields(
    _each(U32, "max_detections max_classes_per_detection detections_per_class"),
    _fields(nms_score_threshold=F32, nms_iou_threshold=F32, num_classes=U32, use_regular_nms=BOOL),
    _each(F32, "scale_x scale_y scale_w scale_h"),
)
_SCATTER = _fields(function=enums.SCATTER, input_enabled=BOOL(True), axis=I32, axis_enabled=BOOL)

_LSTM_PARTS = _fields(cifg_enabled=BOOL(True), peephole_enabled=BOOL, projection_enabled=BOOL, layer_norm_enabled=BOOL)
_LSTM = _fields(activation_func=U32, clipping_thres_cell=F32, clipping_thres_proj=F32) | _LSTM_PARTS
_QLSTM = _fields(
    _LSTM_PARTS,
    dict.fromkeys(["cell_clip", "projection_clip", *_gates("{}_intermediate_scale", "ifco")], F32),
    hidden_state_zero_point=I32,
    hidden_state_scale=F32,
)
_W, _R, _P, _B = "input_to_{}_weights", "recurrent_to_{}_weights", "cell_to_{}_weights", "{}_gate_bias"
_ALWAYS = [*_gates(_W, "fco"), *_gates(_R, "fco"), *_gates(_B, "fco"), *_gates(_W, "i"), *_gates(_R, "i")]
_PROJECTION, _NORMS = ["projection_weights", "projection_bias"], _gates("{}_layer_norm_weights", "ifco")
_LSTM_PARAMETERS = [*_ALWAYS, *_gates(_P, "i"), *_gates(_B, "i"), *_PROJECTION, *_gates(_P, "fo"), *_NORMS]
_QLSTM_PARAMETERS = [*_ALWAYS, *_gates(_B, "i"), *_PROJECTION, *_gates(_P, "ifo"), *_NORMS]
_QUANTIZED_LSTM_PARAMETERS = [*_gates(_W, "ifco"), *_gates(_R, "ifco"), *_gates(_B, "ifco")]

_WEIGHTS, _STATISTICS = ("weights", "bias"), ("mean", "variance", "beta", "gamma")
_OLD, _NEW, _NEVER = (Target.V20_08,), (Target.NEWEST,), ()

# fmt: off
ROWS: Final = (
    Row(1, 9, layers.ActivationDescriptor, _fields(function=enums.ACTIVATION, a=F32, b=F32)),
    Row(2, 0, layers.AdditionDescriptor),
    Row(3, 14, layers.BatchToSpaceNdDescriptor, _fields(block_shape=PER_AXIS, crops=Pairs(), data_layout=NHWC)),
    Row(4, 23, layers.BatchNormalizationDescriptor, _fields(eps=F32, data_layout=NHWC), constants=_STATISTICS),
    Row(5, 12, ConstantDescriptor),
    Row(6, 7, layers.Convolution2dDescriptor, _CONVOLUTION, constants=_WEIGHTS, weights_as_inputs=True),
    Row(7, 8, layers.DepthwiseConvolution2dDescriptor, _CONVOLUTION, constants=_WEIGHTS, weights_as_inputs=True),
    Row(8, 11, layers.FullyConnectedDescriptor, _FULLY_CONNECTED, constants=_WEIGHTS, weights_as_inputs=True,
        adapter=adapters.FullyConnected()),
    Row(9, 1, InputDescriptor, adapter=adapters.Binding()),
    Row(10, 2, layers.MultiplicationDescriptor),
    Row(11, 3, OutputDescriptor, adapter=adapters.Binding()),
    Row(12, 10, layers.PermuteDescriptor, _fields(dim_mappings=PER_AXIS)),
    Row(13, 4, layers.Pooling2dDescriptor, _POOLING),
    Row(14, 5, layers.ReshapeDescriptor, _fields(target_shape=PER_AXIS), adapter=adapters.Reshape()),
    Row(15, 6, layers.SoftmaxDescriptor, _fields(beta=F32, axis=I32(-1)), newer=["axis"]),
    Row(16, 13, layers.SpaceToBatchNdDescriptor, _fields(block_shape=PER_AXIS, pad_list=Pairs(), data_layout=NHWC)),
    Row(17, 15, layers.DivisionDescriptor),
    Row(18, 16, layers.MinimumDescriptor),
    Row(19, 17, layers.ComparisonDescriptor, fixed={"operation": layers.ComparisonOperation.EQUAL}, targets=_NEVER),
    Row(20, 18, layers.MaximumDescriptor),
    Row(21, 19, layers.NormalizationDescriptor, _NORMALIZATION),
    Row(22, 20, layers.PadDescriptor, _fields(pad_list=Pairs(), pad_value=F32, padding_mode=enums.PADDING_MODE)),
    Row(23, 21, layers.ElementwiseUnaryDescriptor, fixed={"operation": layers.UnaryOperation.RSQRT}, targets=_OLD),
    Row(24, 22, layers.FloorDescriptor),
    Row(25, 24, layers.ComparisonDescriptor, fixed={"operation": layers.ComparisonOperation.GREATER}, targets=_NEVER),
    Row(26, 25, layers.ResizeDescriptor, _RESIZE_BILINEAR, fixed={"method": layers.ResizeMethod.BILINEAR},
        targets=_NEVER),
    Row(27, 26, layers.SubtractionDescriptor),
    Row(28, 27, layers.StridedSliceDescriptor, _STRIDED_SLICE, newer=["ellipsis_mask", "new_axis_mask"]),
    Row(29, 28, layers.GatherDescriptor, _fields(axis=I32), newer=["axis"]),
    Row(30, 29, layers.MeanDescriptor, _fields(axis=PER_AXIS, keep_dims=BOOL), adapter=adapters.UnsignedAxis()),
    Row(31, 30, layers.ConcatDescriptor, _ORIGINS, adapter=adapters.Concat(), targets=_NEVER),
    Row(32, 31, layers.L2NormalizationDescriptor, _fields(data_layout=NCHW, eps=F32(1e-12))),
    Row(33, 32, layers.SplitterDescriptor, _SPLITTER, adapter=adapters.Splitter()),
    Row(34, 33, layers.DetectionPostProcessDescriptor, _DETECTION, constants=["anchors"]),
    Row(35, 34, layers.LstmDescriptor, _LSTM, constants=_LSTM_PARAMETERS),
    Row(36, 45, layers.QuantizedLstmDescriptor, constants=_QUANTIZED_LSTM_PARAMETERS),
    Row(37, 35, layers.QuantizeDescriptor, adapter=adapters.Quantize()),
    Row(38, 36, layers.DequantizeDescriptor),
    Row(39, 37, layers.MergeDescriptor),
    Row(40, 38, layers.SwitchDescriptor),
    Row(41, 39, layers.ConcatDescriptor, _ORIGINS, adapter=adapters.Concat()),
    Row(42, 40, layers.SpaceToDepthDescriptor, _BLOCKS),
    Row(43, 41, layers.PreluDescriptor),
    Row(44, 42, layers.TransposeConvolution2dDescriptor, _TRANSPOSE_CONVOLUTION, constants=_WEIGHTS,
        adapter=adapters.TransposeConvolution()),
    Row(45, 43, layers.ResizeDescriptor, _RESIZE),
    Row(46, 44, layers.StackDescriptor, _fields(axis=U32, num_inputs=U32, input_shape=PER_AXIS),
        adapter=adapters.Stack()),
    Row(47, 46, layers.ElementwiseUnaryDescriptor, fixed={"operation": layers.UnaryOperation.ABS}, targets=_OLD),
    Row(48, 47, layers.ArgMinMaxDescriptor, _fields(function=enums.ARG_MIN_MAX, axis=I32)),
    Row(49, 48, layers.SliceDescriptor, _fields(begin=PER_AXIS, size=PER_AXIS), adapter=adapters.Slice()),
    Row(50, 49, layers.DepthToSpaceDescriptor, _BLOCKS),
    Row(51, 50, layers.InstanceNormalizationDescriptor, _fields(gamma=F32, beta=F32, eps=F32, data_layout=NHWC)),
    Row(52, 51, layers.LogSoftmaxDescriptor, _fields(beta=F32(1), axis=I32(-1))),
    Row(53, 52, layers.ComparisonDescriptor, _fields(operation=enums.COMPARISON)),
    Row(54, 53, layers.StandInDescriptor, _fields(num_inputs=U32, num_outputs=U32)),
    Row(55, 54, layers.ElementwiseUnaryDescriptor, _fields(operation=enums.UNARY), targets=_NEW),
    Row(56, 55, layers.TransposeDescriptor, _fields(dim_mappings=PER_AXIS)),
    Row(57, 56, layers.QLstmDescriptor, _QLSTM, constants=_QLSTM_PARAMETERS),
    Row(58, 57, layers.FillDescriptor, _fields(value=F32), targets=_NEW),
    Row(59, 58, layers.RankDescriptor),
    Row(60, 59, layers.LogicalBinaryDescriptor, _fields(operation=enums.LOGICAL)),
    Row(61, 60, layers.ReduceDescriptor, _fields(keep_dims=BOOL, axis=PER_AXIS, reduce_operation=enums.REDUCE),
        adapter=adapters.UnsignedAxis()),
    Row(62, 61, layers.CastDescriptor),
    Row(63, 62, layers.ShapeDescriptor),
    Row(64, 63, layers.UnidirectionalSequenceLstmDescriptor, _fields(_LSTM, time_major=BOOL),
        constants=_LSTM_PARAMETERS, adapter=adapters.SequenceLstm()),
    Row(65, 64, layers.ChannelShuffleDescriptor, _fields(axis=U32, num_groups=U32), adapter=adapters.UnsignedAxis()),
    Row(66, 65, layers.Convolution3dDescriptor, _CONVOLUTION_3D),
    Row(67, 66, layers.Pooling3dDescriptor, _POOLING_3D),
    Row(68, 67, layers.GatherNdDescriptor),
    Row(69, 68, layers.BatchMatMulDescriptor, _MATMUL),
    Row(70, 69, layers.ElementwiseBinaryDescriptor, _fields(operation=enums.BINARY)),
    Row(71, 70, layers.ReverseV2Descriptor),
    Row(72, 71, layers.TileDescriptor, _fields(multiples=PER_AXIS)),
    Row(73, 72, layers.ScatterNdDescriptor, _SCATTER),
)
# fmt: on

BY_TAG: Final = {row.tag: row for row in ROWS}
GRAPH: Final = graph_table({row.tag: row.table for row in ROWS})
