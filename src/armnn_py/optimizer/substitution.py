"""Checking a backend's answer, and putting its replacements in place."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from armnn_py.backends.base import OptimizationViews, SubstitutionPair
from armnn_py.errors import LayerValidationError
from armnn_py.graph import AnyLayer, ConstantDescriptor, InputDescriptor, Network, OutputDescriptor, OutputSlot
from armnn_py.graph.order import dependency_order
from armnn_py.graph.subgraph import SubgraphView
from armnn_py.layers.shapes import require
from armnn_py.optimizer.staging import copy_layer


def checked_answer(backend_id: str, offered: SubgraphView, answer: OptimizationViews) -> OptimizationViews:
    """The answer, once it is known to account for each offered layer once and to fit at every slot."""
    try:
        answer = _well_formed(answer)
        claimed = [*(old for old, _ in answer.substitutions), *answer.failed, *answer.untouched]
        _check_claims(offered.layers, [layer for view in claimed for layer in view.layers])
        for old, new in answer.substitutions:
            _check_boundary(old, offered)
            _check_replacement(old, new)
    except LayerValidationError as error:
        raise _refused(backend_id, str(error)) from None
    return answer


def substitute(network: Network, pairs: Sequence[SubstitutionPair], backend_id: str) -> Network:
    """A new network with the replacements. The old one stays whole, as workloads may still refer to it."""
    pair_of = {layer: pair for pair in pairs for layer in pair.substitutable_subgraph.layers}

    def needs(unit: AnyLayer | SubstitutionPair) -> list[AnyLayer | SubstitutionPair]:
        slots = unit.substitutable_subgraph.input_slots if isinstance(unit, SubstitutionPair) else unit.input_slots
        return [pair_of.get(slot.source.layer, slot.source.layer) for slot in slots]

    inner = [layer for layer in network if not isinstance(layer.descriptor, OutputDescriptor)]
    layers = [*network.inputs, *network.state_inputs, *inner, *network.outputs, *network.state_outputs]
    try:
        units = dependency_order([pair_of.get(layer, layer) for layer in layers], needs)
    except LayerValidationError:
        raise _refused(backend_id, "a path leaves a substituted subgraph and comes back, making a cycle") from None
    result = Network()
    result.lazy_metadata = network.lazy_metadata
    copies: dict[OutputSlot, OutputSlot] = {}
    for unit in units:
        if isinstance(unit, SubstitutionPair):
            _adopt(unit, backend_id, result, copies)
        else:
            copy_layer(unit, result, copies).guid = unit.guid
    result.prune()
    return result


def _adopt(pair: SubstitutionPair, backend_id: str, target: Network, copies: dict[OutputSlot, OutputSlot]) -> None:
    old, new = pair
    fed = {ours: copies[theirs.source] for ours, theirs in zip(new.input_slots, old.input_slots, strict=True)}
    made = {slot.source: tensor for slot, tensor in fed.items()}
    computed = [layer for layer in old.layers if not isinstance(layer.descriptor, ConstantDescriptor)]
    sources = tuple(dict.fromkeys([name for layer in computed for name in layer.sources]))
    for layer in new.layers:
        copy = copy_layer(layer, target, made, [fed.get(slot) or made[slot.source] for slot in layer.input_slots])
        copy.backend, copy.name = backend_id, layer.name or old.layers[-1].name
        if not isinstance(layer.descriptor, ConstantDescriptor):
            copy.sources = sources
    copies.update(zip(old.output_slots, [made[slot] for slot in new.output_slots], strict=True))


def _refused(backend_id: str, problem: str) -> LayerValidationError:
    return LayerValidationError(f"backend {backend_id}'s answer from optimize_subgraph is refused: {problem}")


def _well_formed(answer: OptimizationViews) -> OptimizationViews:
    require(isinstance(answer, OptimizationViews), f"it is a {type(answer).__name__}, not an OptimizationViews")
    try:
        pairs = [SubstitutionPair(*pair) for pair in answer.substitutions]
        answer = OptimizationViews(pairs, list(answer.failed), list(answer.untouched))
    except TypeError as error:
        raise LayerValidationError(f"it must hold sequences of SubstitutionPair and SubgraphView: {error}") from None
    for view in (*(view for pair in pairs for view in pair), *answer.failed, *answer.untouched):
        require(isinstance(view, SubgraphView), f"it holds {view!r} in place of a SubgraphView")
    return answer


def _check_claims(offered: Sequence[AnyLayer], claimed: Sequence[AnyLayer]) -> None:
    counts = Counter(claimed)
    for layer in offered:
        if (count := counts.pop(layer, 0)) != 1:
            raise LayerValidationError(f"it claims {layer} twice" if count else f"it misses {layer}")
    if counts:
        raise LayerValidationError(f"it claims {next(iter(counts))}, which it was not offered")


def _check_boundary(view: SubgraphView, offered: SubgraphView) -> None:
    """A view may list one input slot for a tensor that several layers read, but must leave no tensor out."""
    require(view.layers, "it substitutes a subgraph without layers")
    actual = offered if view.layers is offered.layers else SubgraphView(view.layers)
    require(set(view.input_slots) <= set(actual.input_slots), f"{view} lists an input slot not fed from outside it")
    listed = {slot.source for slot in view.input_slots}
    for reader in actual.input_slots:
        require(reader.source in listed, f"{view} leaves {reader} out of its input slots")
    made = {slot for layer in view.layers for slot in layer.outputs}
    require(made.issuperset(view.output_slots), f"{view} lists an output slot of some other layer")
    for slot in set(actual.output_slots).difference(view.output_slots):
        raise LayerValidationError(f"{view} leaves {slot} out of its output slots")


def _check_replacement(old: SubgraphView, new: SubgraphView) -> None:
    sides = (
        ("input", [slot.source for slot in old.input_slots], [slot.source for slot in new.input_slots]),
        ("output", old.output_slots, new.output_slots),
    )
    for side, theirs, ours in sides:
        require(len(ours) == len(theirs), f"a replacement has {len(ours)} {side} slot(s) in place of {len(theirs)}")
        for index, (was, now) in enumerate(zip(theirs, ours, strict=True)):
            if now.info != was.info:
                raise LayerValidationError(f"a replacement's {side} slot {index} is {now.info!r}, not {was.info!r}")
    known = {slot.source for slot in new.input_slots}
    for layer in new.layers:
        require(not isinstance(layer.descriptor, InputDescriptor | OutputDescriptor), f"a replacement holds {layer}")
        require(known.issuperset(layer.inputs), f"{layer} of a replacement reads a tensor that is not an input slot's")
        for slot, shape in zip(layer.outputs, layer.inferred_shapes(), strict=True):
            require(shape in (None, slot.info.shape), f"{layer} of a replacement gives {shape}, not {slot.info.shape}")
        known.update(layer.outputs)
    require(known.issuperset(new.output_slots), "a replacement's output slot is not made by its layers")
