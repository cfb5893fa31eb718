"""One-layer networks for the .armnn tests: those that the schema holds as they are, and those that need lowering."""

import numpy as np

import armnn_py as ann

NHWC = {"data_layout": "NHWC"}


def f32(*shape):
    return ann.TensorInfo(shape, "float32")


def i32(*shape):
    return ann.TensorInfo(shape, "int32")


def flags(*shape):
    return ann.TensorInfo(shape, "bool")


def u8(*shape, scale=0.05, zero_point=120):
    return ann.TensorInfo(shape, "uint8", ann.Quantization(scale, zero_point))


def s8(*shape, scale=0.05, zero_point=-3):
    return ann.TensorInfo(shape, "int8", ann.Quantization(scale, zero_point))


def sample(info, seed=0):
    random = np.random.default_rng([seed, *info.shape])
    if info.dtype.kind == "f":
        return np.asarray(random.standard_normal(info.shape), info.dtype)
    if info.dtype.kind == "b":
        return np.asarray(random.random(info.shape) < 0.5)
    centre = info.quantization.zero_point if info.quantization else 40 * (info.dtype.kind == "u")
    return np.asarray(centre + random.integers(-40, 40, info.shape)).astype(info.dtype)


def sample_inputs(network):
    return [sample(layer.output.info, seed) for seed, layer in enumerate(network.inputs)]


def weights(*shape):
    return sample(f32(*shape), seed=9)


def per_axis(shape, axis):
    """int8 weights and their bias, for an input of scale 0.05."""
    scales = np.linspace(0.001, 0.004, shape[axis], dtype=np.float32)
    bias = np.arange(shape[axis], dtype=np.int32) * 300, ann.Quantization(scales * np.float32(0.05), 0, 0)
    return (sample(s8(*shape)), ann.Quantization(scales, 0, axis)), bias


def one_layer(descriptor, *operands, output=None):
    """A TensorInfo becomes an input; an array, or an array with its quantisation, a constant."""
    network = ann.Network()
    inputs = {
        at: network.add_input(each, f"x{at}") for at, each in enumerate(operands) if isinstance(each, ann.TensorInfo)
    }
    slots = [
        inputs.get(at) or network.add_constant(*(each if isinstance(each, tuple) else (each,)))
        for at, each in enumerate(operands)
    ]
    results = network.add(descriptor, *slots, name="subject", output_info=output)
    for index, result in enumerate(results if isinstance(results, tuple) else [results]):
        network.add_output(result, f"y{index}")
    return network


def attention(*operands, **fields):
    return one_layer(ann.AttentionDescriptor(**fields), f32(2, 4, 3, 5), f32(2, 2, 6, 5), f32(2, 2, 6, 7), *operands)


def form(network):
    """What two equal networks have in common."""
    position = {layer: index for index, layer in enumerate(network)}
    return [
        (
            layer.name,
            layer.descriptor,
            [(position[s.layer], s.index) for s in layer.inputs],
            [s.info for s in layer.outputs],
        )
        for layer in position
    ]


def lstm_operands(descriptor, x, *, units=4):
    width = 3 if getattr(descriptor, "projection_enabled", False) else units
    shapes = {"input_to": (units, x.shape[-1]), "recurrent_to": (units, width), "projection_w": (width, units)}
    shapes["projection_b"] = (width,)
    parameters = [
        sample(f32(*next((shape for prefix, shape in shapes.items() if name.startswith(prefix)), (units,))), seed)
        for seed, name in enumerate(descriptor.parameter_names())
    ]
    return descriptor, x, f32(2, width), f32(2, units), *parameters


def typed(info):
    return {"output": info.with_shape(None)}


_EVERY_PART = {"cifg_enabled": False, "peephole_enabled": True, "projection_enabled": True, "layer_norm_enabled": True}
_INDICES = np.int32([[1], [0]])
_PADS_3D = {"pad_left": 1, "pad_top": 1, "pad_back": 1, "stride_x": 2}
_WINDOW_3D = {"pool_width": 2, "pool_height": 3, "pool_depth": 2, "stride_y": 1, "stride_z": 1}

