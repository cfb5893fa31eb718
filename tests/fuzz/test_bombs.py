import inspect
import os
import re
from pathlib import Path

import numpy as np
import pytest

import armnn_py as ann
from tests.fuzz import bombs
from tests.support.onnx import Fed, floats, load, model, node
from tests.support.toy_backends import Picky

RESET_PEAK = Path("/proc/self/clear_refs")
BOMBS = [each for name, each in vars(bombs).items() if inspect.getmodule(each) is bombs and name[0] != "_"]


def peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def load_and_run(content):
    return ann.load(content).run([0, 0])


@pytest.mark.skipif(not os.access(RESET_PEAK, os.W_OK), reason="needs /proc")
@pytest.mark.parametrize("bomb", BOMBS, ids=lambda each: each.__name__)
def test_refusal_names_a_limit_and_takes_under_200_mb(bomb):
    content = bomb()
    RESET_PEAK.write_text("5")
    before = peak_bytes()
    with pytest.raises(ann.ArmnnError, match=r"raise armnn_py\.limits\.\w+|if you trust it, unpack it"):
        load_and_run(content) if bomb is bombs.endless_loop else ann.load(content)
    assert peak_bytes() - before < 200e6


def test_folding_is_bounded_when_shapes_come_with_the_call(monkeypatch):
    monkeypatch.setattr(ann.limits, "constant_bytes", 100_000)
    nodes = [node("Shape", "x", "shape"), node("Expand", "one shape", "t0")]
    nodes += [node("Add", f"t{at} one", f"t{at + 1}") for at in range(50)]
    proto = model(nodes, {"x": Fed(floats(2), [0]), "one": np.float32([1])}, "t50")
    assert load(proto).run(floats(1000))[0].tolist() == [51] * 1000  # by steps
    loaded = load(proto, backends=[Picky(), "CpuRef"])  # which takes plain sizes
    assert loaded.run(floats(2))[0].tolist() == [51, 51]
    with pytest.raises(ann.UnsupportedError, match="constant_bytes"):
        loaded.run(floats(1000))


def test_tables_add_up(monkeypatch):
    monkeypatch.setattr(ann.limits, "table_bytes", 8000)
    operands = {"start": np.int64(0), "stop": np.int64(600), "step": np.int64(1)}
    nodes = [node("Range", "start stop step", name) for name in "yz"]
    assert load(model(nodes[:1], operands)).run([])[0].size == 600
    with pytest.raises(ann.UnsupportedError, match=r"9,600 bytes.*table_bytes"):
        load(model(nodes, operands, "y z"))


def test_resampling_minutes_of_audio_is_no_bomb():
    ramp = np.linspace(0, 1, 90 * 16_000, dtype=np.float32)
    operands = {"x": Fed(ramp[None, None]), "roi": np.float32([]), "scales": np.float32([1, 1, 3])}
    (y,) = load(model([node("Resize", "x roi scales", "y", mode="linear")], operands)).run(ramp[None, None])
    assert np.abs(y.ravel() - np.linspace(0, 1, 3 * ramp.size)).max() < 1e-5
