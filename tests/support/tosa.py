"""Arm's TOSA reference model and Vela, which `make tosa-tools` puts in an environment of their own."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import armnn_py as ann
from tests.support.accelerated import assert_close, random_values

_NAMED = os.environ.get("ARMNN_PY_TEST_TOSA_TOOLS")
TOOLS = Path(_NAMED or Path(sys.prefix, "tosa"), "bin").absolute()
needs_tools = pytest.mark.skipif(not (_NAMED or TOOLS.exists()), reason="run `make tosa-tools`")


class ReferenceModel:
    """One process serves many graphs. A bad one can abort it."""

    def __init__(self, folder):
        self.folder, self._worker = folder, None

    def close(self):
        if self._worker:
            self._worker.communicate()

    def run(self, network, inputs):
        """uint8 results come back as int8 of the same bytes."""
        ann.write_network(network, self.folder / "model.tosa", target="tosa")
        np.savez(self.folder / "inputs.npz", *inputs)
        if self._worker is None or self._worker.poll() is not None:
            command = [TOOLS / "python", "-I", Path(__file__).with_name("tosa_worker.py")]
            self._worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print(self.folder, file=self._worker.stdin, flush=True)
        if "TOSA_VALID" not in (status := self._worker.stdout.readline()):
            self.close()
            pytest.fail(f"the reference model says: {status or 'nothing'}")
        with np.load(self.folder / "outputs.npz") as outputs:
            return list(outputs.values())

    def check(self, network, inputs=None, *, steps=1, tolerance=None):
        """Compares with CpuRef."""
        if inputs is None:
            rng = np.random.default_rng(0)
            inputs = [random_values(layer.output.info, rng) for layer in network.inputs]
        results, expected = self.run(network, inputs), ann.load(network, backends="CpuRef").run(inputs)
        for got, want, layer in zip(results, expected, network.outputs, strict=True):
            got = got.view(np.uint8) if want.dtype == np.uint8 else got
            want = want.astype(np.int32) if want.dtype == np.int64 else want
            assert_close(got, want, layer.inputs[0].info, steps=steps, tolerance=tolerance)


@pytest.fixture(scope="session")
def tosa(tmp_path_factory):
    model = ReferenceModel(tmp_path_factory.mktemp("tosa"))
    yield model
    model.close()


def compile_with_vela(path, accelerator):
    """Returns its report."""
    command = [TOOLS / "vela", "--accelerator-config", accelerator, "--output-dir", path.parent, path]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
