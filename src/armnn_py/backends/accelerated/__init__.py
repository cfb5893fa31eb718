"""CpuAcc: compiles subgraphs to plans of C kernels."""

from typing import TYPE_CHECKING

from armnn_py.lazy import lazy_names

if TYPE_CHECKING:
    from armnn_py.backends.accelerated.backend import CpuAcc
    from armnn_py.backends.accelerated.plan.target import available_instruction_sets, instruction_set
else:
    __getattr__ = lazy_names(
        __name__, {"backend": "CpuAcc", "plan.target": "available_instruction_sets instruction_set"}
    )

__all__ = ["CpuAcc", "available_instruction_sets", "instruction_set"]
