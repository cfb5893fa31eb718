"""Why StandIn, Merge and Switch do not run."""

from __future__ import annotations

from armnn_py.backends.reference.registry import refuses
from armnn_py.layers.placeholders import MergeDescriptor, StandInDescriptor, SwitchDescriptor

refuses(StandInDescriptor, reason="a StandIn layer holds the place of an unknown operator, and does not run")
refuses(MergeDescriptor, SwitchDescriptor, reason="as in Arm NN, Merge and Switch load, save and show but do not run")