NEWER_THAN_20_08 = {
    "batch_matmul": one_layer(ann.BatchMatMulDescriptor(transpose_y=True), f32(2, 3, 4), f32(1, 5, 4)),
    "cast": one_layer(ann.CastDescriptor(), f32(5), **typed(i32())),
    "ceil": one_layer(ann.ElementwiseUnaryDescriptor("ceil"), f32(5)),
    "channel_shuffle": one_layer(ann.ChannelShuffleDescriptor(2, 1), f32(2, 6)),
    "convolution3d": one_layer(
        ann.Convolution3dDescriptor(**_PADS_3D, dilation_z=2, bias_enabled=True, data_layout="NCDHW"),
        f32(1, 2, 4, 4, 5), weights(2, 3, 2, 2, 3), weights(3),
    ),
    "exp": one_layer(ann.ElementwiseUnaryDescriptor("exp"), f32(5)),
    "fill": one_layer(ann.FillDescriptor(2.5), np.int32([2, 3]), output=f32(2, 3)),
    "gather_nd": one_layer(ann.GatherNdDescriptor(), f32(3, 4), _INDICES),
    "gelu": one_layer(ann.ActivationDescriptor("gelu"), f32(5)),
    "logical_or": one_layer(ann.LogicalBinaryDescriptor("logical_or"), flags(2, 4), flags(1, 4)),
    "pooling3d": one_layer(ann.Pooling3dDescriptor("average", **_PADS_3D, **_WINDOW_3D), f32(1, 2, 4, 4, 5)),
    "reduce_prod": one_layer(ann.ReduceDescriptor((0, 2), True, "prod"), f32(2, 3, 2)),
    "reflect": one_layer(ann.PadDescriptor(((1, 0), (2, 1)), padding_mode="reflect"), f32(2, 3)),
    "reverse": one_layer(ann.ReverseV2Descriptor(), f32(2, 3), np.int32([-1])),
    "scatter_nd": one_layer(ann.ScatterNdDescriptor("add"), f32(3, 4), _INDICES, f32(2, 4)),
    "sequence_lstm": one_layer(*lstm_operands(ann.UnidirectionalSequenceLstmDescriptor(**_EVERY_PART), f32(2, 3, 5))),
    "shape": one_layer(ann.ShapeDescriptor(), f32(2, 3)),
    "softmax_axis": one_layer(ann.SoftmaxDescriptor(axis=1), f32(2, 3, 4)),
    "squared_difference": one_layer(ann.ElementwiseBinaryDescriptor("sq_diff"), f32(2, 3), f32(3)),
    "tile": one_layer(ann.TileDescriptor((2, 3)), f32(2, 3)),
}  # fmt: skip

