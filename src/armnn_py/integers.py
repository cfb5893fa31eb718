"""Dividing and rounding sizes, which may be traced."""

from armnn_py.sizes import larger


def ceil_div(total: int, part: int) -> int:
    """How many parts it takes to cover a total."""
    return -(-total // part)


def round_up(size: int, multiple: int) -> int:
    return ceil_div(size, multiple) * multiple


def even_part(total: int, largest: int, multiple: int = 1) -> int:
    """The size of each part when `total` is cut as evenly as can be into parts of about `largest` at most."""
    return round_up(ceil_div(total, ceil_div(total, larger(largest, 1))), multiple)
