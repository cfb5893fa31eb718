"""ONNX Runtime's exceptions. As there, each derives from Exception alone."""

from __future__ import annotations

from armnn_py.errors import InvalidArgumentError, ParseError, UnsupportedError

__all__ = [
    "EPFail",
    "EngineError",
    "Fail",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "ModelLoaded",
    "NoModel",
    "NoSuchFile",
    "NotImplemented",
    "RuntimeException",
]


class _StatusError(Exception):
    """Programs search the text for the status."""

    status: str

    def __str__(self) -> str:
        return f"[ONNXRuntimeError] : {self.status} : {super().__str__()}"


class Fail(_StatusError):
    status = "1 : FAIL"


class InvalidArgument(_StatusError):
    status = "2 : INVALID_ARGUMENT"


class NoSuchFile(_StatusError):
    status = "3 : NO_SUCHFILE"


class NoModel(_StatusError):
    status = "4 : NO_MODEL"


class EngineError(_StatusError):
    status = "5 : ENGINE_ERROR"


class RuntimeException(_StatusError):
    status = "6 : RUNTIME_EXCEPTION"


class InvalidProtobuf(_StatusError):
    status = "7 : INVALID_PROTOBUF"


class ModelLoaded(_StatusError):
    status = "8 : MODEL_LOADED"


class NotImplemented(_StatusError):
    status = "9 : NOT_IMPLEMENTED"


class InvalidGraph(_StatusError):
    status = "10 : INVALID_GRAPH"


class EPFail(_StatusError):
    status = "11 : EP_FAIL"


_COUNTERPARTS: dict[type[Exception], type[_StatusError]] = {
    FileNotFoundError: NoSuchFile,
    ParseError: InvalidProtobuf,
    UnsupportedError: NotImplemented,
    InvalidArgumentError: InvalidArgument,
    MemoryError: RuntimeException,
}


def translated(error: Exception) -> Exception:
    return next((theirs for ours, theirs in _COUNTERPARTS.items() if isinstance(error, ours)), Fail)(str(error))
