from pathlib import Path

import numpy as np
import pytest

from tests.support.tflite import mobilenet


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test works in a folder with a float model of open batch, an int8 one and an input."""
    monkeypatch.chdir(tmp_path)
    Path("float.tflite").write_bytes(mobilenet(batch=-1))
    Path("int8.tflite").write_bytes(mobilenet("int8"))
    np.save("x.npy", np.random.default_rng(0).uniform(-1, 1, (1, 32, 32, 3)).astype(np.float32))