HELD_AS_THEY_ARE = NEWER_THAN_20_08 | {
    "add_scalars": one_layer(ann.ElementwiseBinaryDescriptor("add"), f32(), np.float32(2)),
    "argmax_int64": one_layer(ann.ArgMinMaxDescriptor("max", 1), f32(2, 3), output=ann.TensorInfo(None, "int64")),
    "batch_norm": one_layer(ann.BatchNormalizationDescriptor(), f32(1, 2, 2, 2), *np.abs(weights(4, 2))),
    "computed_weights": one_layer(ann.FullyConnectedDescriptor(), f32(2, 3), f32(3, 4)),
    "concat_grid": one_layer(ann.ConcatDescriptor(0, ((0, 0), (0, 2), (2, 0))), f32(2, 2), f32(2, 1), f32(1, 3)),
    "constant_matmul": one_layer(ann.BatchMatMulDescriptor(True, True), f32(2, 4, 3), weights(1, 5, 4)),
    "depthwise_per_axis": one_layer(
        ann.DepthwiseConvolution2dDescriptor(bias_enabled=True, **NHWC), s8(1, 4, 4, 3), *per_axis((1, 2, 3, 6), 3)
    ),
    "dense_per_axis": one_layer(ann.FullyConnectedDescriptor(True, True), s8(2, 5), *per_axis((4, 5), 0)),
    "dense_unit_bias_scale": one_layer(
        ann.FullyConnectedDescriptor(True), u8(2, 3, scale=2), (sample(u8(3, 2)), ann.Quantization(0.5, 120)),
        (np.int32([90, -90]), ann.Quantization(1.0)), **typed(u8(scale=40)),
    ),
    "gather_axis": one_layer(ann.GatherDescriptor(1), f32(2, 3, 4), np.int32([[2, -1], [0, 1]])),
    "gather_scalar": one_layer(ann.GatherDescriptor(), f32(3, 2), np.int32(1)),
    "hybrid_dense": one_layer(ann.FullyConnectedDescriptor(), f32(2, 5), (sample(s8(5, 3)), ann.Quantization(0.1))),
    "l2_pool": one_layer(ann.Pooling2dDescriptor("l2", 1, 0, 0, 1, 2, 2, 1, 1), u8(1, 2, 3, 3)),
    "lstm_without_peephole": one_layer(*lstm_operands(ann.LstmDescriptor(cifg_enabled=False), f32(2, 5))),
    "mean_of_all": one_layer(ann.MeanDescriptor(), f32(2, 3)),
    "mean_rank_5": one_layer(ann.MeanDescriptor((1, 3)), f32(2, 3, 2, 2, 2)),
    "mixed_types": one_layer(ann.AdditionDescriptor(), u8(4), s8(4), **typed(s8(scale=0.1))),
    "new_axis_slice": one_layer(
        ann.StridedSliceDescriptor((0, 0, 1), (0, 0, 3), (1, 1, 1), ellipsis_mask=1, new_axis_mask=2), f32(2, 3, 4)
    ),
    "normalization_within": one_layer(
        ann.NormalizationDescriptor("within", norm_size=3, alpha=1, beta=0.5, k=1, **NHWC), u8(1, 3, 4, 2),
        **typed(u8(scale=0.01)),
    ),
    "pixels_to_float": one_layer(ann.CastDescriptor(), ann.TensorInfo((5,), "uint8"), **typed(f32())),
    "prelu": one_layer(ann.PreluDescriptor(), f32(1, 2, 3), weights(3)),
    "quantized_log_softmax": one_layer(ann.LogSoftmaxDescriptor(), s8(2, 3)),
    "rank": one_layer(ann.RankDescriptor(), f32(2, 3)),
    "reduce_max": one_layer(ann.ReduceDescriptor((0,), False, "max"), f32(3, 4)),
    "reduce_min": one_layer(ann.ReduceDescriptor((1,), True, "min"), u8(3, 4)),
    "reduce_sum": one_layer(ann.ReduceDescriptor((0, 2), False, "sum"), f32(2, 3, 4)),
    "slice_rank_5": one_layer(ann.SliceDescriptor((1, 0, 0, 1, 0), (1, 2, 1, 1, 2)), f32(2, 2, 1, 3, 2)),
    "stack_first": one_layer(ann.StackDescriptor(0, 2, (2, 3)), u8(2, 3), u8(2, 3), **typed(u8(scale=0.1))),
    "three_outputs": one_layer(ann.SplitterDescriptor(((0,), (1,), (3,)), ((1,), (2,), (3,))), f32(6)),
    "to_scalar": one_layer(ann.ReshapeDescriptor(()), f32(1, 1)),
}  # fmt: skip

_SAME = {"padding": "same_upper", "stride_x": 2, "stride_y": 2}
_CONVOLUTION, _TRANSPOSED = ann.Convolution2dDescriptor, ann.TransposeConvolution2dDescriptor

