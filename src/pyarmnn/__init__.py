"""PyArmNN's API on armnn-py. See `armnn_py.compat.pyarmnn`."""

from armnn_py.compat.pyarmnn import *  # noqa: F403
from armnn_py.compat.pyarmnn import __all__ as __all__
