"""TOSA files as a whole: what they hold, what is refused, and models on Arm's tools."""

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.formats.flatbuffer.reader import read_flatbuffer
from armnn_py.formats.tosa.schema import DTYPES, GRAPH, Op
from tests.support.armnn_examples import f32, s8
from tests.support.command import armnn_py
from tests.support.convolutions import Builder
from tests.support.small_networks import deferred_reshape, noise, positive_values
from tests.support.tflite import mobilenet
from tests.support.tosa import compile_with_vela, needs_tools


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.tosa"


def block_of(path):
    graph = read_flatbuffer(memoryview(path.read_bytes()), GRAPH)
    assert [graph["version"][part] for part in ("major", "minor", "patch", "is_draft")] == [1, 0, 0, False]
    return graph["regions"][0]["blocks"][0]


def has_floats(path):
    return any(tensor["type"] == DTYPES[np.dtype("float32")] for tensor in block_of(path)["tensors"])


def with_float_ends():
    """An 8-bit CNN that takes float channels first, as ONNX files do."""
    build = Builder("int8")
    add = build.network.add
    image = add(ann.TransposeDescriptor((0, 2, 3, 1)), build.network.add_input(f32(1, 3, 12, 12), "image"))
    x = add(ann.QuantizeDescriptor(), image, output_info=build.info())
    x = build.activation(build.convolution(x, 8, (3, 3), stride_x=2, stride_y=2, padding="same_upper"), "relu6")
    x = build.add(x, build.activation(build.depthwise(x, padding="same_upper"), "hard_swish"))
    x = build.fully_connected(add(ann.MeanDescriptor((1, 2)), x), 10, 8)
    x = add(ann.SoftmaxDescriptor(), x, output_info=ann.TensorInfo(None, "int8", ann.Quantization(1 / 256, -128)))
    build.network.add_output(add(ann.DequantizeDescriptor(), x), "scores")
    return build.network


def odd_bindings():
    network = ann.Network()
    x = network.add_input(f32(2), "größe/x:0")
    y = network.add(ann.ActivationDescriptor("relu"), network.add_input(f32(), ""), name="y")
    network.add_input(s8(3), "unused")
    for source, name in ((y, "y"), (y, "y"), (x, "größe/x:0"), (np.uint8([7, 200]), "constant")):
        network.add_output(source, name)
    return network


def test_inputs_and_outputs_keep_their_order_and_names(path):
    ann.write_network(odd_bindings(), path)
    block = block_of(path)
    assert list(block["inputs"]) == ["größe/x:0", "input", "unused"]
    assert list(block["outputs"]) == ["y", "y_1", "größe/x:0_1", "constant"]


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_an_8_bit_cnn_takes_no_float_and_gives_the_same_bytes_each_time(path, dtype):
    ann.write_network(ann.read_network(mobilenet(dtype)), path, target="tosa")
    first = path.read_bytes()
    assert not has_floats(path)
    assert Op.TABLE in [operator["op"] for operator in block_of(path)["operators"]]
    ann.write_network(ann.read_network(mobilenet(dtype)), path, target="tosa")
    assert path.read_bytes() == first


def test_open_shapes_are_settled(path):
    network = ann.Network()
    x = network.add_input(f32(-1, 6), "x")
    network.add_output(deferred_reshape(network, x, network.add_constant(np.int64([-1, 3]))), "y")
    ann.write_network(network, path, input_shapes={"x": (4, 6)})
    assert {each["name"]: each["shape"].tolist() for each in block_of(path)["tensors"]} == {"x": [4, 6], "y": [8, 3]}


def test_one_error_lists_all_that_cannot_be_expressed(path):
    network = ann.Network()
    x = network.add_input(f32(4), "x")
    for name in ("first", "second"):
        x = network.add(ann.ElementwiseUnaryDescriptor("atan"), x, name=name)
    network.add_output(network.add(ann.TopKDescriptor(2), x, name="best")[0])
    network.add_output(positive_values(network, x))
    network.add_output(network.add_input(ann.TensorInfo((1,), "float64"), "wide"))
    counts = network.add_input(ann.TensorInfo((2,), "int64"))
    network.add_output(network.add(ann.ElementwiseBinaryDescriptor("floor_mod"), counts, np.int64([3])))
    state = network.add_state(f32(1), "memory")
    network.update_state(state, state)
    with pytest.raises(ann.UnsupportedError) as error:
        ann.write_network(network, path)
    causes = [
        "ATAN of float32 (2 layer(s), first 'first')",
        "TopK (1",
        "FLOOR_MOD of int64",
        "float64",
        "state",
        "computed data",
    ]
    assert [cause for cause in causes if cause not in str(error.value)] == []
    assert not path.exists()


def test_a_tosa_file_is_not_taken_for_a_model(path):
    ann.write_network(odd_bindings(), path)
    with pytest.raises(ann.ParseError, match="this is a TOSA file"):
        ann.load(path)


def test_the_float_ends_can_be_left_to_the_caller():
    network, image = with_float_ends(), noise(1, 3, 12, 12)
    bare = ann.load(ann.with_quantized_io(network))
    (source,), (result,) = bare.inputs, bare.outputs
    assert (source.name, source.dtype, result.name, result.dtype) == ("image", np.int8, "scores", np.int8)
    scores = result.dequantize(bare.run(source.quantize(image))[0])
    np.testing.assert_array_equal(scores, ann.load(network).run(image)[0])


def test_the_command_names_the_file_and_tells_the_scales(path):
    source = path.with_suffix(".armnn")
    ann.write_network(with_float_ends(), source)
    assert armnn_py("convert", str(source), "--target", "tosa").status == 0
    assert has_floats(path)
    result = armnn_py("convert", str(source), str(path), "--quantized-io")
    assert "output 'scores' is int8, Quantization(scale=0.00390625, zero_point=-128)" in result.err
    assert not has_floats(path)


@needs_tools
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_a_tflite_model_on_the_reference_model(tosa, dtype):
    tosa.check(ann.read_network(mobilenet(dtype)), steps=2)


@needs_tools
def test_other_networks_on_the_reference_model(tosa):
    tosa.check(odd_bindings())
    tosa.check(with_float_ends())


@needs_tools
@pytest.mark.parametrize("accelerator", ["ethos-u55-128", "ethos-u85-256"])
def test_vela_puts_every_operator_on_the_npu(path, accelerator):
    ann.write_network(ann.with_quantized_io(with_float_ends()), path)
    assert "CPU operators = 0 " in compile_with_vela(path, accelerator)


@needs_tools
@pytest.mark.parametrize(("weight_scale", "needs_floats"), [(1e-15, False), (1.0, True)])
def test_a_bias_at_the_end_of_int32_does_not_wrap(tosa, weight_scale, needs_floats):
    network = ann.Network()
    x = network.add_input(s8(1, 4, scale=1.0, zero_point=0))
    weights = network.add_constant(np.full((4, 1), -100, np.int8), ann.Quantization(weight_scale))
    network.add_output(network.add(ann.FullyConnectedDescriptor(True), x, weights, np.int32([-(2**31)])))
    tosa.check(network, [np.full((1, 4), 100, np.int8)])
    assert has_floats(tosa.folder / "model.tosa") == needs_floats
