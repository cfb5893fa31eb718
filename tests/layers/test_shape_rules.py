"""What the rules infer with open dimensions, and what they say when they object."""

import pytest

from armnn_py import layers as L
from armnn_py.errors import LayerValidationError
from armnn_py.graph import Network, Quantization, TensorInfo

SSD = L.DetectionPostProcessDescriptor(3, 2, 1, 0, 0.5, 4, False, 1, 1, 1, 1)
POOL = L.Pooling2dDescriptor(pool_width=2, pool_height=2, stride_x=2, stride_y=2)
CIFG_WEIGHTS = [(4, 3)] * 3 + [(4, 4)] * 3 + [(4,)] * 3


def name_of(value):
    return getattr(value, "layer_type", "")


@pytest.mark.parametrize(
    ("descriptor", "inputs", "expected"),
    [
        (L.TransposeDescriptor((0, 2, 3, 1)), [(1, 1, 4, 4)], [(1, 4, 4, 1)]),
        (L.PermuteDescriptor((0, 2, 3, 1)), [(1, 2, 3, -1)], [(1, -1, 2, 3)]),
        (L.AdditionDescriptor(), [(-1, 1, -1), (0, 3)], [(-1, 0, 3)]),
        (L.ReshapeDescriptor((-1, 4)), [(-1, 2, 2)], [(-1, 4)]),
        (L.ConcatDescriptor(0), [(-1, 2), (3, -1)], [(-1, 2)]),
        (L.StackDescriptor(-1), [(-1, 2), (3, -1)], [(3, 2, 2)]),
        (L.Convolution2dDescriptor(stride_x=2, groups=2), [(-1, 4, -1, 9), (6, 2, 3, 3)], [(-1, 6, -1, 4)]),
        (L.TransposeConvolution2dDescriptor(stride_x=2), [(1, 1, 2, 2), (5, 1, 3, 3)], [(1, 5, 4, 5)]),
        (L.Convolution3dDescriptor(pad_back=1, stride_y=2), [(1, 3, 5, 7, 2), (2, 3, 4, 2, 6)], [(1, 3, 2, 4, 6)]),
        (POOL.replace(output_shape_rounding="ceiling", pad_right=1), [(1, 1, 5, 4)], [(1, 1, 3, 2)]),
        (POOL.replace(pad_right=2), [(1, 1, 4, 4)], [(1, 1, 2, 2)]),
        (L.SwitchDescriptor(), [(6, 2), (1,)], [(6, 2), (6, 2)]),
        (L.Pooling3dDescriptor(pool_width=1, pool_height=1, pool_depth=1), [(1, 2, -1, 4, 5)], [(1, 2, 1, 1, 1)]),
        (L.BatchMatMulDescriptor(transpose_y=True), [(5, 1, 2, -1), (7, 4, 3)], [(5, 7, 2, 4)]),
        (L.MeanDescriptor(), [(2, -1)], [()]),
        (L.GatherDescriptor(2, 1), [(-1, 3, 4, 5), (2, 6)], [(2, 3, 6, 5)]),
        (L.GatherNdDescriptor(), [(2, 3), (4, -1)], [None]),
        (L.SpaceToBatchNdDescriptor((2, 3)), [(1, 5, 4, -1)], [(6, 5, 2, -1)]),
        (L.FillDescriptor(), [(2,)], [(-1, -1)]),
        (L.NonZeroDescriptor(), [(4, 5)], [(2, -1)]),
        (SSD, [(1, 9, 4), (1, 9, 5), (9, 4)], [(1, 6, 4), (1, 6), (1, 6), (1,)]),
        (L.LstmDescriptor(), [(-1, 3), (2, 4), (-1, 4), *CIFG_WEIGHTS], [(2, 12), (2, 4), (2, 4), (2, 4)]),
        (
            L.UnidirectionalSequenceLstmDescriptor(),
            [(2, -1, 3), (2, 4), (2, 4), *CIFG_WEIGHTS],
            [(2, 4), (2, 4), (2, -1, 4)],
        ),
    ],
    ids=name_of,
)
def test_inferred_shapes(descriptor, inputs, expected):
    assert list(descriptor.output_shapes(inputs)) == expected


