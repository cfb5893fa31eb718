"""The HTML page of `inspect`: one file that fetches nothing."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from importlib.resources import files
from pathlib import PurePath
from string import Template
from typing import Any

from armnn_py.cli.console import printable, to_json
from armnn_py.cli.page.layout import NODE_HEIGHT, NODE_WIDTH, lay_out

_CHARACTERS_PER_LINE = 26


def render_page(report: dict[str, Any], overview: Sequence[tuple[str, str]]) -> str:
    def asset(name: str) -> str:
        return files(__name__).joinpath(name).read_text(encoding="utf-8")

    graphs = {"before": report["original_layers"], "after": report["layers"] or []}
    return Template(asset("page.html")).substitute(
        title=_text(PurePath(report["model"]).name),
        overview="".join(f"<dt>{_text(term)}</dt><dd>{_text(value)}</dd>" for term, value in overview),
        before=_drawing(graphs["before"]),
        after=_drawing(graphs["after"]) if graphs["after"] else "<p>This model cannot be optimised.</p>",
        layers=to_json(graphs).replace("<", "\\u003c"),
        style=asset("page.css"),
        script=asset("page.js"),
    )


def _drawing(rows: Sequence[dict[str, Any]]) -> str:
    layout = lay_out([row["reads"] for row in rows])
    nodes = [
        f'<g class="node {_kind(row)}" transform="translate({x} {y})" tabindex="0" role="button">'
        f'<title>{_text(row["name"])}</title><rect width="{NODE_WIDTH}" height="{NODE_HEIGHT}" rx="6"/>'
        f'<text x="{NODE_WIDTH // 2}" y="17" class="type">{_clipped(_heading(row))}</text>'
        f'<text x="{NODE_WIDTH // 2}" y="32">{_clipped(", ".join(row["outputs"] or row["inputs"]))}</text></g>'
        for row, (x, y) in zip(rows, layout.corners, strict=True)
    ]
    return f'<svg width="{layout.width}" height="{layout.height}"><path d="{layout.wires}"/>{"".join(nodes)}</svg>'


def _heading(row: dict[str, Any]) -> str:
    if row["type"] in ("Input", "Output", "StandIn"):
        return f"{row['type']} {row['name']}".removeprefix("StandIn ")
    detail = row["fields"].get("function") or row["fields"].get("operation")
    return f"{row['type'].removeprefix('Elementwise')} {detail}" if detail else str(row["type"])


def _kind(row: dict[str, Any]) -> str:
    if row["unsupported"]:
        return "unsupported"
    if row["type"] in ("Input", "Output"):
        return "binding"
    return "fallback" if row["reason"] else "preferred" if row["backend"] else ""


def _text(text: str) -> str:
    return escape(printable(text))


def _clipped(text: str) -> str:
    return _text(text if len(text) <= _CHARACTERS_PER_LINE else text[: _CHARACTERS_PER_LINE - 1] + "…")