LOWERED = {
    "attention_blind": attention(flags(3, 1), scale=2, masks=["keep"], zeroes_blind_rows=True, scores_output="weights"),
    "attention_counts": attention(np.int32([[5], [2]]), first_position=-3, keys_after=0, key_counts_enabled=True),
    "attention_masks": attention(f32(6), f32(3, 6), flags(6), masks=["multiply", "subtract", "drop"], fill=-2, beta=2),
    "attention_window": attention(scale=0.5, softcap=2, first_position=5, keys_before=1, zeroes_nan_rows=True),
    "cache_update": one_layer(ann.CacheUpdateDescriptor(8), f32(3, 2, 4, 5), f32(3, 2, 3, 5), np.int32([7, 4, 2])),
    "rms_norm": one_layer(ann.RmsNormalizationDescriptor(0.1, True), f32(2, 3, 4), weights(4)),
    "rotary_halves": one_layer(ann.RotaryEmbeddingDescriptor(), f32(2, 3, 8), f32(3, 8), f32(3, 8)),
    "rotary_pairs": one_layer(ann.RotaryEmbeddingDescriptor(6, True, True), f32(2, 8), *[f32(5, 3)] * 2, np.int32(4)),
    "batch_norm_rank_3": one_layer(ann.BatchNormalizationDescriptor(), f32(2, 2, 3), *np.float32([[1, 2]] * 4)),
    "broadcast": one_layer(ann.BroadcastToDescriptor((2, 3, 4)), f32(3, 1)),
    "convolution3d_groups": one_layer(
        ann.Convolution3dDescriptor(bias_enabled=True, groups=2), f32(1, 3, 4, 4, 4), weights(2, 3, 2, 2, 6), weights(6)
    ),
    "resample": one_layer(
        ann.ResampleDescriptor(1), f32(2, 5, 3), np.int32([[0, 1, 2], [4, 4, 3]]), np.float32([[1, 2, 0], [3, -1, 1]])
    ),
    "cast_widening": one_layer(ann.CastDescriptor(saturate=False), i32(5), **typed(f32())),
    "cos": one_layer(ann.ElementwiseUnaryDescriptor("cos"), f32(9)),
    "dense_keep_dims": one_layer(ann.FullyConnectedDescriptor(keep_dims=True), f32(2, 3, 4), weights(4, 5)),
    "dense_rows": one_layer(ann.FullyConnectedDescriptor(), f32(2, 4), weights(2, 5)),
    "edge_pad": one_layer(ann.PadDescriptor(((0, 3), (2, 1)), padding_mode="edge"), u8(2, 3)),
    "floor": one_layer(ann.ElementwiseUnaryDescriptor("floor"), f32(9)),
    "floor_div": one_layer(ann.ElementwiseBinaryDescriptor("floor_div"), f32(9), f32(9)),
    "floor_div_int": one_layer(ann.ElementwiseBinaryDescriptor("floor_div"), i32(20, 1), np.int32([3, -3, 1, -7])),
    "floor_mod_int": one_layer(ann.ElementwiseBinaryDescriptor("floor_mod"), i32(20, 1), np.int32([3, -3, 1, -7])),
    "gelu_tanh": one_layer(ann.ActivationDescriptor("gelu_tanh"), f32(9)),
    "groups": one_layer(_CONVOLUTION(groups=2, bias_enabled=True), f32(1, 4, 3, 3), weights(6, 2, 2, 2), weights(6)),
    "groups_of_one": one_layer(_CONVOLUTION(groups=3), f32(1, 3, 3, 3), weights(6, 1, 2, 2)),
    "groups_per_axis": one_layer(
        _CONVOLUTION(groups=2, bias_enabled=True, **NHWC), s8(1, 3, 3, 4), *per_axis((6, 2, 2, 2), 0)
    ),
    "half_precision": one_layer(ann.ConvertFp32ToFp16Descriptor(), f32(3)),
    "hard_sigmoid": one_layer(ann.ActivationDescriptor("hard_sigmoid", 0.7, 0.5), f32(9)),
    "layer_norm": one_layer(ann.LayerNormalizationDescriptor(), f32(2, 3, 4), weights(4), weights(4) + 1),
    "negative_axis": one_layer(ann.MeanDescriptor((-1,)), f32(2, 3)),
    "one_hot": one_layer(ann.OneHotDescriptor(30, 0, True), i32(9), np.float32(2), np.float32(-1)),
    "overlapping_views": one_layer(ann.SplitterDescriptor(((0,), (1,)), ((3,), (3,))), f32(4)),
    "reciprocal": one_layer(ann.ElementwiseUnaryDescriptor("reciprocal"), f32(9)),
    "reshape_new_scale": one_layer(ann.ReshapeDescriptor((-1,)), u8(2, 3), **typed(u8(scale=0.3, zero_point=1))),
    "same_convolution": one_layer(_CONVOLUTION(**_SAME, **NHWC), f32(1, 6, 5, 2), weights(3, 3, 3, 2)),
    "same_pool": one_layer(ann.Pooling2dDescriptor("average", pool_width=3, pool_height=3, **_SAME), f32(1, 2, 6, 5)),
    "select": one_layer(ann.SelectDescriptor(), flags(4, 1), f32(3), np.float32(-np.inf)),
    "short_slice": one_layer(ann.StridedSliceDescriptor((-1, 2**62), (0, -(2**62)), (1, -2), 0, 0, 1), f32(2, 5, 2)),
    "soft_relu": one_layer(ann.ActivationDescriptor("soft_relu"), f32(9)),
    "softmax_scale": one_layer(ann.SoftmaxDescriptor(), u8(2, 5), **typed(u8(scale=0.01, zero_point=7))),
    "swish_quantized": one_layer(ann.ActivationDescriptor("swish"), s8(9)),
    "tan": one_layer(ann.ElementwiseUnaryDescriptor("tan"), f32(9)),
    "transposed_dilated": one_layer(
        _TRANSPOSED(dilation_x=2, output_padding=(1, 0)), f32(1, 2, 3, 3), weights(3, 2, 2, 2)
    ),
    "transposed_groups": one_layer(_TRANSPOSED(groups=2, **_SAME, **NHWC), f32(1, 3, 3, 4), weights(2, 3, 3, 2)),
    "transposed_shape": one_layer(
        _TRANSPOSED(stride_x=2, stride_y=2, output_shape=(1, 7, 6, 2), bias_enabled=True, **NHWC), s8(1, 3, 3, 2),
        *per_axis((2, 2, 2, 2), 0),
    ),
}  # fmt: skip

