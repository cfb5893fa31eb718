"""Draws a race's results as SVG: `python -m benchmarks.chart results.json > chart.svg`."""

from __future__ import annotations

import sys
from html import escape
from pathlib import Path

from benchmarks.engines import OURS
from benchmarks.results import Results, Row, mean_speedup, three_digits

_WIDTH, _MARGIN, _NAME_WIDTH, _PANEL_GAP, _LABEL_ROOM = 900, 24, 230, 22, 112
_BAR, _BAR_PITCH, _GROUP_GAP, _HEADER = 10, 13, 14, 130

# The chart has a background of its own, so it stays readable where the page's theme is not the system's.
_STYLE = """
text { font: 12px -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.card { fill: #fff; stroke: #d1d9e0 } .rule { stroke: #e6eaef } .faint { fill: #59636e; font-size: 11px }
.title { font-size: 18px } .title, .strong { font-weight: 600 } .strong.small { font-size: 11px }
.e0 { fill: #0b6bde } .e1 { fill: #e3b25c } .e2 { fill: #7d8794 } .e3 { fill: #a5cdbf }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .card { fill: #0d1117; stroke: #3d444d } .rule { stroke: #232933 } .faint { fill: #9ba3ad }
  .e0 { fill: #4c9dff } .e1 { fill: #b98b3a } .e2 { fill: #8b949e } .e3 { fill: #437a69 }
}
"""


def draw(results: Results) -> str:
    """A panel for each thread count. Each model's bars are scaled to its slowest, since times span decades."""
    panels, engines = results.by_threads(), list(results.versions)
    pitch = (_WIDTH - _NAME_WIDTH - 2 * _MARGIN + _PANEL_GAP) / max(len(panels), 1)
    lefts = {threads: _MARGIN + _NAME_WIDTH + round(index * pitch) for index, threads in enumerate(panels)}
    parts = [
        _text(_MARGIN, 38, "Time for one call (shorter is better)", "title"),
        _text(_MARGIN, 58, results.machine, "faint"),
        *_legend(results.versions),
    ]
    for threads, rows in panels.items():
        mean = mean_speedup(rows)
        heading = "1 thread" if threads == 1 else f"{threads} threads"
        heading += f": {mean:.2f}× on average" if mean else ""
        parts.append(_text(lefts[threads], _HEADER - 12, heading, "strong"))
    top = _HEADER
    for model in dict.fromkeys(row.model for row in results.rows):
        rows = [row for row in results.rows if row.model == model]
        height = max(1, *(len(row.milliseconds) for row in rows)) * _BAR_PITCH + _GROUP_GAP
        parts.append(f'<path class="rule" d="M{_MARGIN} {top}.5H{_WIDTH - _MARGIN}"/>')
        parts.append(
            _text(_MARGIN, top + height // 2 + 4, model if len(model) <= 36 else f"{model[:21]}…{model[-14:]}")
        )
        for row in rows:
            parts += _bars(
                row, engines, lefts[row.threads], top + _GROUP_GAP // 2 + 2, pitch - _PANEL_GAP - _LABEL_ROOM
            )
        top += height
    footnote = "× is the time of the fastest other runtime over that of armnn-py. The average is the geometric mean."
    parts.append(_text(_MARGIN, top + 18, footnote, "faint"))
    height = top + 36
    frame = f'<rect class="card" x=".5" y=".5" width="{_WIDTH - 1}" height="{height - 1}" rx="8"/>'
    size = f'width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img"><title>Inference times</title>'
    return "\n".join([head, f"<style>{_STYLE}</style>", frame, *parts, "</svg>\n"])


def _legend(versions: dict[str, str]) -> list[str]:
    parts, left = [], _MARGIN
    for index, (engine, version) in enumerate(versions.items()):
        label = f"{engine} {version}"
        parts += [_bar(left, 76, _BAR, index), _text(left + 16, 85, label)]
        left += 36 + 7 * len(label)
    return parts


def _bars(row: Row, engines: list[str], left: int, top: int, longest: float) -> list[str]:
    parts = []
    for position, engine in enumerate(each for each in engines if each in row.milliseconds):
        time, y = row.milliseconds[engine], top + position * _BAR_PITCH
        length = max(round(longest * time / max(row.milliseconds.values())), 2)
        label = f"{three_digits(time)} ms" + (f" · {row.speedup:.2f}×" if engine == OURS and row.speedup else "")
        style = "strong small" if engine == OURS else "faint"
        parts += [_bar(left, y, length, engines.index(engine)), _text(left + length + 6, y + _BAR - 1, label, style)]
    return parts


def _bar(x: int, y: int, length: int, colour: int) -> str:
    return f'<rect class="e{colour}" x="{x}" y="{y}" width="{length}" height="{_BAR}" rx="2"/>'


def _text(x: int, y: int, content: str, style: str = "") -> str:
    shown = "".join(each if each.isprintable() else " " for each in content)
    return f'<text class="{style}" x="{x}" y="{y}">{escape(shown)}</text>'


if __name__ == "__main__":
    sys.stdout.buffer.write(draw(Results.from_json(Path(sys.argv[1]).read_text())).encode())
