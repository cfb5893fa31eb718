import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import armnn_py as ann
from tests.support.shared import SHARED, needs_shared
from tests.support.tflite import mobilenet

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, *arguments):
    done = subprocess.run([sys.executable, EXAMPLES / name, *arguments], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_classify_reads_the_sample_digit():
    assert example("classify.py")[0].endswith("seven")


@needs_shared
def test_classify_knows_a_macaw():
    files = ("mobilenet_v1_025_224_float.tflite", "parrot.jpg", "imagenet_labels.txt")
    assert example("classify.py", *(SHARED / "models" / name for name in files))[0].endswith("macaw")


def test_detect_draws_the_box_where_the_model_says(tmp_path):
    network = ann.Network()
    network.add_input(ann.TensorInfo((1, 8, 8, 3)), "photo")
    descriptor = ann.DetectionPostProcessDescriptor(
        max_detections=1, num_classes=2, nms_iou_threshold=0.5, scale_x=1, scale_y=1, scale_w=1, scale_h=1
    )
    anchor = np.float32([[0.5, 0.25, 0.5, 0.3]])  # centre y and x, height, width
    results = network.add(descriptor, np.zeros((1, 1, 4), np.float32), np.float32([[[0, 0.1, 0.9]]]), anchor)
    for index in (2, 0, 3, 1):
        network.add_output(results[index])
    ann.write_network(network, tmp_path / "detector.armnn")
    Image.new("RGB", (200, 100)).save(tmp_path / "photo.png")

    lines = example("detect.py", tmp_path / "detector.armnn", tmp_path / "photo.png", "--output", tmp_path / "out.png")
    assert lines[0] == "1 90% [20, 25, 80, 75]"
    assert Image.open(tmp_path / "out.png").getbbox() == (20, 25, 81, 76)


@pytest.mark.skipif(not os.getenv("ARMNN_PY_TEST_DOWNLOADS"), reason="set ARMNN_PY_TEST_DOWNLOADS=1 to fetch MiniLM")
def test_sentence_similarity_finds_the_paraphrase():
    ranking = [line.split(maxsplit=1) for line in example("sentence_similarity.py", "--quantized")[1:]]
    assert ranking[0][1] == "My Raspberry Pi is overheating."
    assert float(ranking[0][0]) > float(ranking[1][0]) + 0.2


def test_a_local_dask_cluster_gives_the_serial_scores(tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "model.tflite").write_bytes(mobilenet("int8"))
    items = np.random.default_rng(0).integers(-128, 128, (150, 32, 32, 3), np.int8)
    np.save(tmp_path / "items.npy", items)
    example("score_on_dask.py", tmp_path / "model.tflite", tmp_path / "items.npy", "--output", tmp_path / "scores.npy")
    model = ann.load(tmp_path / "model.tflite")
    serial = [model.outputs[0].dequantize(model.run(item[None])[0][0]) for item in items]
    np.testing.assert_array_equal(np.load(tmp_path / "scores.npy"), serial)
