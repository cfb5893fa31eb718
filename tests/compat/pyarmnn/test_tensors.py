import copy

import numpy as np
import pytest

import pyarmnn as ann


def info(data_type=ann.DataType_Float32, *quantization):
    return ann.TensorInfo(ann.TensorShape((4, 5)), data_type, *quantization)


def test_shapes():
    shape = ann.TensorShape(("2", 3.0, np.int64(4)))
    shape[0] = 5
    assert (tuple(shape), len(shape), shape[-1], shape.GetNumDimensions(), shape.GetNumElements()) == (
        (5, 3, 4),
        3,
        4,
        3,
        60,
    )
    assert str(ann.TensorShape((4, 5))) == "TensorShape{Shape(4, 5), NumDimensions: 2, NumElements: 20}"
    assert ann.TensorShape((1,) * 7).GetNumDimensions() == 7
    for access in (lambda: shape[3], lambda: shape.__setitem__(3, 1)):
        with pytest.raises(ValueError, match=r"Invalid dimension index: 3 \(number of dimensions is 3\)"):
            access()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([1, 2],), TypeError, "Argument is not a tuple"),
        (((1, "a"),), TypeError, "All elements must be numbers"),
        ((1, 2), TypeError, r"__init__\(\) takes 2 positional arguments"),
        (((),), RuntimeError, "Tensor numDimensions must be greater than 0"),
    ],
)
def test_bad_shapes(arguments, error, message):
    with pytest.raises(error, match=message):
        ann.TensorShape(*arguments)


def test_tensor_info():
    original = info(ann.DataType_QAsymmS8, 0.25, 3)
    assert str(original) == (
        "TensorInfo{DataType: 8, IsQuantized: 1, QuantizationScale: 0.250000, QuantizationOffset: 3, "
        "NumDimensions: 2, NumElements: 20}"
    )
    changed = ann.TensorInfo(original)
    assert changed != original
    assert changed.IsTypeSpaceMatch(original)
    changed.SetQuantizationScale(0.1)
    changed.SetQuantizationOffset(-1)
    changed.GetShape()[0] = 9
    assert not changed.IsTypeSpaceMatch(original)
    assert (changed.GetQuantizationScale(), changed.GetQuantizationOffset()) == (float(np.float32(0.1)), -1)
    assert (original.GetNumBytes(), changed.GetNumBytes()) == (20, 45)
    changed.SetShape(ann.TensorShape((3,)))
    changed.SetDataType(99)
    assert (changed.GetDataType(), changed.GetNumBytes(), changed.GetNumElements(), changed.IsQuantized()) == (
        99,
        0,
        3,
        False,
    )
    assert (ann.TensorInfo().GetNumElements(), info().GetQuantizationScale(), info().GetNumBytes()) == (0, 0, 80)


def test_the_later_constant_flag():
    plain = info()
    assert (plain.IsConstant(), info(ann.DataType_Float32, 0, 0, True).IsConstant()) == (False, True)
    plain.SetConstant()
    assert ann.TensorInfo(plain).IsConstant()


def test_copies_of_a_tensor_share_memory_but_not_their_info():
    given = info()
    tensor = ann.Tensor(given)
    copies = [ann.Tensor(tensor), copy.copy(tensor), ann.ConstTensor(tensor), ann.ConstTensor(ann.ConstTensor(tensor))]
    assert tensor.get_memory_area().shape == (20,)
    assert str(tensor) == "Tensor{DataType: 1, NumBytes: 80, NumDimensions: 2, NumElements: 20}"
    tensor.get_memory_area()[:] = 7
    assert all(each != tensor and each.GetInfo() not in (given, tensor.GetInfo()) for each in copies)
    del tensor
    assert all((each.get_memory_area() == 7).all() and tuple(each.GetShape()) == (4, 5) for each in copies)
    assert [each.get_memory_area().flags.writeable for each in copies] == [True, True, False, False]


def test_a_const_tensor_is_a_read_only_view_of_any_shape():
    data = np.zeros((2, 20), np.float32)[:, ::2]
    tensor = ann.ConstTensor(info(), data)
    data[0, 0] = 1
    assert (tensor.get_memory_area()[0, 0], tensor.get_memory_area().flags.writeable) == (1, False)
    assert str(tensor) == "ConstTensor{DataType: 1, NumBytes: 80, NumDimensions: 2, NumElements: 20}"


@pytest.mark.parametrize("kind", [ann.Tensor, ann.ConstTensor])
def test_empty_tensors(kind):
    assert (kind().get_memory_area(), kind().GetNumElements(), kind().GetNumBytes()) == (None, 0, 0)


@pytest.mark.parametrize(
    ("kind", "arguments", "error", "message"),
    [
        (ann.ConstTensor, (info(99), [1]), TypeError, "Data must be provided as a numpy array."),
        (
            ann.ConstTensor,
            (info(99), np.ones(1)),
            ValueError,
            "The data type provided for this Tensor is not supported: 99",
        ),
        (
            ann.ConstTensor,
            (info(ann.DataType_QAsymmU8), np.float32([1])),
            TypeError,
            "^Expected data to have type <class 'numpy.uint8'> for type 2 but instead got numpy.float32$",
        ),
        (ann.ConstTensor, (info(), np.float32([1])), ValueError, "ConstTensor requires 80 bytes, 4 provided."),
        (ann.ConstTensor, (info(),), ValueError, "type of arguments provided to create Const Tensor."),
        (ann.Tensor, (info(99),), ValueError, "The data type provided for this Tensor is not supported."),
        (
            ann.Tensor,
            (1, 2),
            ValueError,
            "Incorrect number of arguments or type of arguments provided to create Tensor.",
        ),
        (ann.make_input_tensors, ([(0, info())], []), ValueError, "does not match"),
        (ann.quantize, (1, 1, 0, "uint16"), ValueError, "Unexpected target datatype uint16 given."),
        (ann.dequantize, (1, 1, 0, "float32"), ValueError, "Unexpected value datatype float32 given."),
        (ann.dequantize, (-1, 1, 0, "uint8"), ValueError, "Value is not within range of the given datatype uint8"),
    ],
)
def test_errors(kind, arguments, error, message):
    with pytest.raises(error, match=message):
        kind(*arguments)


def test_workload_tensors():
    [(first, given)] = ann.make_input_tensors([(3, info())], [np.ones(20, np.float32)])
    [(second, result)] = outputs = ann.make_output_tensors([(4, info(ann.DataType_QSymmS16))])
    [array] = ann.workload_tensors_to_ndarray(outputs)
    assert (first, type(given), second, array.shape, array.dtype) == (3, ann.ConstTensor, 4, (4, 5), np.int16)
    assert np.shares_memory(array, result.get_memory_area())


def test_quantising_one_number():
    quantized = [ann.quantize(value, 0.5, 1, "int8") for value in (1.25, -1.25, 900, -900)]
    assert (quantized, type(quantized[0])) == ([4, -2, 127, -128], int)
    assert [ann.quantize(1e12, 1, 0, kind) for kind in ("uint8", "int16", "int32")] == [255, 32767, 2**31 - 1]
    real = ann.dequantize(np.uint8(3), 0.1, 128, "uint8")
    assert (real, type(real)) == (float(np.float32(-125) * np.float32(0.1)), float)
