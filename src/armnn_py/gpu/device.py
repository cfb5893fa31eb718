"""An OpenCL device: its memory, its kernels and its queue."""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Mapping, Sequence

import numpy as np
import pyopencl as cl

import armnn_py as ann
from armnn_py.gpu import forks
from armnn_py.gpu.aliases import Array, Fields
from armnn_py.gpu.failures import calling_the_driver
from armnn_py.gpu.memory import Block, Constant, Memory
from armnn_py.gpu.programs import Programs
from armnn_py.gpu.sources import Source
from armnn_py.integers import round_up

_OVERHANG = 64  # bytes after each tensor, since kernels load whole vectors: at most 16 floats
_GROUP_ITEMS = 64  # the same for every launch, as some drivers compile a kernel again for each size
_SECONDS_TO_ANSWER = 20


class Scratch(forks.DriverOwner):
    """The buffers for computed tensors. The queue runs calls in order, so all workloads share them."""

    def __init__(self, context: cl.Context) -> None:
        super().__init__()
        self._context = context
        self._buffers: dict[int, cl.Buffer] = {}

    def grow(self, sizes: Sequence[int]) -> None:
        for index, size in enumerate(sizes):
            if index not in self._buffers or self._buffers[index].size < size + _OVERHANG:
                self._buffers.pop(index, None)  # first, to make room
                self._buffers[index] = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, size + _OVERHANG)

    def buffer_of(self, memory: Memory) -> cl.Buffer:
        return memory.buffer if isinstance(memory, Constant) else self._buffers[memory.buffer_index]


class Launch(forks.DriverOwner):
    """A kernel that holds its numbers. Its tensors are set on each call, since scratch buffers can move."""

    def __init__(self, kernel: cl.Kernel, device: cl.Device, items: int, arguments: Sequence[Memory | bytes]) -> None:
        super().__init__()
        self._kernel = kernel
        self._group = min(_GROUP_ITEMS, kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, device))
        self._items = round_up(items, self._group)
        self._tensors: dict[int, Memory] = {}
        for index, value in enumerate(arguments):
            if isinstance(value, bytes):
                kernel.set_arg(index, value)
            else:
                self._tensors[index] = value

    def enqueue(self, queue: cl.CommandQueue, scratch: Scratch) -> cl.Event:
        for index, memory in self._tensors.items():
            self._kernel.set_arg(index, scratch.buffer_of(memory))
        return cl.enqueue_nd_range_kernel(queue, self._kernel, (self._items,), (self._group,))


class Device(forks.DriverOwner):
    def __init__(self, device: cl.Device) -> None:
        super().__init__()
        self._device, self.name = device, device.name
        self._scratch: weakref.ref[Scratch] | None = None
        self._turn = threading.Lock()
        with calling_the_driver(self.name, "start"):
            self.compute_units: int = device.max_compute_units
            self.float_lanes = 8 if device.native_vector_width_float >= 8 else 4
            self.largest_tensor_bytes: int = device.max_mem_alloc_size - _OVERHANG
            self.has_half_arithmetic = "cl_khr_fp16" in device.extensions.split()
            self._context = cl.Context([device])
            self._programs = Programs(self._context, device)
            self._queue = cl.CommandQueue(self._context)
            self._timed_queue = cl.CommandQueue(self._context, None, cl.command_queue_properties.PROFILING_ENABLE)
            self._check_that_it_answers()

    def _check_that_it_answers(self) -> None:
        """Other code may have started the driver before a fork. Then a wait for it would never end."""
        probe = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, 4)
        event = cl.enqueue_fill_buffer(self._queue, probe, np.zeros(1, np.int32), 0, probe.size)
        self._queue.flush()
        deadline = time.monotonic() + _SECONDS_TO_ANSWER
        while event.command_execution_status > cl.command_execution_status.COMPLETE:
            if time.monotonic() > deadline:
                forks.keep_for_ever((self, probe, event))
                raise ann.ArmnnError(f"the OpenCL driver of {self.name!r} does not answer; perhaps {forks.REASON}")
            time.sleep(0.001)

    def upload(self, array: Array) -> Constant:
        padded = np.zeros(array.nbytes + _OVERHANG, np.uint8)
        padded[: array.nbytes].view(array.dtype).reshape(array.shape)[...] = array
        with calling_the_driver(self.name, "take the weights"):
            flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
            return Constant(cl.Buffer(self._context, flags, hostbuf=padded), array.nbytes)

    def scratch(self) -> Scratch:
        """It is freed with the last workload that holds it."""
        scratch = (self._scratch and self._scratch()) or Scratch(self._context)
        self._scratch = weakref.ref(scratch)
        return scratch

    def prepare(
        self, source: Source, macros: Mapping[str, object], arguments: Fields, cache_folder: str | None
    ) -> Launch:
        with calling_the_driver(self.name, f"compile the kernel {source.name}"):
            kernel = cl.Kernel(self._programs.get(source, macros, cache_folder), source.name)
            return Launch(kernel, self._device, arguments["items"], source.in_order(arguments))

    def run(
        self,
        launches: Sequence[Launch],
        scratch: Scratch,
        sizes: Sequence[int],
        inputs: Sequence[tuple[Block, Array]],
        outputs: Sequence[tuple[Memory, Array]],
        *,
        timed: bool,
    ) -> list[float]:
        """Enqueues the inputs, launches and outputs, and waits once. If `timed`, gives each launch's seconds."""
        queue = self._timed_queue if timed else self._queue
        with calling_the_driver(self.name, "run the model"):
            with self._turn:
                # The two queues keep no order between them.
                if timed:
                    self._queue.finish()
                try:
                    scratch.grow(sizes)
                    writes = [cl.enqueue_copy(queue, scratch.buffer_of(to), x, is_blocking=False) for to, x in inputs]
                    kernels = [launch.enqueue(queue, scratch) for launch in launches]
                    reads = [cl.enqueue_copy(queue, y, scratch.buffer_of(at), is_blocking=False) for at, y in outputs]
                finally:
                    if timed:
                        queue.finish()
            cl.wait_for_events([*writes, *kernels, *reads])  # for all, since that reports any that failed
            return [(event.profile.end - event.profile.start) * 1e-9 for event in kernels] if timed else []
