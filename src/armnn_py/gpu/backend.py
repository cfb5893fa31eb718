"""The backend: one PreCompiled layer for each subgraph that it is offered."""

from __future__ import annotations

from types import MappingProxyType

import armnn_py as ann
from armnn_py.gpu import lowering
from armnn_py.gpu.aliases import AnyLayer
from armnn_py.gpu.planner import Planner
from armnn_py.gpu.presence import chosen_device
from armnn_py.gpu.workload import Workload


class GpuAcc(ann.Backend):
    id = "GpuAcc"
    known_options = MappingProxyType({"CacheFolder": str, "SaveCachedNetwork": bool, "CachedNetworkFilePath": str})

    def absence(self) -> str | None:
        device = chosen_device()
        return device if isinstance(device, str) else None

    def refusal(self, layer: AnyLayer) -> str | None:
        device = chosen_device()
        if isinstance(device, str):
            return device
        return None if isinstance(layer.descriptor, ann.ConstantDescriptor) else lowering.refusal(layer, device)

    def create_workload(self, layer: AnyLayer) -> Workload:
        if (reason := self.refusal(layer)) is not None:
            raise ann.UnsupportedError(f"GpuAcc cannot run {layer}: {reason}")
        return _compile(ann.SubgraphView([layer], layer.input_slots, layer.outputs), None)

    def optimize_subgraph(self, view: ann.SubgraphView, options: ann.OptimizerOptions) -> ann.OptimizationViews:
        view = view.with_distinct_inputs()
        workload = _compile(view, options.for_backend(self.id).get("CacheFolder"))
        return ann.OptimizationViews([ann.SubstitutionPair(view, view.precompiled(workload))])


def _compile(view: ann.SubgraphView, cache_folder: str | None) -> Workload:
    device = chosen_device()
    if isinstance(device, str):
        raise ann.UnsupportedError(f"GpuAcc is absent: {device}")
    return Planner(device, view, cache_folder).compile(lowering.lower)
