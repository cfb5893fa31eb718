"""Layers that move, pick or combine elements."""

import numpy as np
import pytest

from armnn_py import layers as L
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Quantization, TensorInfo
from tests.support.layers import build_layer, counting, floats, quantized, quantized_type, refusal, run_layer

LARGE = 2**62 + 1
GRID = counting(2, 3, dtype=np.int64)


@pytest.mark.parametrize(
    ("descriptor", "operands", "expected"),
    [
        (L.TransposeDescriptor((1, 2, 0)), [GRID[None]], [[[0], [1], [2]], [[3], [4], [5]]]),
        (L.PermuteDescriptor((1, 2, 0)), [GRID[None]], [[[0, 3]], [[1, 4]], [[2, 5]]]),
        (L.ReshapeDescriptor((-1, 2)), [GRID], [[0, 1], [2, 3], [4, 5]]),
        (L.ConcatDescriptor(-1), [np.int64([LARGE]), GRID[0, :0], GRID[0]], [LARGE, 0, 1, 2]),
        (L.ConcatDescriptor(0, [[0], [2], [6]]), [GRID[1], GRID[0], GRID[1, :1]], [3, 4, 5, 1, 2, 0, 3]),
        (L.StackDescriptor(1), [GRID[0], GRID[1]], [[0, 3], [1, 4], [2, 5]]),
        (L.PadDescriptor([(1, 0)], LARGE), [GRID[0]], [LARGE, 0, 1, 2]),
        (L.PadDescriptor([(2, 1)], padding_mode="reflect"), [GRID[0]], [2, 1, 0, 1, 2, 1]),
        (L.PadDescriptor([(2, 1)], padding_mode="symmetric"), [GRID[0]], [1, 0, 0, 1, 2, 2]),
        (L.PadDescriptor([(0, 1)], 7), [quantized([1], "u1", 0.5, 100)], [1, 7]),
        (L.SliceDescriptor((1, 1), (1, -1)), [GRID], [[4, 5]]),
        (L.StridedSliceDescriptor((-1, 0), (0, 0), (1, -2), 2, 2, 1), [GRID], [5, 3]),
        (
            L.StridedSliceDescriptor((0, 0), (0, 0), (1, 1), ellipsis_mask=1, new_axis_mask=2),
            [GRID[0]],
            [[0], [1], [2]],
        ),
        (L.StridedSliceDescriptor((5,), (9,), (1,)), [GRID[0]], []),
        (L.TileDescriptor((1, 2)), [GRID[:, :2]], [[0, 1, 0, 1], [3, 4, 3, 4]]),
        (L.BroadcastToDescriptor((2, 1)), [np.int64(LARGE)], [[LARGE], [LARGE]]),
        (L.ReverseV2Descriptor(), [GRID, np.int32([-1])], [[2, 1, 0], [5, 4, 3]]),
        (L.ReverseV2Descriptor(), [GRID[0], np.int32([])], [0, 1, 2]),
        (L.ChannelShuffleDescriptor(2), [GRID.ravel()], [0, 3, 1, 4, 2, 5]),
        (L.SpaceToDepthDescriptor(2, "NCHW"), [counting(1, 2, 2, 2)], [[[[n]] for n in (0, 4, 1, 5, 2, 6, 3, 7)]]),
        (L.SpaceToBatchNdDescriptor([2], [(1, 0)], "NHWC"), [GRID], [[0, 1], [0, 4], [0, 2], [3, 5]]),
        (L.SpaceToBatchNdDescriptor([1], [(1, 0)], "NHWC"), [quantized([[1]], "u1", 1, 9)], [[9, 1]]),
        (L.BatchToSpaceNdDescriptor([2], [(1, 0)], "NHWC"), [GRID], [[3, 1, 4, 2, 5]]),
        (L.ShapeDescriptor(), [GRID], [2, 3]),
        (L.RankDescriptor(), [GRID], 2),
        (L.MemCopyDescriptor(), [GRID[0]], [0, 1, 2]),
        (L.GatherDescriptor(), [np.int64([1, LARGE]), np.int32(-1)], LARGE),
        (L.GatherDescriptor(1, batch_dims=1), [GRID, np.int32([2, 0])], [2, 3]),
        (L.GatherDescriptor(), [quantized([[1, 2], [3, 4]], "i1", [1, 10], axis=0), np.int32([1])], [[30, 40]]),
        (L.GatherNdDescriptor(), [GRID, np.int32([1, -1])], 5),
        (L.GatherNdDescriptor(), [GRID[0], np.zeros((2, 0), "i4")], [[0, 1, 2]] * 2),
        (L.ScatterNdDescriptor("update"), [GRID[1], np.int32([[0], [0]]), np.int64([7, 8])], [8, 4, 5]),
        (L.ScatterNdDescriptor("sub"), [GRID[1], np.int32([[-1], [2]]), np.int64([7, 8])], [3, 4, -10]),
        (L.OneHotDescriptor(2), [np.int32([1, -1, 2]), floats(5), floats(-5)], [[-5, 5], [-5, -5], [-5, -5]]),
        (L.ReduceDescriptor(), [np.int64([LARGE, 2])], LARGE + 2),
        (L.ReduceDescriptor([0], True, "max"), [floats([])], [-np.inf]),
        (L.ReduceDescriptor([1], False, "min"), [GRID > 0], [False, True]),
        (L.ReduceDescriptor([-1], False, "prod"), [GRID], [0, 60]),
        (L.MeanDescriptor(), [np.int64([-LARGE, -2])], -(LARGE + 2 - 1) // 2),
        (L.ArgMinMaxDescriptor("max"), [np.int64([LARGE - 1, LARGE, LARGE])], 1),
        (L.CumSumDescriptor(0, True, True), [GRID[1]], [9, 5, 0]),
        (L.NonZeroDescriptor(), [quantized([3, 0, 3], "u1", 1, 3)], [[1]]),
    ],
    ids=lambda value: repr(value) if hasattr(value, "layer_type") else "",
)
def test_small_cases(descriptor, operands, expected):
    assert run_layer(descriptor, *operands).tolist() == expected


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_block_layers_undo_each_other(layout):
    x, pads = counting(2, 4, 6, 4), [(1, 1), (0, 2)]
    deep = run_layer(L.SpaceToDepthDescriptor(2, layout), x)
    np.testing.assert_array_equal(run_layer(L.DepthToSpaceDescriptor(2, layout), deep), x)
    batched = run_layer(L.SpaceToBatchNdDescriptor((2, 2), pads, layout), x)
    np.testing.assert_array_equal(run_layer(L.BatchToSpaceNdDescriptor((2, 2), pads, layout), batched), x)


def test_overlapping_views_of_a_splitter_are_all_filled():
    parts = run_layer(L.SplitterDescriptor([[0], [1]], [[2], [2]]), GRID[1])
    assert [part.tolist() for part in parts] == [[3, 4], [4, 5]]


def test_concat_requantises_but_reshape_copies_stored_values():
    x, output = quantized([4], "u1", 1), quantized_type("u1", 2, 1)
    assert run_layer(L.ConcatDescriptor(0), x, output=output).tolist() == [3]
    assert run_layer(L.ReshapeDescriptor((1,)), x, output=output).tolist() == [4]
    assert "uint8 into float32" in refusal(L.ReshapeDescriptor((1,)), x, output=TensorInfo(None))


def test_per_axis_scales_that_cannot_follow_are_applied_or_refused():
    x = quantized([1, 1, 1, 1], "i1", [1, 2, 3, 4], axis=0)
    assert run_layer(L.ChannelShuffleDescriptor(2), x).tolist() == [1, 3, 2, 4]
    assert "per-axis" in refusal(L.ReshapeDescriptor((2, 2)), x)


def test_fill_and_scatter_take_their_sizes_from_the_declared_output():
    shape, output = np.int32([3]), quantized_type("i1", 0.5, 1).with_shape((3,))
    assert run_layer(L.FillDescriptor(2), shape, output=output).tolist() == [5, 5, 5]
    scatter, operands = L.ScatterNdDescriptor("add", input_enabled=False), (shape, np.int32([[1]]), floats([2]))
    assert run_layer(scatter, *operands, output=output).tolist() == [1, 5, 1]
    assert "declared" in refusal(L.FillDescriptor(), shape)
    assert "declared" in refusal(scatter, *operands)


def test_top_k_is_stable_and_orders_extreme_integers():
    values, indices = run_layer(L.TopKDescriptor(4), np.int8([-128, 5, 127, 5]))
    assert (values.tolist(), indices.tolist()) == ([127, 5, 5, -128], [2, 1, 3, 0])


@pytest.mark.parametrize(
    ("descriptor", "operands", "cause"),
    [
        (L.GatherDescriptor(), [np.int32([2])], r"index 2 is out of range.*\[-2, 2\)"),
        (L.GatherDescriptor(1), [np.int64([0, -4])], "index -4"),
        (L.GatherDescriptor(), [np.uint64([2**64 - 1])], "index 18446744073709551615"),
        (L.GatherNdDescriptor(), [np.int32([[1, 3]])], "index 3"),
        (L.ScatterNdDescriptor(), [np.int32([[2, 0]]), np.int64([1])], "index 2"),
        (L.ReverseV2Descriptor(), [np.int32([2])], "axis 2"),
        (L.ReverseV2Descriptor(), [np.int32([1, -1])], "twice"),
    ],
)
def test_bad_indices_are_reported_with_the_layer(descriptor, operands, cause):
    with pytest.raises(InvalidArgumentError, match=f"'under test'.*{cause}"):
        run_layer(descriptor, GRID, *operands)


@pytest.mark.parametrize(
    "descriptor", [L.PadDescriptor(((2, 1), (0, 0))), L.TileDescriptor((2, 1)), L.StackDescriptor(1)]
)
def test_moving_values_cannot_also_requantise_them_per_axis(descriptor):
    x = quantized([[1, 2], [3, 4]], "int8", 0.5)
    size = build_layer(descriptor, x).output.shape[0]
    per_axis = TensorInfo(None, "int8", Quantization(np.arange(1, size + 1), 0, 0))
    assert "per-axis" in refusal(descriptor, x, output=per_axis)
