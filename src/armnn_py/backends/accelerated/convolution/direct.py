"""Plans the kernel that does any convolution as one GEMM per band."""

from __future__ import annotations

from typing import Any, NamedTuple

from armnn_py.backends.accelerated.convolution.epilogue import Epilogue
from armnn_py.backends.accelerated.convolution.images import FEWEST_PIXELS, bands_arguments, image_arguments
from armnn_py.backends.accelerated.convolution.product import Convolution, product_arguments, upright
from armnn_py.backends.accelerated.gemm.tiles import Tiles, product_tiles
from armnn_py.backends.accelerated.plan.scratch import Scratch
from armnn_py.backends.accelerated.plan.steps import StepList
from armnn_py.backends.accelerated.plan.views import ABSOLUTE, View
from armnn_py.graph import Shape
from armnn_py.integers import ceil_div, even_part
from armnn_py.sizes import if_less, is_one, larger, smaller
from armnn_py.sizes.substitution import presumed

_MOST_PIXELS = 512  # in a band, to keep the tables of offsets short
_TYPICAL_SIDE = 224  # of a model's input, where it is open


class Scaling(NamedTuple):
    """Factors for the channels of a pointwise convolution's input, which is one image of evenly spaced pixels."""

    factors: View
    operation: dict[str, Any]


def repays_scaling(image: Shape) -> bool:
    """Threads share a small image and split the columns, so that each would scale all of it."""
    return presumed(image[1] * image[2], _TYPICAL_SIDE) >= 4 * FEWEST_PIXELS


def as_column(view: View) -> View | None:
    """Every pixel of a tensor as a row of its own, so that bands can be of any size."""
    return view.reshaped((1, view.size // view.shape[-1], 1, view.shape[-1]))


def add_direct(
    steps: StepList, convolution: Convolution, epilogue: Epilogue, output: View, scaling: Scaling | None = None
) -> None:
    if convolution.is_pointwise:
        convolution = convolution.without_strides()
        source, result, residual = (
            view and as_column(view) for view in (convolution.source, output, epilogue.residual)
        )
        if source and result and (residual or not epilogue.residual):
            convolution, output = Convolution.pointwise(source, convolution.filter), result
            epilogue = epilogue._replace(residual=residual)
    if convolution.is_one_row and not is_one(output.shape[2]):
        convolution, output = convolution.upright(), upright(output)
        epilogue = epilogue._replace(residual=epilogue.residual and upright(epilogue.residual))

    tiles = product_tiles(steps, convolution.filter.precision, convolution.filter.shape[3])
    vectors, cycles, scratch = _panel_vectors(tiles, convolution), convolution.cycles(tiles), Scratch()
    rows, group_columns = _cut(steps, tiles, convolution, vectors, steps.tasks_for(cycles))
    units, bands = bands_arguments(output.shape, rows, group_columns)
    macs, unscaled = convolution.macs, {}
    if scaling:  # the product reads each band from the scratch
        image = convolution.source
        band = View.dense((1, rows, *image.shape[2:]), image.dtype, ABSOLUTE)
        convolution = Convolution.pointwise(band, convolution.filter)
        unscaled = {
            "unscaled": image_arguments(image),
            "scaled_at": scratch.take(band.buffer.size),
            **scaling._asdict(),
        }
    product = product_arguments(
        steps,
        tiles,
        convolution,
        epilogue,
        vectors=vectors,
        band_rows=rows,
        output_strides=output.strides[1:3],
        scratch=scratch,
    )
    steps.step(
        f"convolution_{tiles.precision}",
        units,
        cycles,
        scratch=scratch.size,
        macs=macs,
        product=product,
        output=image_arguments(output),
        bands=bands,
        **unscaled,
    )


def _panel_vectors(tiles: Tiles, convolution: Convolution) -> int:
    """Each group must be whole panels."""
    best, needed = tiles.panel_vectors(convolution.group_columns), ceil_div(convolution.group_columns, tiles.lanes)
    if convolution.groups == 1 or needed % best == 0:
        return best
    return max(vectors for vectors in range(1, len(tiles.rows) + 1) if needed % vectors == 0)


def _cut(steps: StepList, tiles: Tiles, convolution: Convolution, vectors: int, tasks: int) -> tuple[int, int]:
    """The rows of a band and the columns of a group."""
    images, height, width, columns = convolution.output_shape
    weight_bytes = convolution.filter.size * tiles.weight_bytes
    strides = convolution.vertical.stride * convolution.horizontal.stride
    input_bytes = convolution.source.shape[3] * tiles.operand_bytes * strides  # per output pixel

    # Every band reads all the weights. If they stay in L2, the band should stay in L1; if not, it should be large.
    weights_stay = weight_bytes <= steps.target.l2_bytes // 4
    budget = steps.target.l1_bytes // 2 if weights_stay else steps.target.l2_bytes // 2
    pixels = min(max(budget // input_bytes, FEWEST_PIXELS), _MOST_PIXELS)
    rows, group_columns = larger(pixels // width, 1), columns

    # If there are too few bands, threads share the smaller of the two operands and split the larger.
    if steps.threads > 1:
        panel = convolution.group_columns if convolution.groups > 1 else vectors * tiles.lanes
        bands = images * ceil_div(height, rows)
        parts = smaller(tasks, larger(height * width // FEWEST_PIXELS // steps.threads, 1) * steps.threads)
        fewer_rows = smaller(rows, ceil_div(height * images, parts))
        fewer_columns = even_part(columns, ceil_div(columns, tasks), panel)
        if not is_one(height):
            spared = weight_bytes if columns >= 2 * steps.threads * panel else 0
            fewer_rows = if_less(convolution.pixels * input_bytes, spared, rows, fewer_rows)
            fewer_columns = if_less(convolution.pixels * input_bytes, spared, fewer_columns, columns)
        rows, group_columns = if_less(bands, tasks, fewer_rows, rows), if_less(bands, tasks, fewer_columns, columns)
    return smaller(even_part(height, rows, tiles.rows[vectors - 1] if is_one(width) else 1), height), group_columns
