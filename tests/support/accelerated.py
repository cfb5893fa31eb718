"""Runs a network on CpuAcc alone, in every way that can change the code path, and compares it with CpuRef."""

import ctypes
import mmap
import os
import pickle
from unittest import mock

import numpy as np

from armnn_py.backends.accelerated import CpuAcc, available_instruction_sets
from armnn_py.backends.accelerated.plan import steps
from armnn_py.backends.reference import CpuRef
from armnn_py.graph import ConstantDescriptor, InputDescriptor, OutputDescriptor
from armnn_py.graph.expendable import ExpendableConstant
from armnn_py.graph.subgraph import SubgraphView
from armnn_py.options import BackendOptions, OptimizerOptions

_libc = ctypes.CDLL(None)


def most_tasks(step_list, cycles):
    return step_list.threads * steps.TASKS_PER_THREAD if step_list.threads > 1 else 1


def room_before_guard_page(size):
    """Whole pages of bytes, between two that cannot be touched."""
    page = mmap.PAGESIZE
    size = -(-size // page) * page
    memory = np.frombuffer(mmap.mmap(-1, size + 2 * page, mmap.MAP_PRIVATE), np.uint8)
    for guard in (0, page + size):
        assert _libc.mprotect(ctypes.c_void_p(memory.ctypes.data + guard), ctypes.c_size_t(page), 0) == 0
    return memory[page : page + size]


def guarded(array, at_end=True):
    """A copy that ends, or starts, at a page that cannot be touched."""
    memory = room_before_guard_page(array.nbytes)
    start = len(memory) - array.nbytes if at_end else 0
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def random_values(info, rng):
    if info.dtype.kind == "f":
        return rng.standard_normal(info.shape).astype(info.dtype)
    if info.dtype.kind == "b":
        return np.asarray(rng.random(info.shape) < 0.5)
    limits = np.iinfo(info.dtype)
    return np.asarray(rng.integers(max(limits.min, -30000), min(limits.max, 30000), info.shape, info.dtype, True))


def as_seen_by(isa, values):
    """ARMv7's NEON takes a denormal for zero, and gives zero for one."""
    return values * (np.abs(values) >= np.finfo(np.float32).tiny) if isa == "armv7" else values


def run_reference(network, inputs):
    values = {layer.output: array for layer, array in zip(network.inputs, inputs, strict=True)}
    for layer in network:
        if not isinstance(layer.descriptor, InputDescriptor | OutputDescriptor):
            results = CpuRef().create_workload(layer)([values[slot] for slot in layer.inputs])
            values.update(zip(layer.outputs, results, strict=True))
    return [values[layer.inputs[0]] for layer in network.outputs]


def compile_network(network, isa=None, threads=1, **options):
    """The whole network as one workload, without the optimizer's passes. Even tiny steps are shared among threads."""
    backend = CpuAcc()
    layers = [layer for layer in network if not isinstance(layer.descriptor, InputDescriptor | OutputDescriptor)]
    assert [reason for layer in layers if (reason := backend.refusal(layer))] == []
    input_slots = [layer.output.consumers[0] for layer in network.inputs]
    view = SubgraphView(layers, input_slots, [layer.inputs[0] for layer in network.outputs])
    settings = OptimizerOptions(model_options=[BackendOptions("CpuAcc", {"NumberOfThreads": threads, **options})])
    with (
        mock.patch.dict(os.environ, ARMNN_PY_ISA=isa or ""),
        mock.patch.object(steps.StepList, "tasks_for", most_tasks),
    ):
        (pair,) = backend.optimize_subgraph(view, settings).substitutions
    return pair.replacement_subgraph.layers[0].descriptor.workload


def released_values(network, isa=None):
    """Packs a network's weights. Gives each constant that this freed, as it was and as a pickle then holds it."""
    constants = [layer for layer in network if isinstance(layer.descriptor, ConstantDescriptor)]
    before = [layer.descriptor.value for layer in constants]
    for layer in constants:
        layer.descriptor = ExpendableConstant(layer.descriptor.value)
    compile_network(network, isa)
    pairs = zip(before, (layer.descriptor for layer in constants), strict=True)
    return [(value, pickle.loads(pickle.dumps(each)).value) for value, each in pairs if each.is_dropped]


def assert_close(got, want, info, *, steps=1, tolerance=None):
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    if info.dtype.kind == "f":
        tolerance = tolerance or (1e-4 if info.dtype == np.float32 else 1e-2)
        largest = np.abs(want[np.isfinite(want)]).max(initial=0)
        np.testing.assert_allclose(got.astype(np.float64), want, rtol=0, atol=tolerance * float(largest) + 1e-30)
    elif info.quantization:
        assert np.abs(got.astype(np.int64) - want).max() <= steps
    else:
        np.testing.assert_array_equal(got, want)


def check_against_reference(network, inputs=None, *, steps=1, tolerance=None, seed=0, **options):
    """Checks every instruction set, on one thread and on three, with arrays against guard pages.

    8-bit results must be the same bytes in all runs. Returns the kernels of the last plan.
    """
    if inputs is None:
        rng = np.random.default_rng(seed)
        inputs = [random_values(layer.output.info, rng) for layer in network.inputs]
    expected, first = run_reference(network, inputs), None
    for isa in available_instruction_sets():
        for threads in (1, 3):
            workload, at_end = compile_network(network, isa, threads, **options), threads == 1
            out = [guarded(np.full_like(array, 77), at_end) for array in expected]
            workload([guarded(array, at_end) for array in inputs], out)
            first = first or out
            for got, want, earlier, layer in zip(out, expected, first, network.outputs, strict=True):
                info = layer.inputs[0].info
                assert_close(got, want, info, steps=steps, tolerance=tolerance)
                if info.dtype.itemsize == 1:
                    np.testing.assert_array_equal(got, earlier, f"{isa} on {threads} thread(s) differs")
    return [step.kernel.rsplit("_", 1)[0] for step in workload.steps]
