"""The backend: one PreCompiled layer for each subgraph that it is offered."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from armnn_py.backends.accelerated import lowering
from armnn_py.backends.accelerated.plan.placement import JOINS
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.target import current_target, target_named
from armnn_py.backends.base import Backend, OptimizationViews, SubstitutionPair
from armnn_py.errors import UnsupportedError
from armnn_py.graph import AnyLayer, ConstantDescriptor, Workload
from armnn_py.graph.subgraph import SubgraphView
from armnn_py.options import CACHE_OPTIONS, OptimizerOptions

MAX_RANK = 8
_VIEWS = ("Transpose", "Reshape", "Slice", "StridedSlice", "Splitter")
_MOST_VIEWS = 4


class CpuAcc(Backend):
    id = "CpuAcc"
    takes_traced_sizes = True
    known_options = MappingProxyType(
        {"FastMathEnabled": bool, "NumberOfThreads": int, "WinogradEnabled": bool, **CACHE_OPTIONS}
    )

    def wants_fp16(self) -> bool:
        from armnn_py.backends.accelerated.gemm.tiles import computes_in_fp16

        return computes_in_fp16(current_target())

    def refusal(self, layer: AnyLayer) -> str | None:
        # A part of a join may be empty, as a decoder's past is at first, and so may the views that lead there.
        is_join, leads_to_joins = layer.type in JOINS, _only_leads_to_joins(layer, _MOST_VIEWS)
        for slot in (*layer.inputs, *layer.outputs):
            may_be_empty = slot.layer is not layer if is_join else leads_to_joins
            if not slot.info.is_static or (not may_be_empty and 0 in slot.shape):
                return f"a tensor of {slot.info} is empty or of unknown size"
            if slot.info.rank > MAX_RANK:
                return f"a tensor has more than {MAX_RANK} dimensions"
        return None if isinstance(layer.descriptor, ConstantDescriptor) else lowering.refusal(layer)

    def create_workload(self, layer: AnyLayer) -> Workload:
        if (reason := self.refusal(layer)) is not None:
            raise UnsupportedError(f"CpuAcc cannot run {layer}: {reason}")
        return _compile(SubgraphView([layer], layer.input_slots, layer.outputs), {})

    def optimize_subgraph(self, view: SubgraphView, options: OptimizerOptions) -> OptimizationViews:
        view = view.with_distinct_inputs()
        workload = _compile(view, options.for_backend(self.id))
        return OptimizationViews([SubstitutionPair(view, view.precompiled(workload))])


def _only_leads_to_joins(layer: AnyLayer, depth: int) -> bool:
    if layer.type not in _VIEWS or not depth:
        return False
    readers = (reader.layer for slot in layer.outputs for reader in slot.consumers)
    return all(each.type in JOINS or _only_leads_to_joins(each, depth - 1) for each in readers)


def _compile(view: SubgraphView, options: Mapping[str, Any]) -> Workload:
    inputs = [slot.source for slot in view.input_slots]
    target = current_target()
    if not target.keeps_denormals:
        from armnn_py.backends.accelerated.denormals import has_denormal_constant

        if any(map(has_denormal_constant, view.layers)):
            target = target_named("portable")
    return Planner(target, options, view.layers, inputs, view.output_slots).compile(lowering.lower)
