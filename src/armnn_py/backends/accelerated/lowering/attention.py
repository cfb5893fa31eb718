"""Attention, rotary embeddings and the cache of keys and values."""

from __future__ import annotations

from armnn_py.backends.accelerated.attention.attending import add_attention, shared_heads
from armnn_py.backends.accelerated.attention.rotary import add_rotary
from armnn_py.backends.accelerated.gemm.stacks import stack_arguments
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.matmul.matrices import with_contiguous_rows
from armnn_py.backends.accelerated.plan.copying import copy
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import precision_of
from armnn_py.graph import AnyLayer, Layer
from armnn_py.layers.attention import (
    AttentionDescriptor,
    AttentionScores,
    CacheUpdateDescriptor,
    RotaryEmbeddingDescriptor,
)

_MOST_MASKS, _HIGHEST_RANK = 4, 7  # what `attention_args` has room for


def _type_refusal(layer: AnyLayer) -> str | None:
    """The shape rules have seen to it that the float inputs are of one type."""
    first = layer.inputs[0].info
    if precision_of(first) not in ("f32", "f16") or not all(slot.info.same_type(first) for slot in layer.outputs):
        return f"there is no kernel from {first.dtype} to {layer.output.info.dtype}"
    for info in (slot.info for slot in layer.inputs):
        if not info.same_type(first) and (info.quantization or info.dtype not in ("bool", "int32", "int64")):
            return f"there is no kernel for an operand of {info.dtype}"
    return None


def _attention_refusal(layer: Layer[AttentionDescriptor]) -> str | None:
    descriptor = layer.descriptor
    if descriptor.scores_output not in (AttentionScores.NONE, AttentionScores.WEIGHTS):
        return "the kernel gives no scores but the weights"
    if len(descriptor.masks) > _MOST_MASKS or layer.output.info.rank > _HIGHEST_RANK:
        return f"it has more than {_MOST_MASKS} masks or {_HIGHEST_RANK} dimensions"
    if shared_heads(layer) is None:
        return "its keys and values have different numbers of heads"
    return _type_refusal(layer) if 1e-30 < descriptor.beta < 1e30 else "its beta is not a moderate number"


lowers(AttentionDescriptor, refusal=_attention_refusal)(add_attention)
lowers(RotaryEmbeddingDescriptor, refusal=_type_refusal)(add_rotary)


@lowers(CacheUpdateDescriptor, refusal=_type_refusal)
def cache_update(planner: Planner, layer: Layer[CacheUpdateDescriptor]) -> None:
    """As for a Concat, the past is not copied if it lies in its place already."""
    past, new, lengths = (
        planner.tensor(layer.inputs[0]),
        planner.tensor(layer.inputs[1]),
        planner.dense(layer.inputs[2]),
    )
    cache, (batch, heads, added, depth) = planner.bind(layer.output, planner.joined(layer.output)), new.shape
    copy(planner, past, cache.box((0, 0, 0, 0), past.shape))
    planner.step(
        "cache_update_any",
        batch * heads,
        new.size * new.dtype.itemsize / 16,
        complaint=f"{layer}: a sequence's length is out of range: it is under 1, or more than the cache can hold",
        cache=stack_arguments(cache, (batch, heads)),
        fresh=stack_arguments(with_contiguous_rows(planner, new), (batch, heads)),
        past=past,
        lengths=lengths,
        length_bytes=lengths.dtype.itemsize,
        batch=batch,
        heads=heads,
        past_rows=past.shape[2],
        fresh_rows=added,
        cache_rows=cache.shape[2],
        row_bytes=depth * new.dtype.itemsize,
    )
