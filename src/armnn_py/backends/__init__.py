"""The backend interface, the registry and the two built-in backends."""

DEFAULT_BACKENDS = ("CpuAcc", "CpuRef")
