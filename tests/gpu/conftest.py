from tests.support.gpu import device  # noqa: F401 (a fixture)
