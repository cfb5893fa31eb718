"""CpuAcc: compiles subgraphs to plans of C kernels."""

from armnn_py.backends.accelerated.backend import CpuAcc
from armnn_py.backends.accelerated.plan.target import available_instruction_sets, instruction_set

__all__ = ["CpuAcc", "available_instruction_sets", "instruction_set"]
