"""Plants what exposes a wrong dependence in an input, and holds results to the promises in docs/numbers.md."""

import numpy as np
from hypothesis import strategies as st

PLANTS = ("zeros", "faint", "nan", "infinity", "outlier", "no data")
plants = st.sampled_from(PLANTS)


def random_box(shape, rng):
    """An index that takes all of some axes and a run of the others, and never the whole of a larger array."""
    cut = rng.random(len(shape)) < 0.7
    cut[np.argmax(shape) if shape else slice(0)] = True
    lengths = [rng.integers(1, max(size, 2)) if is_cut else size for size, is_cut in zip(shape, cut, strict=True)]
    starts = [rng.integers(size - length + 1) for size, length in zip(shape, lengths, strict=True)]
    return tuple(slice(start, start + length) for start, length in zip(starts, lengths, strict=True))


def planted(values, plant, rng):
    """A copy of a float array with a patch of zeros or of faint values, or with a bad value in a few places."""
    result, largest = np.array(values), float(np.finfo(values.dtype).max)
    if plant in ("zeros", "faint"):
        box = random_box(values.shape, rng)
        result[box] = 0 if plant == "zeros" else result[box] * 10 ** -rng.uniform(1, 6)
        return result
    sign, outlier = rng.choice([-1, 1]), min(10 ** rng.uniform(1, 9), largest / 64)
    bad = {"nan": np.nan, "infinity": sign * np.inf, "outlier": sign * outlier, "no data": -largest}[plant]
    result.flat[rng.integers(values.size, size=rng.integers(1, 4))] = bad
    return result


def assert_within_own_terms(got, exact, magnitudes, tolerance=1e-4):
    """`exact` is the result in float64, and `magnitudes` the sum of the magnitudes of each output's terms.

    An output with a NaN or infinite term is not finite. Nothing is asked of one whose terms could overflow its type.
    """
    limits = np.finfo(got.dtype)
    assert got.shape == exact.shape
    assert not np.isfinite(got[~np.isfinite(exact)]).any(), "a NaN or an infinity was lost"
    held = magnitudes < float(limits.max) / 2
    errors = np.abs(got[held].astype(np.float64) - exact[held])
    wrong = ~(errors <= tolerance * magnitudes[held] + float(limits.tiny) * (magnitudes[held] > 0))
    assert not wrong.any(), (
        f"{wrong.sum()} of {got.size} outputs stray from their own terms; the first is at "
        f"{np.argwhere(held)[wrong][0]}: {got[held][wrong][0]} for {exact[held][wrong][0]}"
    )


def assert_same_bits(got, want):
    """But for the sign and payload of a NaN, which mean nothing."""
    assert got.dtype == want.dtype
    if got.dtype.kind == "f":
        got, want = (np.where(np.isnan(each), np.nan, each).astype(each.dtype) for each in (got, want))
    np.testing.assert_array_equal(got.view(f"u{got.itemsize}"), want.view(f"u{want.itemsize}"))
