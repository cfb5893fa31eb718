import numpy as np
import pytest

import armnn_py
import pyarmnn as ann
from armnn_py.compat.pyarmnn.constants import CONSTANTS, native_member
from armnn_py.compat.pyarmnn.descriptors import DESCRIPTORS, native_descriptor


def test_constants():
    assert (ann.DataType_QSymmS16, ann.DataType_QSymmS8, ann.DataType_QAsymmS8) == (5, 7, 8)
    assert (ann.DataLayout_NCHW, ann.DataLayout_NCDHW, ann.MemorySource_DmaBufProtected) == (1, 4, 4)
    assert (ann.ResizeMethod_Bilinear, ann.UnaryOperation_Rsqrt, ann.ReduceOperation_Prod) == (0, 3, 4)
    for name, number in CONSTANTS.items():
        group, member = name.split("_")
        if enum := getattr(armnn_py, group, None):
            assert enum(native_member(group, number)).name.replace("_", "") == member.upper()


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_defaults_are_those_of_the_layer_and_compare_by_value(name):
    first, second = getattr(ann, name)(), getattr(ann, name)()
    assert native_descriptor(name.removesuffix("Descriptor"), first) == getattr(armnn_py, name)()
    assert first == second
    for field in (field for field, value in vars(second).items() if np.isscalar(value)):
        changed = getattr(ann, name)()
        setattr(changed, field, not getattr(second, field))
        assert changed != second


def test_second_constructors():
    assert vars(ann.SpaceToBatchNdDescriptor((2, 3), [[1, 0], (0, 1)])) == {
        "m_DataLayout": ann.DataLayout_NCHW,
        "m_BlockShape": [2, 3],
        "m_PadList": [(1, 0), (0, 1)],
    }
    assert ann.StridedSliceDescriptor([-1], [], stride=(1, 2)).m_Stride == [1, 2]
    assert ann.StackDescriptor(1, 2, ann.TensorShape((3,))).m_InputShape.GetNumElements() == 3
    assert ann.ReshapeDescriptor().m_TargetShape.GetNumDimensions() == 0
    assert (ann.FillDescriptor(0.1).m_Value, ann.Convolution2dDescriptor().m_StrideX) == (np.float32(0.1), 0)
    with pytest.raises(TypeError, match="takes no arguments"):
        ann.SoftmaxDescriptor(1)


@pytest.mark.parametrize(
    ("field", "value"),
    [("m_BlockShape", bad) for bad in ([-1], [1.5], ["1"], "1", 1)]
    + [("m_Crops", bad) for bad in ([1], [(1, 2, 3)], [(1, -2)])],
)
def test_bad_sequences(field, value):
    with pytest.raises(TypeError, match=field):
        setattr(ann.BatchToSpaceNdDescriptor(), field, value)


def test_permutation_vectors():
    mapping = ann.PermuteDescriptor(ann.PermutationVector((0, 2, 3, 1))).m_DimMappings
    assert (mapping[1], mapping.GetSize(), mapping) == (2, 4, ann.PermutationVector((0, 2, 3, 1)))
    assert (mapping.IsInverse(ann.PermutationVector((0, 3, 1, 2))), mapping.IsInverse(mapping)) == (True, False)


def test_views():
    concat, splitter = ann.ConcatDescriptor(), ann.SplitterDescriptor(2, 3)
    assert (concat.GetNumViews(), concat.GetNumDimensions(), concat.GetConcatAxis()) == (0, 0, 1)
    splitter.SetViewOriginCoord(1, 2, 5)
    splitter.SetViewSize(1, 0, 7)
    assert (splitter.GetViewOrigin(1), splitter.GetViewSizes(1)) == ([0, 0, 5], [7, 0, 0])
    assert splitter.GetOrigins().GetViewOrigin(1) == [0, 0, 5]
    with pytest.raises(RuntimeError, match=r"Failed to set view origin coordinates\."):
        splitter.SetViewOriginCoord(2, 0, 0)
    with pytest.raises(RuntimeError, match=r"Failed to set view size\."):
        splitter.SetViewSize(0, 3, 0)


def test_a_descriptor_for_concatenation():
    shapes = [ann.TensorShape((2, 1)), ann.TensorShape((3, 1)), ann.TensorShape((4, 1))]
    concat = ann.CreateDescriptorForConcatenation(shapes, 0)
    assert (concat.GetConcatAxis(), [concat.GetViewOrigin(view) for view in range(3)]) == (0, [[0, 0], [2, 0], [5, 0]])
    with pytest.raises(RuntimeError, match="same size along all dimensions  except the concatenation dimension"):
        ann.CreateDescriptorForConcatenation(shapes, 1)
    with pytest.raises(TypeError):
        ann.CreateDescriptorForConcatenation([(2, 1)], 0)


def test_lstm_parameters_start_as_none():
    full, quantized = vars(ann.LstmInputParams()), vars(ann.QuantizedLstmInputParams())
    assert (len(full), len(quantized), {*full.values(), *quantized.values()}) == (21, 12, {None})
    assert {"m_CellToInputWeights", "m_OutputLayerNormWeights", "m_CellBias", "m_ProjectionBias"} < full.keys()
