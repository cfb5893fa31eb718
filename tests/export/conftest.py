from tests.support.tosa import tosa  # noqa: F401 (a fixture)