EXAMPLES = HELD_AS_THEY_ARE | LOWERED

REFUSED_FOR_20_08 = {
    **dict.fromkeys(("attention_blind", "attention_counts", "attention_masks", "attention_window"), "BatchMatMul"),
    "cache_update": "Select",
    "batch_matmul": "BatchMatMul",
    "cast": "Cast",
    "cast_widening": "Cast",
    "computed_weights": "FullyConnected with weights that are not constant",
    "convolution3d": "Convolution3d",
    "convolution3d_groups": "Convolution3d",
    "cos": "ElementwiseUnary COS",
    "exp": "ElementwiseUnary EXP",
    "floor_div_int": "FLOOR_DIV",
    "floor_mod_int": "FLOOR_MOD",
    "gather_nd": "GatherNd",
    "gelu": "GELU",
    "half_precision": "ConvertFp32ToFp16",
    "logical_or": "LogicalBinary",
    "one_hot": "OneHot",
    "pooling3d": "Pooling3d",
    "reduce_prod": "Reduce PROD",
    "scatter_nd": "ScatterNd",
    "select": "Select",
    "sequence_lstm": "UnidirectionalSequenceLstm",
    "soft_relu": "SOFT_RELU",
    "tan": "ElementwiseUnary TAN",
}


def run(source, inputs):
    return ann.load(source, backends=("CpuRef",), threads=1).run(inputs)


def assert_same_outputs(got, want):
    assert [each.shape for each in got] == [each.shape for each in want]
    for mine, theirs in zip(got, want, strict=True):
        is_quantized = theirs.dtype.name in ("uint8", "int8", "int16")
        relative = {"float32": 1e-4, "float16": 1e-2}.get(theirs.dtype.name, 0)
        allowed = is_quantized or relative * np.abs(theirs[np.isfinite(theirs)].astype(float)).max()
        np.testing.assert_allclose(mine.astype(float), theirs.astype(float), rtol=0, atol=allowed)
