"""Checks a caller's choice of backends, options and threads, and settles what was left out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, TypeAlias, cast

from armnn_py.backends.base import Backend
from armnn_py.backends.registry import absence_of, as_backend, get_backend
from armnn_py.errors import InvalidArgumentError, UnsupportedError
from armnn_py.options import BackendOptions, OptimizerOptions

BackendChoice: TypeAlias = str | Backend | Sequence[str | Backend]

_THREADS = "NumberOfThreads"


class Settings:
    """Backends in order of preference, and options in which each threaded backend finds its thread count."""

    def __init__(self, backends: BackendChoice, options: OptimizerOptions | None, threads: int | None = None) -> None:
        options = OptimizerOptions() if options is None else options
        if not isinstance(options, OptimizerOptions):
            raise InvalidArgumentError(f"options must be an OptimizerOptions, not {options!r}")
        if threads is not None and not (_is_of_type(threads, int) and threads > 0):
            raise InvalidArgumentError(f"threads must be a positive integer, or None for the default, not {threads!r}")
        is_list = isinstance(backends, Iterable) and not isinstance(backends, str)
        self.choice: tuple[Any, ...] = tuple(cast(Iterable[Any], backends)) if is_list else (backends,)
        self.backends = _find_backends(self.choice)
        for given in options.model_options:
            _check_options(self.backends.get(given.backend_id) or get_backend(given.backend_id), given)
        counts = {
            backend.id: int(threads or options.for_backend(backend.id).get(_THREADS) or _default_threads())
            for backend in self.backends.values()
            if _THREADS in (getattr(backend, "known_options", None) or ())
        }
        settled = [BackendOptions(backend_id, {_THREADS: count}) for backend_id, count in counts.items()]
        self.options = options.replace(model_options=[*options.model_options, *settled])
        self.threads = max(counts.values(), default=1)

    def wants_fp16(self) -> bool:
        preferred = next(backend for backend in self.backends.values() if not absence_of(backend))
        return preferred.wants_fp16() if hasattr(preferred, "wants_fp16") else True

    def backend(self, backend_id: str) -> Backend:
        """A chosen backend, or else a registered one: Debug layers run on CpuRef whether or not it was chosen."""
        return self.backends[backend_id] if backend_id in self.backends else get_backend(backend_id)


def _default_threads() -> int:
    from armnn_py.backends.threads import default_thread_count

    return default_thread_count()


def _find_backends(choice: Sequence[str | Backend]) -> dict[str, Backend]:
    found = [get_backend(each) if isinstance(each, str) else as_backend(each) for each in choice]
    if not found:
        raise InvalidArgumentError('no backend was given; the usual choice is ("CpuAcc", "CpuRef")')
    if all(map(absence_of, found)):
        reasons = "; ".join(f"{backend.id} is absent: {absence_of(backend)}" for backend in found)
        raise UnsupportedError(f'{reasons}. Add "CpuAcc" and "CpuRef" to the backends to fall back on them')
    return {backend.id: backend for backend in found}


def _check_options(backend: Backend, given: BackendOptions) -> None:
    known = getattr(backend, "known_options", None)
    if known is None:
        return
    for name, value in given.options.items():
        if name not in known:
            raise InvalidArgumentError(f"{backend.id} has no option {name!r}; it knows: {', '.join(known) or 'none'}")
        if not _is_of_type(value, known[name]):
            raise InvalidArgumentError(f"{backend.id}'s option {name} is of type {known[name].__name__}, not {value!r}")
        if name == _THREADS and value < 0:
            raise InvalidArgumentError(f"{backend.id}'s option {name} is positive, or 0 for the default, not {value}")


def _is_of_type(value: object, kind: type) -> bool:
    if kind in (int, float):
        return isinstance(value, Integral | kind) and not isinstance(value, bool)
    return isinstance(value, kind)
