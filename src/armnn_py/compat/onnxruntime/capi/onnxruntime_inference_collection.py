"""Where ONNX Runtime defines its Python classes."""

from armnn_py.compat.onnxruntime.session import InferenceSession
from armnn_py.compat.onnxruntime.values import IOBinding, OrtValue

Session = InferenceSession

__all__ = ["IOBinding", "InferenceSession", "OrtValue", "Session"]
