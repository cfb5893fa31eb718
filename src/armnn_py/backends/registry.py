"""Finding a backend by its id: built in, registered by the program, or installed as an entry point."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from armnn_py.backends.base import Backend
from armnn_py.errors import ArmnnError, InvalidArgumentError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

_BUILT_IN = {
    "CpuAcc": "armnn_py.backends.accelerated",
    "CpuRef": "armnn_py.backends.reference",
    "GpuAcc": "armnn_py.gpu",
}
_backends: dict[str, Backend] = {}

B = TypeVar("B", bound=Backend | type[Backend])


def register_backend(backend: B) -> B:
    """Makes a backend, or an instance of a backend class, known by its id. It replaces any earlier one."""
    instance = as_backend(backend)
    if instance.id in _BUILT_IN:
        raise InvalidArgumentError(f"{instance.id} is built in; give your backend another id")
    _backends[instance.id] = instance
    return backend


def get_backend(backend_id: str) -> Backend:
    """The backend with this id, which is imported on first use."""
    if backend_id not in _backends:
        _backends.setdefault(backend_id, _import_backend(backend_id))
    return _backends[backend_id]


def available_backends() -> tuple[str, ...]:
    """The ids of the built-in, registered and installed backends, but for those that are absent."""
    return present_backends(_known_ids())


def present_backends(ids: Iterable[str]) -> tuple[str, ...]:
    """Those of the ids that `available_backends` has. No other backend is asked, since that may start its driver."""
    known = _known_ids()
    return tuple(each for each in ids if each in known and absence_by_id(each) is None)


def absence_by_id(backend_id: str) -> str | None:
    """Why a built-in or registered backend cannot be used. An installed one is not imported to ask."""
    return absence_of(get_backend(backend_id)) if backend_id in (*_BUILT_IN, *_backends) else None


def absence_of(backend: Backend) -> str | None:
    return backend.absence() if hasattr(backend, "absence") else None


def as_backend(candidate: Any) -> Backend:
    """Checks that an object, or an instance of a class, has what a backend needs."""
    backend: Backend = candidate() if isinstance(candidate, type) else candidate
    lacking = [name for name in ("refusal", "create_workload") if not callable(getattr(backend, name, None))]
    if not (isinstance(getattr(backend, "id", None), str) and backend.id):
        lacking.insert(0, "id")
    if lacking:
        raise InvalidArgumentError(f"{candidate!r} is not a backend: it has no {' and no '.join(lacking)}")
    return backend


def _known_ids() -> tuple[str, ...]:
    return tuple(dict.fromkeys([*_BUILT_IN, *_backends, *sorted(_entry_points().names)]))


def _entry_points() -> EntryPoints:
    from importlib.metadata import entry_points  # slow to import, and slow to call

    return entry_points(group="armnn_py.backends")


def _import_backend(backend_id: str) -> Backend:
    if backend_id in _BUILT_IN:
        return as_backend(getattr(importlib.import_module(_BUILT_IN[backend_id]), backend_id))
    # An entry point is named after its backend. The others are tried too, in case one is not.
    for entry in sorted(_entry_points(), key=lambda entry: entry.name != backend_id):
        try:
            backend = as_backend(entry.load())
        except Exception as error:
            if entry.name == backend_id:
                raise ArmnnError(f"the backend {backend_id} ({entry.value}) failed to load: {error}") from error
            continue
        if backend_id in (entry.name, backend.id):
            return backend
    raise InvalidArgumentError(f"there is no backend {backend_id!r}, only: {', '.join(_known_ids())}")
