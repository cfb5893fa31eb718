"""What a race found, and that as a Markdown table."""

from __future__ import annotations

import json
import re
import statistics
from dataclasses import asdict, dataclass, field

from benchmarks.engines import OURS


@dataclass
class Row:
    model: str
    threads: int
    milliseconds: dict[str, float] = field(default_factory=dict)  # by engine
    remarks: dict[str, str] = field(default_factory=dict)  # why an engine has no time, or a doubtful one
    start_milliseconds: dict[str, float] = field(default_factory=dict)  # import, load and the first call
    megabytes: dict[str, float] = field(default_factory=dict)  # the process's peak

    @property
    def speedup(self) -> float | None:
        """The fastest peer's time over ours."""
        peers = [time for engine, time in self.milliseconds.items() if engine != OURS]
        return min(peers) / self.milliseconds[OURS] if peers and OURS in self.milliseconds else None


@dataclass
class Results:
    machine: str
    versions: dict[str, str]  # by engine, ours first
    method: str
    rows: list[Row]

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    @classmethod
    def from_json(cls, text: str) -> Results:
        fields = json.loads(text)
        return cls(**fields | {"rows": [Row(**row) for row in fields["rows"]]})

    def by_threads(self) -> dict[int, list[Row]]:
        counts = sorted({row.threads for row in self.rows})
        return {count: [row for row in self.rows if row.threads == count] for count in counts}

    def version_list(self) -> str:
        return ", ".join(f"{engine} {version}" for engine, version in self.versions.items())

    def to_markdown(self) -> str:
        lines = [f"- {_literal(fact)}" for fact in (self.machine, self.version_list(), self.method)]
        lines += ["", _cells("Model", "Threads", *(f"{engine} (ms)" for engine in self.versions), "Speed-up")]
        lines.append(_cells("---", *["---:"] * (len(self.versions) + 2)))
        for threads, rows in self.by_threads().items():
            for row in rows:
                times = [_time_cell(row, engine) for engine in self.versions]
                lines.append(_cells(_literal(row.model), threads, *times, f"{row.speedup:.2f}" if row.speedup else ""))
            if mean := mean_speedup(rows):
                lines.append(_cells("**Geometric mean**", threads, *[""] * len(self.versions), f"**{mean:.2f}**"))
        remarks = {f"{row.model}, {engine}: {text}": None for row in self.rows for engine, text in row.remarks.items()}
        lines += ["", "Speed-up is the time of the fastest other runtime over that of armnn-py.", ""]
        lines += [*self._start_table(), ""]
        return "\n".join([*lines, *(f"- † {_literal(remark)}" for remark in remarks)]).rstrip() + "\n"

    def _start_table(self) -> list[str]:
        lines = ["Import, load and first call, and peak memory, on the fewest threads:", ""]
        lines += [_cells("Model", *self.versions), _cells("---", *["---:"] * len(self.versions))]
        for row in next(iter(self.by_threads().values()), []):
            starts = {name: f"{ms:.0f} ms, {row.megabytes[name]:.0f} MB" for name, ms in row.start_milliseconds.items()}
            lines.append(_cells(_literal(row.model), *(starts.get(engine, "") for engine in self.versions)))
        return lines


def mean_speedup(rows: list[Row]) -> float | None:
    speedups = [row.speedup for row in rows if row.speedup]
    return statistics.geometric_mean(speedups) if speedups else None


def three_digits(milliseconds: float) -> str:
    return f"{milliseconds:#.3g}" if milliseconds < 99.95 else f"{milliseconds:.0f}"


def _time_cell(row: Row, engine: str) -> str:
    time = row.milliseconds.get(engine)
    text = "" if time is None else three_digits(time)
    mark = " †" if engine in row.remarks else ""
    return (f"**{text}**" if time and time == min(row.milliseconds.values()) else text) + mark


def _cells(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _literal(text: str) -> str:
    """An underscore inside a word means nothing to Markdown, and model names are full of them."""
    return re.sub(r"[\\`*|<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
