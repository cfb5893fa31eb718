"""GpuAcc: OpenCL kernels, behind the public backend interface alone. docs/gpu.md describes it."""

from armnn_py.gpu.backend import GpuAcc

__all__ = ["GpuAcc"]
