"""Backends that compute with CpuRef, but take only some layers and answer as a test tells them to."""

import armnn_py as ann


class Picky(ann.Backend):
    """Takes constants and the layers that `accepts` picks. `answer` stands in for `optimize_subgraph`."""

    def __init__(self, accepts=lambda layer: True, answer=None, backend_id="Picky"):
        self.id, self.accepts, self.answer, self.views = backend_id, accepts, answer, []

    def refusal(self, layer):
        return None if layer.type == "Constant" or self.accepts(layer) else "not to my taste"

    def create_workload(self, layer):
        return ann.get_backend("CpuRef").create_workload(layer)

    def optimize_subgraph(self, view, options):
        self.views.append(view)
        self.options = options
        return self.answer(view) if self.answer else super().optimize_subgraph(view, options)


def interpreter(view):
    """A workload that walks the view's layers on each call."""

    def run(arrays):
        values = {slot.source: array for slot, array in zip(view.input_slots, arrays, strict=True)}
        for layer in view.layers:
            workload = ann.get_backend("CpuRef").create_workload(layer)
            values.update(zip(layer.outputs, workload([values[slot] for slot in layer.inputs]), strict=True))
        return [values[slot] for slot in view.output_slots]

    return run


def precompile(view):
    return ann.OptimizationViews([ann.SubstitutionPair(view, view.precompiled(interpreter(view)))])


def fail(view):
    return ann.OptimizationViews(failed=[view])
