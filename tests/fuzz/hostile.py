"""Graphs that no exporter would write: valid ones with a parameter, a shape, a scale or a wire gone wrong."""

from enum import Enum

import numpy as np

import armnn_py as ann
from tests.fuzz.graphs import RandomGraph
from tests.fuzz.mutation import odd_integer, odd_real, poisoned
from tests.optimizer.passes import test_random_graphs
from tests.support.armnn_examples import EXAMPLES

_TYPES = "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8"


def hostile_network(dice):
    """Most layers infer their shapes anew, so that the damage is consistent enough to reach the planner."""
    source = _sound_network(dice)
    victims = dice.choices([layer for layer in source if layer.outputs], k=dice.choice((1, 1, 2)))
    network, copies = ann.Network(), {}
    for layer in source:
        inputs, infos = [copies[slot] for slot in layer.inputs], [slot.info for slot in layer.outputs]
        descriptor, is_victim = layer.descriptor, layer in victims
        if is_victim and (not descriptor.fields() or not inputs or dice.random() < 0.3):
            infos[0] = _odd_info(infos[0], dice)
        elif is_victim:
            descriptor = _odd_descriptor(descriptor, dice)
        if layer.type == "Constant":
            value = poisoned(descriptor.value, dice) if is_victim else descriptor.value
            made = [network.add_constant(value, infos[0].quantization)]
        elif inputs and infos and dice.random() < 0.95:
            network.add(descriptor, *inputs, output_info=[info.with_shape(None) for info in infos])
            made = network.newest.outputs
        else:
            made = network.add_layer(descriptor, inputs, infos).outputs
        copies.update(zip(layer.outputs, made, strict=False))
    if dice.random() < 0.1:  # often a cycle
        reader = dice.choice([slot for layer in network for slot in layer.input_slots])
        network.reconnect(reader, dice.choice(list(copies.values())))
    return network


def _sound_network(dice):
    match dice.randrange(3):
        case 0:
            return RandomGraph(dice).network
        case 1:  # in the forms that the passes rewrite
            return test_random_graphs.RandomGraph(dice.getrandbits(32), dice.choice((1, 2, -1)), dice.random() < 0.5)
    return EXAMPLES[dice.choice(sorted(EXAMPLES))]


def _odd_info(info, dice):
    change = dice.choice(("size", "size", "size", "rank", "type", "scale", "scale", "zero point", "axis"))
    if change == "size":
        return info.with_shape(_odd_value(info.shape, dice))
    if change == "rank":
        return info.with_shape(dice.choice((None, info.shape[1:], (1,) * dice.choice((1, 4, 8, 20)) + info.shape)))
    if change == "type":
        return info.with_type(dice.choice(_TYPES.split()))
    if info.quantization is None:
        return info
    scales, zero_points, axis = info.quantization.scales, info.quantization.zero_points, info.quantization.axis
    if change == "axis" and info.shape:
        axis = dice.randrange(info.rank)
        scales, zero_points = np.linspace(0.01, 0.02, abs(info.shape[axis])), dice.choice((0, 1))
    scales = poisoned(scales, dice) if change == "scale" else scales
    zero_points = poisoned(zero_points, dice) if change == "zero point" else zero_points
    return info.with_type(info.dtype, ann.Quantization(scales, zero_points, axis))


def _odd_descriptor(descriptor, dice):
    name, old = dice.choice(list(descriptor.fields().items()))
    return descriptor.replace(**{name: _odd_value(old, dice)})


def _odd_value(old, dice):
    if isinstance(old, Enum):
        return dice.choice(list(type(old)))
    if isinstance(old, bool):
        return not old
    if isinstance(old, int):
        return odd_integer(dice, old)
    if isinstance(old, float):
        return odd_real(dice)
    if isinstance(old, tuple) and old:
        at = dice.randrange(len(old))
        return (*old[:at], *[_odd_value(old[at], dice)] * dice.choice((1, 1, 1, 1, 0, 2)), *old[at + 1 :])
    return old
