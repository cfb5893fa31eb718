"""What `run` and `inspect` make of the names, properties and detections in a file."""

from pathlib import Path

import numpy as np
import pytest

import armnn_py as ann
from tests.support.command import armnn_py, refusal, report
from tests.support.onnx import helper, onnx, parse


def save_classifier(**properties):
    proto = parse("g (float[batch, 3] x) => (float[batch, 3] y) { y = Relu(x) }")
    helper.set_model_props(proto, properties)
    onnx.save(proto, "model.onnx")
    np.save("row.npy", np.float32([[1, 3, 2]]))


def test_inspect_shows_properties_and_the_names_of_dimensions():
    save_classifier(author="me\nand you", alphabet="x" * 5000)
    text, facts = armnn_py("inspect", "model.onnx").out, report("inspect", "model.onnx")
    assert "'x' float32[batch, 3]" in text
    assert "author: me\\nand you" in text
    assert max(map(len, text.splitlines())) < 300
    assert facts["properties"] == {"author": "me\nand you", "alphabet": "x" * 5000}
    assert facts["outputs"][0]["dimension_names"] == ["batch", None]


@pytest.mark.parametrize(
    "properties",
    [
        {"names": "{0: '0 cat', 1: '2 dogs', 2: '1 owl'}"},
        {"id2label": '{"2": "1 owl", "0": "0 cat", "1": "2 dogs"}'},
        {"Classes": "3", "labels": '["0 cat", "2 dogs", "1 owl"]'},
        {"class_names": "0 cat, 2 dogs, 1 owl"},
        {"labels": "0 cat\r\n2 dogs\r\n1 owl\r\n"},
    ],
)
def test_class_names_among_the_properties_are_labels(properties):
    save_classifier(**properties)
    assert ann.load("model.onnx").metadata["labels"] == ["0 cat", "2 dogs", "1 owl"]
    (ranking,) = report("run", "model.onnx", "row.npy")["outputs"][0]["top"]
    assert [each["label"] for each in ranking] == ["2 dogs", "1 owl", "0 cat"]


@pytest.mark.parametrize("text", ["", "80", "{0: 'cut", "{999999999: 'far'}", '{"a": {"b": 1}}'])
def test_a_property_that_lists_no_classes_is_only_a_property(text):
    save_classifier(names=text)
    assert "labels" not in ann.load("model.onnx").metadata


@pytest.fixture
def detector():
    """Finds class 1 and then class 0, and gives its outputs in the order of TensorFlow 2."""
    network = ann.Network()
    scores = network.add_input(ann.TensorInfo((1, 2, 3)), "x")
    anchors = np.float32([[0.5, 0.25, 0.2, 0.1], [0.5, 0.75, 0.4, 0.2]])
    descriptor = ann.DetectionPostProcessDescriptor(4, 1, 1, 0.1, 0.5, 2, False, 1, 1, 1, 1)
    made = network.add(descriptor, np.zeros((1, 2, 4), np.float32), scores, anchors)
    for index in (2, 0, 3, 1):
        network.add_output(made[index], f"result{index}")
    ann.write_network(network, "ssd.armnn")
    np.save("scene.npy", np.float32([[[0, 0.5, 0], [0, 0, 0.75]]]))
    np.save("empty.npy", np.zeros((1, 2, 3), np.float32))
    return "ssd.armnn"


@pytest.mark.parametrize("labels", ["cat\ndog\n", "???\ncat\ndog\n"])
def test_an_ssd_prints_its_detections(detector, labels):
    Path("labels.txt").write_text(labels)
    found = report("run", detector, "scene.npy", "--labels", "labels.txt")["detections"]
    assert [(each["label"], each["class"], each["score"]) for each in found] == [("dog", 1, 0.75), ("cat", 0, 0.5)]
    assert found[0]["box"] == pytest.approx({"left": 0.65, "top": 0.3, "right": 0.85, "bottom": 0.7})
    last = armnn_py("run", detector, "scene.npy", "--labels", "labels.txt", "--top", 1).out.splitlines()[-1]
    assert last.split() == ["0.7500", "1", "0.650", "0.300", "0.850", "0.700", "dog"]


def test_an_empty_scene_and_labels_of_another_model(detector):
    assert armnn_py("run", detector, "empty.npy").out.splitlines()[-1] == "no detections"
    Path("labels.txt").write_text("a\nb\nc\nd\n")
    assert "has 4 labels, but the model has 2 classes" in refusal(
        "run", detector, "scene.npy", "--labels", "labels.txt"
    )
