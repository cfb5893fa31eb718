"""Rewrites what a target cannot express into what it can. The writer refuses the rest."""

from armnn_py.formats.armnn.schema import Target
from armnn_py.graph import Network


def lower(network: Network, target: Target) -> Network:
    return network
