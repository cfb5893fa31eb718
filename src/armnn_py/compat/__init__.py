"""Other runtimes' interfaces, over ours. Each module is imported by its own name, or by theirs after `install`."""

from __future__ import annotations

import os

from armnn_py.compat.redirection import redirect_imports

__all__ = ["install"]

_STARTUP = os.path.join(os.path.dirname(__file__), "startup")


def install() -> None:
    """From now on `onnxruntime`, `tflite_runtime.interpreter` and `ai_edge_litert.interpreter` import as ours.

    So they do in the Python processes that this one starts, through a folder that is put on PYTHONPATH.
    """
    redirect_imports()
    given = os.environ.get("PYTHONPATH")
    others = [folder for folder in given.split(os.pathsep) if folder != _STARTUP] if given else []
    os.environ["PYTHONPATH"] = os.pathsep.join([_STARTUP, *others])
