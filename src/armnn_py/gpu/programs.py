"""Compiling each variant of a kernel once in a process, and not at all if a cache folder has it."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Mapping
from contextlib import suppress

import pyopencl as cl

from armnn_py.gpu.binaries import CacheEntry
from armnn_py.gpu.sources import Source

# Without -cl-fast-relaxed-math or its parts, which would break the promises about NaN, infinity and exact integers.
_OPTIONS = ("-cl-std=CL1.2", "-w")


class Programs:
    def __init__(self, context: cl.Context, device: cl.Device) -> None:
        self._context, self._device = context, device
        self._identity = (device.platform.name, device.platform.version, device.name, device.driver_version)
        self._built: dict[tuple[str, ...], cl.Program] = {}
        self._cached: set[tuple[str, ...]] = set()
        self._lock = threading.Lock()

    def get(self, source: Source, macros: Mapping[str, object], cache_folder: str | None) -> cl.Program:
        options = [*_OPTIONS, *(f"-D{name}={value}" for name, value in sorted(macros.items()))]
        key = (source.name, *options)
        with self._lock:
            program = self._built.get(key)
            if cache_folder and (cache_folder, *key) not in self._cached:
                entry = CacheEntry(cache_folder, (source.text, *options, *self._identity))
                program = self._by_way_of(entry, program, source, options)
                self._cached.add((cache_folder, *key))
            program = self._built[key] = program or _build(cl.Program(self._context, source.text), options)
        return program

    def _by_way_of(
        self, entry: CacheEntry, program: cl.Program | None, source: Source, options: list[str]
    ) -> cl.Program:
        if (binary := entry.read()) is not None:
            with suppress(cl.Error):  # a driver can change and keep its version
                return program or _build(cl.Program(self._context, [self._device], [binary]), options)
        program = program or _build(cl.Program(self._context, source.text), options)
        with suppress(cl.Error):  # not every driver gives binaries
            entry.write(program.binaries[0])
        return program


def _build(program: cl.Program, options: list[str]) -> cl.Program:
    with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):  # some drivers log even a success
        # False turns off pyopencl's own cache of binaries, in the user's home.
        program.build(options, cache_dir=False)  # type: ignore[arg-type]
    return program
