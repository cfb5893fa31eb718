"""Wraps the workload of a single layer, which may come from any backend."""

from __future__ import annotations

from time import perf_counter

import numpy as np

from armnn_py.backends.base import Backend, StepProfile
from armnn_py.errors import ArmnnError
from armnn_py.graph import AnyLayer, Array, InputDescriptor, Layer, Workload
from armnn_py.graph.tensor import fits
from armnn_py.sizes.substitution import Substitution


class CheckedWorkload:
    """Checks what a workload gives, before a kernel reads that."""

    arena_bytes = packed_bytes = 0

    def __init__(self, workload: Workload | None, layer: AnyLayer, description: StepProfile) -> None:
        self._label = f"backend {description.backend}'s workload for {layer}"
        if not callable(workload):
            raise ArmnnError(f"{self._label} is {workload!r}, which cannot be called")
        self._workload, self._description, self._forms = workload, description, [slot.info for slot in layer.outputs]

    def __call__(self, operands: list[Array], profile: list[StepProfile] | None) -> list[Array]:
        start = perf_counter()
        try:
            made = self._workload(operands)
        except (ArmnnError, MemoryError):
            raise
        except Exception as error:
            raise ArmnnError(f"{self._label} failed: {type(error).__name__}: {error}") from error
        if profile is not None:
            profile.append(self._description._replace(seconds=perf_counter() - start))
        if not isinstance(made, list | tuple) or len(made) != len(self._forms):
            came = f"{len(made)}" if isinstance(made, list | tuple) else f"a {type(made).__name__}"
            raise ArmnnError(f"{self._label} must return a list of {len(self._forms)} array(s), not {came}")
        arrays = [np.asarray(array) for array in made]
        for array, form in zip(arrays, self._forms, strict=True):
            if array.dtype != form.dtype or not fits(array.shape, form.shape):
                raise ArmnnError(f"{self._label} returned {array.dtype}{list(array.shape)} in place of {form}")
        return arrays


class TracedLayer:
    """Makes the workload of a layer with traced sizes, for one set of them at a time."""

    def __init__(self, backend: Backend, layer: AnyLayer, description: StepProfile) -> None:
        self._backend, self._description = backend, description
        self._descriptor, self._name = layer.descriptor, layer.name
        self._infos = [[slot.info for slot in slots] for slots in (layer.inputs, layer.outputs)]

    def __call__(self, sizes: Substitution) -> CheckedWorkload:
        inputs, outputs = ([info.with_sizes(sizes) for info in infos] for infos in self._infos)
        operands = Layer(InputDescriptor(), [], inputs, "").outputs
        layer = Layer(self._descriptor.with_sizes(sizes), operands, outputs, self._name)
        return CheckedWorkload(self._backend.create_workload(layer), layer, self._description)
