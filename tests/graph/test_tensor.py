import pickle

import numpy as np
import pytest

from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Quantization, TensorInfo
from armnn_py.graph.tensor import merge_shapes


def test_sizes_of_static_open_and_scalar_tensors():
    infos = [TensorInfo(shape, "int16") for shape in [(2, 3), (), (0, 3), (-1, 3), None]]
    assert [(info.is_static, info.size, info.nbytes) for info in infos] == [
        (True, 6, 12),
        (True, 1, 2),
        (True, 0, 0),
        (False, -1, -1),
        (False, -1, -1),
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (((2, -2),), "negative size"),
        (((1.5,),), "no tensor has shape"),
        (((1,), "text"), "no tensor has shape"),
        (((1,), "U4"), "numeric or boolean"),
        (((1,), np.dtype("f4").newbyteorder()), "native order"),
        (((1,), "float32", Quantization(1)), "only integer"),
        (((1,), "int8", (0.5, 0)), "must be a Quantization"),
        (((3,), "int8", Quantization([1, 2], 0, 0)), "do not fit axis"),
        (((2,), "int8", Quantization([1, 2], 0, 1)), "do not fit axis"),
    ],
)
def test_impossible_tensors_are_refused(arguments, cause):
    with pytest.raises(InvalidArgumentError, match=cause):
        TensorInfo(*arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        (0,),
        (-1,),
        (np.nan,),
        (1e300,),
        ([],),
        ("x",),
        (1, 0.5),
        (1, 2**40),
        ([1, 2],),
        ([1, 2], [0] * 3, 0),
        ([1, 2], 0, 0.5),
    ],
)
def test_impossible_quantisations_are_refused(arguments):
    with pytest.raises(InvalidArgumentError):
        Quantization(*arguments)


def test_quantising_rounds_before_the_zero_point_and_saturates():
    info = TensorInfo(None, "uint8", Quantization(0.5, 11))
    values = [0.25, -0.25, 1.25, 1e300, -np.inf, np.nan]
    assert info.quantize(values).tolist() == [12, 10, 14, 255, 0, 11]
    assert info.quantize(values, half_to_even=True).tolist() == [11, 11, 13, 255, 0, 11]


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_wide_types_saturate_without_wrapping(dtype):
    low, high = TensorInfo(None, dtype, Quantization(1)).quantize([-1e30, 1e30]).tolist()
    assert (low, high) == pytest.approx((np.iinfo(dtype).min, np.iinfo(dtype).max), rel=1e-15)


def test_per_axis_scales_follow_their_axis():
    info = TensorInfo((2, 2), "int8", Quantization([1, 10], [0, 1], axis=0))
    assert info.dequantize([[1, 2], [3, 4]]).tolist() == [[1, 2], [20, 30]]
    assert info.quantize([[1, 2], [20, 30]]).tolist() == [[1, 2], [3, 4]]


def test_dequantising_does_not_wrap_in_the_stored_type():
    assert TensorInfo(None, "uint8", Quantization(1, 200)).dequantize(np.uint8([0])).tolist() == [-200]


def test_infos_compare_hash_and_pickle_by_value():
    first, second = (TensorInfo([2], "int8", Quantization([1, 2], 0, 0)) for _ in range(2))
    assert len({first, second, pickle.loads(pickle.dumps(first))}) == 1
    assert first != first.with_type("int8")
    assert Quantization([0.5], 0, axis=3) == Quantization(0.5)


def test_merging_shapes_keeps_what_either_knows():
    assert merge_shapes((-1, 3, -1), (0, -1, -1)) == (0, 3, -1)
    assert merge_shapes(None, (2,)) == merge_shapes((2,), None) == (2,)
    for other in [(3,), (2, 1)]:
        with pytest.raises(ValueError, match="differ"):
            merge_shapes((2,), other)


def test_none_as_a_size_names_the_remedy():
    with pytest.raises(InvalidArgumentError, match="an open size is -1"):
        TensorInfo((None, 3))
