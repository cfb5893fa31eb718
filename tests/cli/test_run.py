from pathlib import Path

import numpy as np
import pytest

import armnn_py as ann
from tests.support.command import armnn_py, identity_model, refusal, report
from tests.support.shared import SHARED, needs_shared


def test_it_ranks_and_saves_what_the_model_gives():
    (scores,) = ann.load("float.tflite").run(np.load("x.npy"))
    Path("labels").write_text("\n".join("abcdefghij"))
    (output,) = report("run", "float.tflite", "--top", 2, "x.npy", "--labels", "labels", "--output", "y.npz")["outputs"]
    best = np.argsort(-scores[0])[:2]
    assert output["top"] == [[{"class": k, "label": "abcdefghij"[k], "score": scores[0, k]} for k in best]]
    np.testing.assert_array_equal(np.load("y.npz")["scores"], scores)


@needs_shared
@pytest.mark.parametrize(
    "model", ["mobilenet_v2_224_int8.tflite", "mobilenet_v2_224_uint8.tflite", "shufflenet_v2_qoperator.onnx"]
)
def test_a_real_model_puts_the_macaw_first(model):
    files = SHARED / "models"
    lines = armnn_py(
        "run", files / model, files / "parrot.jpg", "--labels", files / "imagenet_labels.txt"
    ).out.splitlines()
    assert "resized from 512x929 to 224x224" in lines[0]
    assert lines[3].endswith("macaw")


def test_real_values_for_a_quantised_input_need_a_flag():
    assert "add --quantize" in refusal("run", "int8.tflite", "x.npy")
    report("run", "int8.tflite", "x.npy", "--quantize", "--dequantize", "--output", "y.npz")
    model = ann.load("int8.tflite")
    (stored,) = model.run(model.inputs[0].quantize(np.load("x.npy")))
    np.testing.assert_array_equal(np.load("y.npz")["scores"], model.outputs[0].dequantize(stored))


def test_bad_arrays_are_refused():
    np.save("small.npy", np.zeros((1, 8, 8, 3), np.float32))
    assert "got float32[1, 8, 8, 3]" in refusal("run", "float.tflite", "small.npy")
    np.save("objects.npy", np.array([{}]))
    assert "objects.npy: this numpy file" in refusal("run", "float.tflite", "objects.npy")
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:200])
    assert "cut.npy: this numpy file is damaged" in refusal("run", "float.tflite", "cut.npy")
    assert "1 input(s) but got 0 file(s)" in refusal("run", "float.tflite")


def test_several_inputs_come_in_order_or_by_name():
    network = ann.Network()
    a, b = (network.add_input(ann.TensorInfo((2,)), name) for name in "ab")
    network.add_output(network.add(ann.SubtractionDescriptor(), a, b), "y")
    ann.write_network(network, "minus.armnn")
    five, one = np.float32([5, np.inf]), np.float32([1, 1])
    np.save("a.npy", five)
    np.save("b.npy", one)
    np.savez("named.npz", b=one, a=five)
    np.savez("ordered.npz", five, one)
    np.savez("other.npz", p=five, q=one)
    for files in (["a.npy", "b.npy"], ["named.npz"], ["ordered.npz"]):
        assert report("run", "minus.armnn", *files)["outputs"][0]["values"] == [4, "inf"]
    assert "holds 'p', 'q', not 'a' float32[2], 'b'" in refusal("run", "minus.armnn", "other.npz")


@pytest.mark.parametrize(
    ("names", "keys"),
    [(["file", "a/b:0"], ["file", "a/b:0"]), (["y", "y"], ["output_0", "output_1"]), (["../up"], ["output_0"])],
)
def test_saved_outputs_keep_their_names_where_that_is_safe(names, keys):
    report("run", identity_model("same.armnn", ann.TensorInfo((1, 32, 32, 3)), names), "x.npy", "--output", "y.npz")
    assert list(np.load("y.npz")) == keys


def test_a_name_cannot_steer_the_terminal():
    result = armnn_py("inspect", identity_model("a\x1b[2J\n.armnn", ann.TensorInfo((1,)), ["\x1b[2J"]))
    assert "\\x1b[2J" in result.out
    assert "\x1b" not in result.out + refusal("run", "missing\x1b[2J\n")


def test_a_folder_streams_past_a_bad_file():
    Path("in/sub").mkdir(parents=True)
    for name in ("in/a.npy", "in/sub/ü z.npy", "in/.hidden.npy"):
        np.save(name, np.load("x.npy"))
    Path("in/b.jpg").write_text("not a photo")
    for _ in range(2):  # the second time, results lie among the inputs
        result = armnn_py("run", "float.tflite", "in", "--output", "in/results", terminal=True)
        assert [(each["file"], "error" in each) for each in result.records] == [
            ("in/a.npy", False),
            ("in/b.jpg", True),
            ("in/sub/ü z.npy", False),
        ]
    assert result.status == 1
    assert "0 of 3 files" in result.err
    assert result.err.endswith("2 of 3 files ran, 1 failed\n")
    assert np.load("in/results/sub/ü z.npy.npz")["scores"].tolist() == result.records[2]["outputs"][0]["values"]


def test_results_of_many_inputs_cannot_collide():
    assert "is a folder" in refusal("run", "float.tflite", "x.npy", "x.npy", "--output", "y.npz")
    assert "2 inputs would all be saved as" in refusal("run", "float.tflite", "x.npy", "x.npy", "--output", "out")
    Path("empty").mkdir()
    assert "no files in empty" in refusal("run", "float.tflite", "empty")
