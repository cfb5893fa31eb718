"""Python runs this as it starts, when `armnn_py.compat.install` has put the folder on PYTHONPATH."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec


def _start() -> None:
    # The process may be another environment's Python, which is then left as it is.
    if find_spec("armnn_py"):
        import_module("armnn_py.compat.redirection").redirect_imports()
    # This module hides any other of its name, which must run as well.
    folder = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    this = sys.modules.pop(__name__)
    sys.modules[__name__] = import_module(__name__) if find_spec(__name__) else this


_start()
