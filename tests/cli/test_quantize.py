from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import armnn_py as ann
from tests.support.command import armnn_py, refusal, report
from tests.support.small_networks import mobilenet, noise

SHAPE = (1, 32, 32, 3)


@pytest.fixture
def photos():
    Path("photos/more").mkdir(parents=True)
    for seed, name in enumerate(("a.png", "b.jpg", "more/c.png")):
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (40, 50, 3), np.uint8)).save(f"photos/{name}")
    return "photos"


def test_a_folder_of_photos_makes_a_small_file(photos):
    Path("photos/labels.txt").write_text("cat\n")
    result = armnn_py("quantize", "float.tflite", photos, "-o", "small.armnn", terminal=True)
    assert result.status == 0
    assert "on 3 sample(s)" in result.out
    assert "wrote small.armnn" in result.out
    assert "skipped photos/labels.txt" in result.err
    assert "[....." in result.err
    assert ann.load("small.armnn").run(noise(*SHAPE))[0].dtype == np.float32
    assert any(layer.type == "Quantize" for layer in ann.read_network("small.armnn"))


@pytest.mark.parametrize("stack", [(5, 16, 16, 3), (5, 1, 16, 16, 3)])
def test_an_array_may_stack_the_samples(stack):
    ann.write_network(mobilenet(), "fixed.armnn")
    np.save("stack.npy", noise(*stack))
    assert report("quantize", "fixed.armnn", "stack.npy", "-o", "small.armnn")["samples"] == 5


def test_refusals_name_the_cause_and_write_nothing(photos):
    np.save("bad.npy", np.full(SHAPE, np.nan, np.float32))
    Path("empty").mkdir()
    command = ("quantize", "float.tflite", "-o", "small.armnn")
    assert "bad.npy: input" in refusal(*command, "x.npy", "bad.npy")
    assert "holds NaN" in refusal(*command, "bad.npy")
    assert "there are no samples in empty" in refusal(*command, "empty")
    assert "there are no samples" in refusal(*command)
    assert "No such file" in refusal(*command, "absent")
    assert "nothing to quantise" in refusal("quantize", "int8.tflite", photos, "-o", "small.armnn")
    assert "which this command reads" in refusal("quantize", "float.tflite", photos, "-o", "photos/a.png")
    assert not Path("small.armnn").exists()


def test_compare_finds_where_a_second_file_leaves_the_first():
    network = mobilenet()
    ann.write_network(network, "float.armnn")
    small = ann.quantize(network, [noise(1, 16, 16, 3, seed=seed) for seed in range(16)], tolerance=np.inf)
    ann.write_network(small, "small.armnn")
    np.save("y.npy", noise(1, 16, 16, 3))
    sound = report("compare", "float.armnn", "small.armnn", "y.npy", "--tolerance", 0.1)
    convolutions = [layer for layer in small if "Convolution" in layer.type]
    assert sum("Convolution" in row["type"] for row in sound["layers"]) == len(convolutions)
    assert sound["first_departure"] is None
    assert 0 < sound["outputs"][0]["error"] < 0.1

    victim = convolutions[2]
    victim.name, weights = "victim", victim.inputs[1]
    small.reconnect(victim.input_slots[1], small.add_constant(weights.value & np.int8(-32), weights.info.quantization))
    ann.write_network(small, "coarse.armnn")
    result = armnn_py("compare", "float.armnn", "coarse.armnn", "y.npy", "--tolerance", 0.1, "--check")
    assert result.status == 3
    assert result.out.splitlines()[-1].endswith("'victim'")
    later = report("compare", "float.armnn", "coarse.armnn", "y.npy")["layers"][-6:]
    assert all(row["own"]["error"] < row["accumulated"]["error"] / 2 for row in later)


def test_compare_refuses_files_of_different_models():
    ann.write_network(mobilenet(), "other.armnn")
    assert "the second model's input" in refusal("compare", "float.tflite", "other.armnn", "x.npy")


def test_compare_takes_open_sizes_from_the_second_file():
    assert armnn_py("convert", "float.tflite", "three.armnn", "--input-shape", "3,32,32,3").status == 0
    assert report("compare", "float.tflite", "three.armnn")["preparation"] == [
        "inputs: seeded random float32[3, 32, 32, 3]"
    ]


def test_compare_does_not_blame_a_tail_that_the_activation_flattens():
    network = ann.Network()
    x = network.add_input(ann.TensorInfo((64, 16)), "x")
    logits = network.add(ann.FullyConnectedDescriptor(), x, noise(16, 16) * np.float32([1] * 15 + [0]), name="dense")
    offset = ann.FullyConnectedDescriptor(bias_enabled=True)
    logits = network.add(offset, logits, np.eye(16, dtype=np.float32), np.float32([0] * 15 + [-40]), name="offset")
    network.add_output(network.add(ann.ActivationDescriptor("sigmoid"), logits, name="sigmoid"), "y")
    ann.write_network(network, "float.armnn")
    ann.write_network(ann.quantize(network, [noise(64, 16, seed=seed) for seed in range(8)]), "small.armnn")
    found = report("compare", "float.armnn", "small.armnn")
    assert found["layers"][-1]["name"] == "offset"
    assert found["first_departure"] is None
