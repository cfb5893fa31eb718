import re
from pathlib import Path

import numpy as np
import pytest

import armnn_py as ann
from tests.support.command import armnn_py, refusal
from tests.support.tflite import ModelBuilder


def test_the_converted_model_has_the_chosen_shape_and_the_same_results():
    result = armnn_py("convert", "float.tflite", "--input-shape", "image=2,32,32,3")
    assert "fixed at [2, 32, 32, 3]" in result.err
    batch = np.concatenate([np.load("x.npy"), -np.load("x.npy")])
    np.testing.assert_allclose(ann.load("float.armnn").run(batch), ann.load("float.tflite").run(batch), atol=1e-5)


def test_nothing_is_replaced_by_accident():
    assert armnn_py("convert", "float.tflite", "-o", "float.armnn").status == 0
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "exists" in refusal("convert", "float.tflite")
    assert "would replace" in refusal("convert", "float.armnn", "float.armnn")
    assert "only .armnn and .tosa files" in refusal("convert", "float.tflite", "int8.tflite")
    assert "1999" in refusal("convert", "int8.tflite", "float.armnn", "--target", "1999")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("command", ["convert", "bench", "profile", "compare"])
def test_an_open_height_and_width_are_asked_for(command):
    builder = ModelBuilder()
    Path("open.tflite").write_bytes(builder.finish(builder.operator("NEG", [builder.input([-1, -1, -1, 3])])))
    assert re.search(r"--input-shape \S*=1,N,N,3", refusal(command, "open.tflite"))
    assert not Path("open.armnn").exists()


def test_an_open_batch_is_one():
    assert "fixed at [1, 32, 32, 3]" in armnn_py("convert", "float.tflite").err
