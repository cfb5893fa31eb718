"""One walk from the inputs to the outputs that carries shapes and constants as far as they are known."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from armnn_py.errors import InvalidArgumentError, LayerValidationError
from armnn_py.graph import OPEN, AnyLayer, Network, OutputSlot, Shape
from armnn_py.graph.rewrite import is_ranked
from armnn_py.graph.tensor import merge_shapes
from armnn_py.layers.control import ControlFlowBase
from armnn_py.layers.conversion import DequantizeDescriptor, QuantizeDescriptor
from armnn_py.layers.counting import SizesDescriptor
from armnn_py.layers.deferred import DeferredDescriptor
from armnn_py.layers.elementwise import ArithmeticBase, ElementwiseBase
from armnn_py.layers.movement import RankDescriptor, ReshapeDescriptor, ShapeDescriptor
from armnn_py.layers.shape_values import ElementReader, is_short
from armnn_py.limits import limits
from armnn_py.optimizer.passes.folding import VIEWS, fold_constants, fold_sizes
from armnn_py.optimizer.passes.matching import source
from armnn_py.sizes import provably_equal

_LAYERS_TO_QUANTIZE = 4
_DEEPEST_BODY = 3  # a loop's body may take several walks, which multiply with each level


class Propagation(NamedTuple):
    """What a walk did, and the layers on which a rule may match that did not before."""

    changes: Counter[str]
    touched: list[AnyLayer]
    kept_weights: bool


def propagate(network: Network, *, widen_weights: bool = True, depth: int = 0) -> Propagation:
    """Infers shapes, folds constants and expands the deferred layers that are ready.

    Without `widen_weights`, quantised constants stay behind their Dequantize layers for the 8-bit rules to find.
    `depth` counts the If and Loop layers whose outputs this walk is to tell.
    """
    changes: Counter[str] = Counter()
    touched: dict[AnyLayer, None] = {}
    # Tensors that may differ from what their readers' shapes were inferred from.
    changed = {layer.output for layer in (*network.inputs, *network.state_inputs)}
    from_sizes, elements = set[OutputSlot](), ElementReader()  # the walk never goes back to change what it has read
    pending, kept_weights, folded_bytes = deque(network), False, 0
    while pending:
        layer = pending.popleft()
        if not layer.input_slots or not layer.outputs or layer not in network:
            continue
        if isinstance(layer.descriptor, DeferredDescriptor):
            if not layer.descriptor.ready(layer.inputs):
                continue
            replacement, added = _expand(network, layer, layer.descriptor)
            pending.extendleft(reversed(added))
            touched.update(dict.fromkeys(added))
            changes["expand_deferred"] += 1
        elif isinstance(layer.descriptor, ControlFlowBase):
            from armnn_py.optimizer.passes.control_flow import inferred_outputs, inline, known_branch

            if (branch := known_branch(layer)) is None:
                if depth < _DEEPEST_BODY and _may_change(layer, changed):
                    outputs = inferred_outputs(layer, partial(propagate, widen_weights=False, depth=depth + 1))
                    _update_shapes(layer, [info.shape for info in outputs], changed)
                continue
            mark = network.newest
            replacement, added = inline(network, *branch), network.added_after(mark)
            pending.extendleft(reversed(added))
            touched.update(dict.fromkeys(added))
            changes["inline_branch"] += 1
        else:
            if _may_change(layer, changed) and _update_shapes(layer, layer.inferred_shapes(), changed):
                touched[layer] = None
            if _dequantizes_constant(layer) and _is_too_early(layer.output, widen_weights):
                kept_weights = True
                continue
            constants = fold_constants(network, layer)
            if constants is None and _calculates_with_sizes(layer, from_sizes):
                from_sizes.update(layer.outputs)
                constants = fold_sizes(network, layer, elements)
            if constants is None:
                continue
            if not isinstance(layer.descriptor, VIEWS):  # shapes may have been open when validation counted
                folded_bytes += sum([slot.info.nbytes for slot in constants])
                limits.check_constants(folded_bytes)
            replacement, added = constants, []
            changes["fold_constants"] += 1
        for old, new in zip(layer.outputs, replacement, strict=True):
            for reader in old.consumers:
                touched[reader.layer] = None
            network.redirect(old, new)
            changed.add(new)
        network.prune([*added, *[slot.layer for slot in replacement], layer])
    return Propagation(changes, [layer for layer in touched if layer in network], kept_weights)


def _calculates_with_sizes(layer: AnyLayer, from_sizes: set[OutputSlot]) -> bool:
    if isinstance(layer.descriptor, ShapeDescriptor | RankDescriptor):
        return True
    reads_sizes = any([slot in from_sizes or type(slot.layer.descriptor) is SizesDescriptor for slot in layer.inputs])  # noqa: C419
    return reads_sizes and is_short(layer.output.info)


def _dequantizes_constant(layer: AnyLayer) -> bool:
    if not isinstance(layer.descriptor, DequantizeDescriptor):
        return False
    return source(layer).is_constant and source(layer).info.quantization is not None


def _is_too_early(slot: OutputSlot, widen_weights: bool) -> bool:
    """Whether the 8-bit rules have yet to see a layer that could read this dequantised constant as it is stored."""
    if not widen_weights and any(_may_take_8_bits(reader.layer) for reader in slot.consumers):
        return True
    waiting = False
    for reader in slot.consumers:
        descriptor = reader.layer.descriptor
        if isinstance(descriptor, DeferredDescriptor) and reader.index in descriptor.shape_operands:
            return False
        waiting = waiting or isinstance(descriptor, DeferredDescriptor) or not is_ranked(reader.layer)
    return waiting


def _may_take_8_bits(layer: AnyLayer) -> bool:
    """Arithmetic only does if a Quantize follows, after at most a ReLU and a rearrangement or two."""
    if not isinstance(layer.descriptor, ArithmeticBase):
        return True
    for _ in range(_LAYERS_TO_QUANTIZE):
        if not layer.outputs or (reader := layer.output.sole_consumer) is None:
            break
        if isinstance((layer := reader).descriptor, QuantizeDescriptor | DeferredDescriptor):
            return True
    return False


def _expand(
    network: Network, layer: AnyLayer, descriptor: DeferredDescriptor
) -> tuple[Sequence[OutputSlot], list[AnyLayer]]:
    mark = network.newest
    replacement = descriptor.expansion(network, layer.inputs)
    limits.check_layers(len(network))
    added = network.added_after(mark)
    for new_layer in added:
        new_layer.name, new_layer.sources = new_layer.name or layer.name, new_layer.sources or layer.sources
    return replacement, added


def _may_change(layer: AnyLayer, changed: set[OutputSlot]) -> bool:
    return not (changed.isdisjoint(layer.inputs) and all(slot.info.is_static for slot in layer.outputs))


def _update_shapes(layer: AnyLayer, shapes: Sequence[Shape | None], changed: set[OutputSlot]) -> bool:
    """Updates the layer's output shapes, notes those that change, and says whether a rule may care."""
    matters = False
    for slot, inferred in zip(layer.outputs, shapes, strict=True):
        declared = slot.info.shape
        if inferred is None or provably_equal(shape := _refined(declared, inferred), declared):
            continue
        try:
            slot.info = slot.info.with_shape(shape)
        except InvalidArgumentError as error:
            raise LayerValidationError(f"{layer}: {error}") from None
        changed.add(slot)
        matters = matters or declared is None or _rules_read_sizes_of(layer)
    return matters


def _rules_read_sizes_of(layer: AnyLayer) -> bool:
    if not isinstance(layer.descriptor, ElementwiseBase):
        return True
    return any(isinstance(slot.layer.descriptor, ReshapeDescriptor) for slot in layer.inputs)


def _refined(declared: Shape | None, inferred: Shape) -> Shape | None:
    try:
        return merge_shapes(declared, inferred) if OPEN in inferred else inferred
    except ValueError:
        # Declarations were validated against the model's own inputs; the real ones have the last word.
        return inferred
