"""Finding the OpenCL device that the user means."""

from __future__ import annotations

from contextlib import suppress

import pyopencl as cl

import armnn_py as ann
from armnn_py.gpu.device import Device

_KINDS = {"": cl.device_type.GPU, "gpu": cl.device_type.GPU, "cpu": cl.device_type.CPU}


def open_device(choice: str) -> Device | str:
    """The first device of the chosen kind, or with `choice` in its name; otherwise the reason and its remedy."""
    devices = _all_devices()
    if not devices:
        return "no OpenCL driver has a device; install the GPU's, and name it in /etc/OpenCL/vendors or OCL_ICD_VENDORS"
    chosen = next((device for device in devices if _is_meant(device, choice.casefold())), None)
    if chosen is None:
        names = ", ".join(repr(device.name) for device in devices)
        problem = f"no OpenCL device matches {choice!r}" if choice else "OpenCL has no GPU"
        return f"{problem}; install the GPU's driver, or set ARMNN_PY_OPENCL_DEVICE to part of one of: {names}"
    try:
        return Device(chosen)
    except ann.ArmnnError as error:
        return str(error)


def _all_devices() -> list[cl.Device]:
    """A loader without drivers raises an error, and so does a driver without its hardware."""
    devices: list[cl.Device] = []
    with suppress(cl.Error):
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                devices += platform.get_devices()
    return devices


def _is_meant(device: cl.Device, choice: str) -> bool:
    if choice in _KINDS:
        return bool(device.type & _KINDS[choice])
    return choice in device.name.casefold() or choice in device.platform.name.casefold()
