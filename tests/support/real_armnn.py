"""Debian's Arm NN 20.08 as an oracle, through the small runner in ../shared/tools."""

import atexit
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

from armnn_py.formats.armnn import read
from tests.support.shared import SHARED

_RUNNER = SHARED / "tools" / "armnn_oracle.cpp"

needs_real_armnn = pytest.mark.skipif(
    not (_RUNNER.exists() and Path("/usr/include/armnn/ArmNN.hpp").exists() and shutil.which("g++")),
    reason="needs ../shared, g++, libarmnn-dev and libarmnn-cpuref-backend22",
)


@functools.cache
def _runner():
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    command = ["g++", "-std=c++14", "-w", _RUNNER, "-o", folder / "runner", "-larmnn", "-larmnnSerializer"]
    subprocess.run(command, check=True)
    return folder / "runner"


def run_on_real_armnn(data, inputs):
    """The outputs of a .armnn file, in the order of their binding ids."""
    network = read(data)
    given = zip(network.inputs, inputs, strict=True)
    # Arm NN removes an input that nobody reads.
    arrays = {f"in{layer.descriptor.binding_id}": array for layer, array in given if layer.output.consumers}
    outputs = {f"out{layer.descriptor.binding_id}": layer.inputs[0].info for layer in network.outputs}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model").write_bytes(data)
        for file, array in arrays.items():
            (folder / file).write_bytes(array.tobytes())
        command = [_runner(), folder / "model", folder, *arrays, *outputs]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        assert done.returncode == 0, f"Arm NN ended with {done.returncode}: {done.stderr}{done.stdout}"
        return [np.fromfile(folder / file, info.dtype).reshape(info.shape) for file, info in outputs.items()]
