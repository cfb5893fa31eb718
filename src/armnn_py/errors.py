"""The exceptions that the library raises."""


class ArmnnError(RuntimeError):
    """The base of every error that armnn-py raises."""


class ParseError(ArmnnError):
    """A file is damaged, or is not a model."""


class UnsupportedError(ArmnnError):
    """A valid model needs something that is not implemented."""


class InvalidArgumentError(ArmnnError, ValueError):
    """A caller passed a value that cannot be used."""


class LayerValidationError(ArmnnError):
    """A layer's descriptor, inputs and outputs do not fit together."""


class OutOfMemoryError(ArmnnError, MemoryError):
    """Loading or running a model needs more memory than there is. The model and the process can go on."""
