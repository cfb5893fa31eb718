import importlib.util
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.backends import registry
from tests.support.shared import SHARED, needs_shared
from tests.support.small_networks import mobilenet, noise

EXAMPLE = Path(__file__).parents[2] / "examples" / "pointwise_backend"


@pytest.fixture(scope="module", autouse=True)
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    offline = ["--no-build-isolation", "--no-index"] if importlib.util.find_spec("flit_core") else []
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", *offline, "--target", folder, EXAMPLE],
        check=True,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setattr(registry, "_backends", {})
        yield


def run_shared(source):
    model = ann.load(source, backends=("Pointwise", "CpuAcc"))
    image = noise(*(abs(size) for size in model.inputs[0].shape))
    (expected,) = ann.load(source).run(image)
    np.testing.assert_allclose(model.run(image)[0], expected, atol=1e-4 * abs(expected).max())
    return model.profile(image)


def test_it_fuses_its_pattern_and_shares_a_network_with_cpuacc():
    steps = run_shared(mobilenet())
    assert [step.layers for step in steps if step.backend == "Pointwise"] == [
        *(("expand0", "relu0"), ("project0",)),
        *(("expand1", "relu1"), ("project1",)),
    ]
    assert {step.backend for step in steps} == {"Pointwise", "CpuAcc"}


@needs_shared
def test_it_shares_a_real_mobilenet():
    steps = run_shared(SHARED / "models" / "mobilenet_v1_025_224_float.tflite")
    assert sum((step.kernel, step.backend) == ("PreCompiled", "Pointwise") for step in steps) == 13
