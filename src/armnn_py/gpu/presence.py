"""Which device the backend runs on, or why there is none. This module works without pyopencl."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING

from armnn_py.gpu import forks

if TYPE_CHECKING:
    from armnn_py.gpu.device import Device

_answers: dict[str, Device | str] = {}  # by the user's choice
_lock = threading.Lock()


def chosen_device() -> Device | str:
    """The device that ARMNN_PY_OPENCL_DEVICE picks, or the reason why there is none and its remedy."""
    choice = os.environ.get("ARMNN_PY_OPENCL_DEVICE", "").strip()
    answer = _answers.get(choice)
    if isinstance(answer, str):
        return answer
    if forks.has_lost_the_driver():
        return forks.REASON
    if answer is None:
        forks.note_use_of_the_driver()  # first, so that no child waits for the lock
        with _lock:
            answer = _answers[choice] = _answers.get(choice) or _open(choice)
    return answer


def _open(choice: str) -> Device | str:
    os.environ.setdefault("PYOPENCL_NO_CACHE", "1")  # or pyopencl needs a database in the user's home
    try:
        from armnn_py.gpu.discovery import open_device
    except ImportError as error:
        return f'pyopencl cannot be imported ({error}); install the extra gpu, as in: pip install ".[gpu]"'
    return open_device(choice)
