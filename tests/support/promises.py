"""Holds CpuAcc's results, on every instruction set and on one thread and three, to the promises in docs/numbers.md."""

import numpy as np

from armnn_py.backends.accelerated import available_instruction_sets
from armnn_py.graph import Network, TensorInfo
from tests.support.accelerated import compile_network, guarded, run_reference
from tests.support.planting import assert_same_bits, assert_within_own_terms


def network_of(descriptor, inputs, constants=()):
    network = Network()
    slots = [network.add_input(TensorInfo(x.shape, x.dtype)) for x in inputs]
    network.add_output(network.add(descriptor, *slots, *map(network.add_constant, constants)))
    return network


def results_everywhere(network, inputs, **options):
    """Each instruction set's result, which must be the same bits on one thread and on three; and the kernels used."""
    results, kernels = [], set()
    for isa in available_instruction_sets():
        workloads = [compile_network(network, isa, threads, **options) for threads in (1, 3)]
        alone, shared = (workload([guarded(x) for x in inputs])[0] for workload in workloads)
        assert_same_bits(shared, alone)
        results.append(alone)
        kernels |= {step.kernel.rsplit("_", 2)[0] for step in workloads[0].steps}
    return results, kernels


def in_float64(descriptor, inputs, constants, change=np.positive):
    inputs, constants = ([change(each.astype(np.float64)) for each in arrays] for arrays in (inputs, constants))
    with np.errstate(invalid="ignore"):
        return run_reference(network_of(descriptor, inputs, constants), inputs)[0]


def check_own_terms(descriptor, inputs, constants=()):
    """For a layer whose outputs are sums of products. Returns the kernels used."""
    exact, magnitudes = (in_float64(descriptor, inputs, constants, change) for change in (np.positive, np.abs))
    results, kernels = results_everywhere(network_of(descriptor, inputs, constants), inputs)
    for result in results:
        assert_within_own_terms(result, exact, magnitudes, 1e-4 if result.dtype == np.float32 else 2e-2)
    return kernels
