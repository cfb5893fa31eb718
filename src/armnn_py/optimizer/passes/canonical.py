"""The order of the passes: once per model, and again around whatever a call's shapes make known."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import TypeAlias

from armnn_py.graph import AnyLayer, Network
from armnn_py.graph.rewrite import OnDemand, Rule, rewrite
from armnn_py.layers.control import ControlFlowBase
from armnn_py.layers.elementwise import ArithmeticBase
from armnn_py.layers.movement import PermutationBase
from armnn_py.layers.window import DataLayout
from armnn_py.optimizer.passes import clamps, identities, movement
from armnn_py.optimizer.passes.folding import VIEW_RULES
from armnn_py.optimizer.passes.propagation import propagate
from armnn_py.optimizer.passes.siblings import merge_equal_siblings


def _given(traits: str, module: str, name: str = "RULES") -> OnDemand:
    """A module's rules, imported only for a network that has one of these traits, to start sooner."""

    @cache
    def load() -> Sequence[Rule]:
        found: Rule | Sequence[Rule] = getattr(import_module(f"armnn_py.optimizer.passes.{module}"), name)
        return [found] if isinstance(found, Rule) else found

    return OnDemand(frozenset(traits.split()), load)


_Rules: TypeAlias = tuple[Rule | OnDemand, ...]

_COMMON: _Rules = (
    *VIEW_RULES,
    _given("NonZero NonMaxSuppression", "counting"),
    *identities.RULES,
    movement.merge_transposes,
    movement.merge_reshapes,
    movement.activation_before_reshape,
    movement.requantize_before_reshape,
    *clamps.RULES,
    _given("mul div linear", "gates"),
    _given("sqrt rsqrt power", "layer_norm"),
    _given("sqrt rsqrt power RmsNormalization", "rms_norm"),
    _given("log", "log_softmax", "fuse_log_softmax"),
    _given("neg", "rotary", "fuse_rotary_embedding"),
    _given("BatchMatMul", "matmul", "matmul_as_fully_connected"),
    _given("ArithmeticBase BatchNormalization", "affine"),
    _given("Pad Pooling2d BatchToSpaceNd", "windows"),
    _given("Concat", "joins"),
    _given("Quantize Dequantize", "quantization"),
    _given("ConvertFp32ToFp16", "fp16", "cancel_widening"),
)
# The layout pass sees through transposes and shuffles, but not through all that they can become.
_BEFORE_LAYOUT: _Rules = (*_COMMON, movement.recognise_channel_shuffle)
_AFTER_LAYOUT: _Rules = (
    *_COMMON,
    movement.transpose_as_reshape,
    movement.channel_shuffle_as_transpose,
    movement.addition_before_reshape,
    _given("PermutationBase", "matmul", "fold_transpose_into_weights"),
    _given("BatchMatMul", "attention", "fuse_attention"),
    _given("Attention", "attention_operands"),
    _given("Attention", "attention_masks", "masks_as_window"),
    _given("Resize", "enlarging"),
    _given("Lstm", "recurrence"),
    _given("mul", "rescaling"),
    _given("Convolution3d Pooling3d", "volumes"),
)
_BLOCK_WEIGHTS = (_given("BlockDequantize", "block_weights"),)
_BYTE_WEIGHTS = (_given("Dequantize", "hybrid"),)


def _first_walk(network: Network) -> Counter[str]:
    dead = +Counter(remove_unused=len(network.prune()))
    return dead + rewrite(network, _BLOCK_WEIGHTS) + propagate(network, widen_weights=False).changes


def _control_flow(network: Network) -> Counter[str]:
    if not any(isinstance(layer.descriptor, ControlFlowBase) for layer in network):
        return Counter()
    from armnn_py.optimizer.passes.bodies import prepare_bodies
    from armnn_py.optimizer.passes.unrolling import unroll_short_loops

    return prepare_bodies(network, run_canonical_passes) + unroll_short_loops(network)


def _fold_constants(network: Network) -> Counter[str]:
    return rewrite(network, _BYTE_WEIGHTS) + propagate(network).changes


def _prefer_channels_last(network: Network) -> Counter[str]:
    for layer in network:
        if isinstance(layer.descriptor, PermutationBase) or _layout(layer) in (DataLayout.NCHW, DataLayout.NCDHW):
            from armnn_py.optimizer.passes.layout import prefer_channels_last

            return prefer_channels_last(network)
    return Counter()


def _layout(layer: AnyLayer) -> object:
    return getattr(layer.descriptor, "data_layout", None)


def _tidy(network: Network) -> Counter[str]:
    return rewrite(network, _AFTER_LAYOUT) + merge_equal_siblings(network)


CANONICAL_PASSES: tuple[tuple[str, Callable[[Network], Counter[str]]], ...] = (
    ("resolve_shapes", _first_walk),
    ("control_flow", _control_flow),
    ("merge_equal_siblings", merge_equal_siblings),
    ("simplify_and_fuse", lambda network: rewrite(network, _BEFORE_LAYOUT)),
    # Only now is it clear which quantised weights belong to layers that stay in float.
    ("fold_constants", _fold_constants),
    ("prefer_channels_last", _prefer_channels_last),
    ("tidy", _tidy),
)


def run_canonical_passes(network: Network) -> None:
    for _, run in CANONICAL_PASSES:
        run(network)


def resolve_shapes(network: Network) -> Counter[str]:
    """Carries the inputs' shapes through a canonical network, and applies the rules where that tells more.

    Layers that wait for computed data stay as they are.
    """
    first_new = _next_guid(network)
    changes, touched, kept_weights = propagate(network, widen_weights=False)
    if not touched and not kept_weights:
        return changes
    if kept_weights or _may_change_layout(network, changes):
        changes += rewrite(network, _BEFORE_LAYOUT, touched)
        if kept_weights:
            changes += _fold_constants(network)
        if _may_change_layout(network, changes):
            changes += _prefer_channels_last(network)
        before = set(touched)
        touched = [layer for layer in network if layer in before or _is_or_reads_new(layer, first_new)]
    # A rule starts from the last layer of its pattern, which for a sum of products lies one further on.
    sums = [layer.output.sole_consumer for layer in touched if isinstance(layer.descriptor, ArithmeticBase)]
    changes += rewrite(network, _AFTER_LAYOUT, dict.fromkeys([*touched, *filter(None, sums)]))
    # Each layer of a decoder works out the same lengths and masks.
    return changes + merge_equal_siblings(network) if changes["expand_deferred"] else changes


def _next_guid(network: Network) -> int:
    return max((layer.guid for layer in network), default=0) + 1


def _is_or_reads_new(layer: AnyLayer, first_new: int) -> bool:
    return layer.guid >= first_new or any(slot.layer.guid >= first_new for slot in layer.inputs)


def _may_change_layout(network: Network, changes: Counter[str]) -> bool:
    """Deferred layers hold up the transposes around layers with a layout until they are expanded."""
    return changes["expand_deferred"] + changes["inline_branch"] > 0 and any(map(_layout, network))
