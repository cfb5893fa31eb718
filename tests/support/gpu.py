"""Runs a network on GpuAcc alone, without the optimizer's passes, and compares it with CpuRef."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import armnn_py as ann
from tests.support.accelerated import assert_close, random_values, run_reference

GPU = ann.get_backend("GpuAcc")
DTYPES = ("float32", "float16", "int8", "uint8")


@pytest.fixture
def device():
    """Without a device the test is skipped, unless one was asked for."""
    if reason := GPU.absence():
        (pytest.fail if os.environ.get("ARMNN_PY_OPENCL_DEVICE") else pytest.skip)(reason)


def workload_of(network):
    layers = [layer for layer in network if layer.type not in ("Input", "Output")]
    assert [reason for layer in layers if (reason := GPU.refusal(layer))] == []
    input_slots = [layer.output.consumers[0] for layer in network.inputs]
    view = ann.SubgraphView(layers, input_slots, [layer.inputs[0] for layer in network.outputs])
    (pair,) = GPU.optimize_subgraph(view, ann.OptimizerOptions()).substitutions
    return pair.replacement_subgraph.layers[0].descriptor.workload


def random_inputs(network, seed=0):
    rng = np.random.default_rng(seed)
    return [random_values(layer.output.info, rng) for layer in network.inputs]


def check(network, inputs=None, *, steps=1, tolerance=None):
    """Returns the kernels that ran."""
    inputs = random_inputs(network) if inputs is None else inputs
    workload, expected = workload_of(network), run_reference(network, inputs)
    for got, want, layer in zip(workload(inputs), expected, network.outputs, strict=True):
        assert_close(got, want, layer.inputs[0].info, steps=steps, tolerance=tolerance)
    return [step.kernel for step in workload.steps]


def check_exactly(network, inputs=None):
    inputs = random_inputs(network) if inputs is None else inputs
    for got, want in zip(workload_of(network)(inputs), run_reference(network, inputs), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def run_python(program, **environment):
    """In a new process, whose driver is not started yet. None unsets a variable. Returns all that it printed."""
    done = subprocess.run(
        [sys.executable, "-Wignore::DeprecationWarning", "-c", textwrap.dedent(program)],
        env={name: value for name, value in (os.environ | environment).items() if value is not None},
        cwd=Path(__file__).parents[2],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout
