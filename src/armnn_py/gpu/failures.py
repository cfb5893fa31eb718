"""What surrounds every call to the driver."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import pyopencl as cl

import armnn_py as ann
from armnn_py.gpu import forks


@contextmanager
def calling_the_driver(device_name: str, action: str) -> Iterator[None]:
    """Refuses a call that could hang, and turns the driver's errors into ours."""
    if forks.has_lost_the_driver():
        raise ann.ArmnnError(f"GpuAcc cannot {action}: {forks.REASON}")
    try:
        yield
    except cl.Error as error:
        kind = ann.OutOfMemoryError if isinstance(error, cl.MemoryError) else ann.ArmnnError
        raise kind(f"the OpenCL driver of {device_name!r} failed to {action}: {error}") from error