@pytest.mark.parametrize(
    ("descriptor", "inputs", "cause"),
    [
        (L.TransposeDescriptor((0, 0)), [(2, 2)], "not a permutation"),
        (L.PermuteDescriptor((1, 0)), [(2, 2, 2)], "rank"),
        (L.ReshapeDescriptor((4, -1)), [(6,)], "cannot become"),
        (L.StackDescriptor(0, 2, (3,)), [(3,), (4,)], "every input"),
        (L.SliceDescriptor((2,), (2,)), [(3,)], "not inside"),
        (L.Convolution2dDescriptor(), [(1, 3, 4, 4), (1, 2, 1, 1)], "channels"),
        (L.Convolution2dDescriptor(), [(1, 1, 2, 2), (1, 1, 3, 3)], "does not fit"),
        (L.Convolution3dDescriptor(data_layout="NHWC"), [(1,) * 5, (1,) * 5], "rank 4"),
        (L.TransposeConvolution2dDescriptor(output_shape=(1, 1, -2, 1)), [(-1,) * 4] * 2, "negative"),
        (POOL.replace(stride_x=0), [(1, 1, 4, 4)], "positive"),
        (L.SpaceToDepthDescriptor(2), [(1, 3, 4, 1)], "divisible by 2"),
        (L.BatchToSpaceNdDescriptor((1,), [(2, 2)]), [(1, 1, 3)], "crops"),
        (L.BroadcastToDescriptor((2, 3)), [(2,)], "does not broadcast"),
        (L.TileDescriptor((2,)), [(1, 1)], "per axis"),
        (L.GatherDescriptor(), [(2,), (2,)], "indices must be integers"),
        (L.GatherDescriptor(0, 1), [(2,), (2,)], "batch axes"),
        (L.ScatterNdDescriptor(), [(4, 3), (2, 1), (2, 4)], "updates"),
        (L.TopKDescriptor(4), [(3,)], "no 4 elements"),
        (L.MergeDescriptor(), [(2,), (3,)], "second input"),
        (L.StandInDescriptor(1, 2**32 - 1), [(1,)], "outputs"),
        (SSD, [(1, 9, 4), (1, 9, 7), (9, 4)], "7 scores"),
        (SSD, [(1, 9, 4), (1, 9, 5), (8, 4)], "box encodings"),
        (SSD.replace(scale_w=0), [(1, 9, 4), (1, 9, 5), (9, 4)], "scales"),
        (L.LstmDescriptor(), [(2, 3), (2, 4), (2, 4), *CIFG_WEIGHTS[:-1], (5,)], "output_gate_bias"),
        (L.LstmDescriptor(), [(2, 3), (1, 4), (2, 4), *CIFG_WEIGHTS], "output state"),
        (L.LstmDescriptor(activation_func=2), [(2, 3), (2, 4), (2, 4), *CIFG_WEIGHTS], "activation_func"),
    ],
    ids=name_of,
)
def test_objections_name_the_layer_and_the_cause(descriptor, inputs, cause):
    network = Network()
    with pytest.raises(LayerValidationError, match=f"{descriptor.layer_type} layer.*{cause}"):
        network.add(descriptor, *(network.add_input(TensorInfo(shape)) for shape in inputs))


@pytest.mark.parametrize(
    ("descriptor", "axis"),
    [
        (L.PermuteDescriptor((1, 2, 0)), 2),
        (L.ReshapeDescriptor((2, 2, -1, 2)), 2),
        (L.ReshapeDescriptor((2, 2, 4)), None),
        (L.SliceDescriptor((1, 0, 0), (1, 2, 1)), 1),
        (L.StridedSliceDescriptor((0,), (1,), (1,), shrink_axis_mask=1), 0),
        (L.StridedSliceDescriptor((0, 0), (0, 0), (1, -1), 3, 3), None),
        (L.ChannelShuffleDescriptor(2, 1), None),
        (L.BroadcastToDescriptor((2, 4, 2, 2)), None),
    ],
    ids=name_of,
)
def test_per_axis_scales_follow_their_elements_or_give_way_to_floats(descriptor, axis):
    network = Network()
    x = network.add_input(TensorInfo((4, 2, 2), "int8", Quantization([1, 2], 0, axis=1)))
    expected = TensorInfo(None) if axis is None else TensorInfo(None, "int8", Quantization([1, 2], 0, axis))
    assert network.add(descriptor, x).info.same_type(expected)


def test_lstm_parameters_come_in_the_order_of_arm_nns_strategies():
    names = L.LstmDescriptor(False, True, True, True).parameter_names()
    assert (len(set(names)), names[0], names[8]) == (21, "input_to_forget_weights", "output_gate_bias")
    assert names[9:13] == (
        "input_to_input_weights",
        "recurrent_to_input_weights",
        "input_gate_bias",
        "cell_to_input_weights",
    )
    coupled = L.LstmDescriptor(True, True, True, True).parameter_names()
    assert coupled == tuple(
        name for name in names if "_input_" not in name and not name.startswith(("input_g", "input_l"))
    )
