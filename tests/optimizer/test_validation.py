import numpy as np
import pytest

import armnn_py as ann
from tests.support.small_networks import RELU, noise, one_layer, sum_and_difference

INFER = ann.OptimizerOptions(shape_inference_method=ann.ShapeInferenceMethod.INFER_AND_VALIDATE)
EXPAND = ann.OptimizerOptions(allow_expanded_dims=True)


def declaring(shape, descriptor=RELU, input_shape=(2, 3)):
    network = ann.Network()
    x = network.add_input(ann.TensorInfo(input_shape))
    network.add_output(network.add_layer(descriptor, [x], [ann.TensorInfo(shape)], "layer").output)
    return network


def output_shape(network, options=None):
    model = ann.load(network, options=options)
    shape = model.run(noise(*model.inputs[0].shape))[0].shape
    assert model.outputs[0].shape == shape
    return shape


def test_a_missing_shape_is_refused_unless_inference_is_asked_for():
    with pytest.raises(ann.LayerValidationError, match=r"'layer'.*declares no shape.*INFER_AND_VALIDATE"):
        output_shape(declaring(None))
    assert output_shape(declaring(None), INFER) == (2, 3)


def test_an_open_dimension_counts_as_declared():
    assert output_shape(declaring((-1, 3))) == (2, 3)


@pytest.mark.parametrize("options", [None, INFER, EXPAND])
def test_a_wrong_shape_is_refused_under_any_option(options):
    with pytest.raises(ann.LayerValidationError, match=r"declared with shape \(3, 2\), but the inputs give \(2, 3\)$"):
        output_shape(declaring((3, 2)), options)


def test_extra_ones_need_allow_expanded_dims():
    with pytest.raises(ann.LayerValidationError, match="allow_expanded_dims=True"):
        output_shape(declaring((1, 2, 1, 3)))
    assert output_shape(declaring((1, 2, 1, 3)), EXPAND) == (1, 2, 1, 3)
    assert output_shape(declaring((3,), input_shape=(1, 3)), EXPAND) == (3,)


@pytest.mark.parametrize(("given", "declared"), [((), (1,)), ((1,), ())])
def test_a_scalar_and_a_vector_of_one_are_always_alike(given, declared):
    assert output_shape(declaring(declared, input_shape=given)) == declared


def test_a_constant_must_hold_what_it_declares():
    network = ann.Network()
    network.add_output(network.add_layer(ann.ConstantDescriptor(np.zeros(2)), [], [ann.TensorInfo((9,))]).output)
    with pytest.raises(ann.LayerValidationError, match=r"float32\[9\] but holds float64\[2\]"):
        ann.optimize(network, "CpuRef")


def test_a_network_needs_an_output():
    with pytest.raises(ann.InvalidArgumentError, match="no outputs"):
        ann.optimize(ann.Network(), "CpuRef")


@pytest.mark.parametrize(
    ("given", "expected"),
    [(None, (1, 3)), ([(5, 3), (1, 3)], (5, 3)), ({"a": (5, 3)}, (5, 3)), ({1: [4, 3]}, (4, 3))],
)
def test_open_dimensions_take_input_shapes_or_one(given, expected):
    optimized = ann.optimize(sum_and_difference((-1, 3)), "CpuRef", input_shapes=given)
    assert optimized.outputs[0].inputs[0].shape == expected


def test_open_dimensions_take_the_files_default():
    network = ann.Network()
    network.add_output(network.add(RELU, network.add_input(ann.TensorInfo((-1, 3)), default_shape=(8, 3))))
    assert ann.optimize(network, "CpuRef").outputs[0].inputs[0].shape == (8, 3)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"z": (1, 3)}, "names 'z', but the inputs are: 'x'"),
        ({"x": (1, 4)}, r"input 'x' is float32\[-1, 3\], so it cannot take shape \[1, 4\]"),
        ({"x": (-1, 3)}, "give a size for each -1"),
        ((1, 3), "a list with a shape for each of: 'x'"),
    ],
)
def test_bad_input_shapes(given, message):
    with pytest.raises(ann.InvalidArgumentError, match=message):
        ann.optimize(one_layer(shape=(-1, 3)), "CpuRef", input_shapes=given)
