"""The version that programs see: that of Arm NN 20.08's library, whose defaults and texts this package keeps."""

ARMNN_VERSION = "22.0.0"


def GetVersion() -> str:
    return ARMNN_VERSION


def GetMajorVersion() -> str:
    return ARMNN_VERSION.split(".")[0]


def GetMinorVersion() -> str:
    return ARMNN_VERSION.split(".")[1]
