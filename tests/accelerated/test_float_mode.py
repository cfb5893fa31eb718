"""Kernels have a floating-point mode of their own, and the caller keeps its."""

import ctypes
import ctypes.util
import platform

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.backends.accelerated import available_instruction_sets
from tests.support.accelerated import as_seen_by, compile_network
from tests.support.tensors import one_layer

ARM_MACHINES = ("aarch64", "arm64", "armv6l", "armv7l", "armv8l")
ROUND_UPWARD = {"x86_64": 0x800, **dict.fromkeys(ARM_MACHINES, 0x400000)}.get(platform.machine())

pytestmark = pytest.mark.skipif(ROUND_UPWARD is None, reason="this architecture's mode is left alone")
everywhere = pytest.mark.parametrize(
    ("isa", "threads"), [(isa, threads) for isa in available_instruction_sets() for threads in (1, 4)]
)


def product(isa, threads, x):
    info = ann.TensorInfo(x.shape)
    return compile_network(one_layer(ann.MultiplicationDescriptor(), info, info), isa, threads)


@everywhere
def test_denormals_are_kept_wherever_the_instructions_can(isa, threads):
    x = np.full(200_000, 1e-20, np.float32)
    workload, squares = product(isa, threads, x), x * x
    assert squares.all()
    np.testing.assert_array_equal(workload([x, x])[0], as_seen_by(isa, squares))
    np.testing.assert_array_equal(workload([squares, 1 / x])[0], as_seen_by(isa, squares) * (1 / x))


@everywhere
def test_the_callers_rounding_is_neither_used_nor_changed(isa, threads):
    x = np.linspace(1, 2, 200_000, dtype=np.float32)
    nearest, workload, libm = x * x, product(isa, threads, x), ctypes.CDLL(ctypes.util.find_library("m") or "libm.so.6")
    assert libm.fesetround(ROUND_UPWARD) == 0
    try:
        (result,), upward = workload([x, x]), x * x
    finally:
        libm.fesetround(0)
    np.testing.assert_array_equal(result, nearest)
    assert (upward > nearest).any()
