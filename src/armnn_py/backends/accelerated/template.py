"""What lowering leaves: a template that serves every size which its trace admits, and the plans bound from it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from armnn_py.backends.accelerated import _native

if TYPE_CHECKING:
    from collections.abc import Sequence

    from armnn_py.backends.base import StepProfile
    from armnn_py.graph import Array


class Plan(_native.BoundImage):
    """A CompiledWorkload: one C call that runs every step."""

    __slots__ = ()

    @property
    def packed_bytes(self) -> int:
        return sum(constant.nbytes for constant in self.template.constants)

    @property
    def steps(self) -> list[StepProfile]:
        """Those that have work at this plan's sizes."""
        return list(self.template.describe_steps(self.variables).values())

    def profile(
        self, inputs: list[Array], extended: list[Array | None] | None = None
    ) -> tuple[list[Array], list[StepProfile]]:
        outputs, times = self.time_steps(inputs, extended)
        steps = self.template.describe_steps(self.variables)
        return outputs, [step._replace(seconds=times[position]) for position, step in steps.items()]

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.template, self.variables)


class PlanTemplate(_native.Template):
    """`plan/image.py` fills it in. A number that follows the sizes is a tuple, as `TapeWriter.value` gives it."""

    constants: list[Array]
    """All that the image points to."""
    pointers: list[int]
    patched_pointers: list[int]
    """Pairs: a word of the image, or of the patches, and the position of the constant that it points into.

    Kernels count as lying in one more constant, after the last.
    """
    complaints: list[Sequence[Any]]
    profiles: list[tuple[str, tuple[str, ...]]]
    counts: list[Any]
    """Each step's units and multiply-adds."""

    def bind(self, variables: tuple[int, ...]) -> Plan:
        return Plan(self, variables)

    def __call__(self, inputs: list[Array]) -> list[Array]:
        raise TypeError("a template must be bound to sizes before it can run")

    def complaint(self, step: int, variables: tuple[int, ...]) -> str:
        return "".join(map(str, self._worked_out(self.complaints[step], variables)))

    def describe_steps(self, variables: tuple[int, ...]) -> dict[int, StepProfile]:
        """By position, the steps that have work."""
        from armnn_py.backends.base import StepProfile

        counts = self._worked_out(self.counts, variables)
        rows = enumerate(zip(self.profiles, counts[::2], counts[1::2], strict=True))
        return {
            at: StepProfile(name, "CpuAcc", layers, 0.0, macs) for at, ((name, layers), units, macs) in rows if units
        }

    def _worked_out(self, items: Sequence[Any], variables: tuple[int, ...]) -> list[Any]:
        values = self.tape.values(variables) or []
        return [values[item[0]] * item[1] + item[2] if type(item) is tuple else item for item in items]

    def __reduce__(self) -> tuple[Any, ...]:
        """For the cache, which sees to it that the build is the same."""
        image = (self.image, self.tape, self.patches, self.ranks, self.dtypes, self.input_count)
        return _relocated, (vars(self), _addresses(self.constants), *image)


def _addresses(constants: list[Array]) -> list[int]:
    return [*map(_native.address, constants), _native.CODE_ADDRESS]


def _relocated(
    fields: dict[str, Any], old: list[int], image: bytes, tape: _native.Tape, patches: bytes, *forms: Any
) -> PlanTemplate:
    """The template for constants and kernels that have moved from their `old` addresses."""
    moves = [after - before for after, before in zip(_addresses(fields["constants"]), old, strict=True)]
    image = _moved(memoryview(bytearray(image)).cast("P"), fields["pointers"], moves)
    patches = patches and _moved(memoryview(bytearray(patches)).cast("q"), fields["patched_pointers"], moves)
    template = PlanTemplate(image, tape, patches, *forms)
    vars(template).update(fields)
    return template


def _moved(words: memoryview, pointers: list[int], moves: list[int]) -> bytes:
    for word, target in zip(pointers[::2], pointers[1::2], strict=True):
        words[word] += moves[target]
    return words.tobytes()
