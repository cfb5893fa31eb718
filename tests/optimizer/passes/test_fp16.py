import numpy as np
import pytest

from armnn_py import layers
from armnn_py.graph import OPEN, TensorInfo
from armnn_py.layers.deferred import DeferredDescriptor
from armnn_py.optimizer.passes import cancel_conversions, reduce_to_fp16, wrap_in_fp32
from tests.support.rewriting import Graph, apply, assert_untouched, kinds, only, specialized

NARROW, WIDEN = "ConvertFp32ToFp16", "ConvertFp16ToFp32"


def chain():
    g = Graph()
    x = g.convolution(g.convolution(g.input(1, 3, 4, 4), name="first"), name="second", bias_enabled=True)
    return g.returning(g.add(layers.SoftmaxDescriptor(), x, name="last"))


def dtypes(network, name):
    (layer,) = [layer for layer in network if layer.name == name]
    return {slot.info.dtype.name for slot in (*layer.inputs, *layer.outputs)}


def test_all_but_the_edges_becomes_float16():
    g = chain()
    apply(g, reduce_to_fp16, tolerance=5e-3)
    assert kinds(g) == [NARROW, "Convolution2d", "Convolution2d", "Softmax", WIDEN]
    assert dtypes(g, "second") == {"float16"}


def test_a_named_layer_stays_in_float32(recwarn):
    g = chain()
    apply(g, lambda network: reduce_to_fp16(network, ["second"]), tolerance=5e-3)
    assert (dtypes(g, "first"), dtypes(g, "second")) == ({"float16"}, {"float32"})
    assert not recwarn


@pytest.mark.parametrize("value", [[1e5], [np.inf, -7e4, np.nan], [1e-12]])
def test_a_constant_out_of_range_keeps_its_layer_in_float32_with_a_warning(value):
    g = Graph()
    g.returning(
        g.add(layers.AdditionDescriptor(), g.input(3), g.add_constant(np.float32(value), name="far"), name="sum")
    )
    with pytest.warns(UserWarning, match="'sum' stays in float32: its constant 'far'"):
        assert_untouched(g, reduce_to_fp16)


def test_a_pad_value_out_of_range_keeps_its_layer_in_float32():
    g = Graph()
    g.returning(g.add(layers.PadDescriptor(((1, 1),), -1e9), g.input(3)))
    with pytest.warns(UserWarning, match="pad_value"):
        assert_untouched(g, reduce_to_fp16)


def test_infinity_is_in_range(recwarn):
    g = Graph()
    apply(g.returning(g.binary("add", g.input(2), np.float32([-np.inf, 1]))), reduce_to_fp16, tolerance=5e-3)
    assert len(kinds(g)) == 3
    assert not recwarn


def test_quantised_and_integer_tensors_are_untouched():
    g = Graph()
    real = g.dequantize(g.activation("relu", g.quantize(g.input(9))))
    assert_untouched(g.returning(real, g.binary("add", g.input(2, dtype="int32"), np.int32(70000))), reduce_to_fp16)


def test_arithmetic_on_sizes_stays_exact():
    g = Graph()
    size = g.add(layers.CastDescriptor(), g.add(layers.ShapeDescriptor(), g.input(OPEN)), output_info=TensorInfo(None))
    assert_untouched(g.returning(g.binary("mul", size, 1001)), reduce_to_fp16)


def test_state_stays_float32():
    g = Graph()
    state = g.add_state(TensorInfo((3,)))
    g.update_state(state, g.binary("add", state, g.input(3)))
    reduce_to_fp16(g)
    assert state.info.dtype == g.state_outputs[0].inputs[0].info.dtype == np.float32
    assert only(g, "ElementwiseBinary").output.info.dtype == np.float16


def test_conversions_between_wrapped_neighbours_cancel():
    g = chain()
    reduce_to_fp16(g)
    convolutions = [layer for layer in g if layer.type == "Convolution2d"]
    apply(g, *[lambda network, layer=layer: wrap_in_fp32(network, layer) for layer in convolutions], tolerance=5e-3)
    apply(g, cancel_conversions, tolerance=5e-3)
    assert kinds(g) == ["Convolution2d", "Convolution2d", NARROW, "Softmax", WIDEN]
    assert dtypes(g, "second") == {"float32"}


def test_conversions_around_a_deferred_reshape_go_when_it_expands():
    def flatten(network, inputs):
        return [network.add(layers.ReshapeDescriptor((-1,)), inputs[0])]

    g = Graph()
    x = g.activation("sigmoid", g.input(OPEN, OPEN))
    flat = g.add(DeferredDescriptor("Flatten", flatten), x, output_info=TensorInfo((OPEN,)))
    reduce_to_fp16(g.returning(g.activation("sigmoid", flat)))
    assert kinds(specialized(g, (2, 3))) == [NARROW, "Activation", "Reshape", "Activation", WIDEN]
