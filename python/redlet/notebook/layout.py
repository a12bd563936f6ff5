"""Tables and transcripts, as HTML and as plain text. All text is escaped here and nowhere else."""

from __future__ import annotations

import html
import re
from collections.abc import Sequence
from typing import NamedTuple

from prompt_toolkit.utils import get_cwidth

# Text keeps the page's colour and every tint is translucent, so one style suits light and dark themes.
_STYLE = """
div.redlet { color: inherit; overflow-x: auto; padding: 2px 1ch }
div.redlet > * + * { margin-top: .9em !important }
div.redlet pre, div.redlet .code, div.redlet .key {
  font-family: var(--jp-code-font-family, monospace); font-size: var(--jp-code-font-size, 13px);
  white-space: pre-wrap; word-break: normal; overflow-wrap: anywhere }
div.redlet pre { margin: 0; padding: 0; line-height: 1.45; color: inherit; background: none; border: 0 }
div.redlet table { margin: 0; border: 0; border-collapse: collapse; table-layout: auto; color: inherit }
div.redlet p { margin: 0 0 .3em; font-weight: 600 }
div.redlet table tbody tr, div.redlet table tbody tr:nth-child(n) { background: none }
div.redlet table th, div.redlet table td { padding: .25em .7em; text-align: left !important;
  vertical-align: baseline; border: 0; border-bottom: 1px solid #8884; max-width: 44em }
div.redlet table th { font-weight: 600; white-space: nowrap }
div.redlet table .number { text-align: right !important; white-space: nowrap }
div.redlet table .word { white-space: nowrap }
div.redlet .key, div.redlet .typed { font-weight: 600 }
div.redlet .quiet { opacity: .7; font-weight: normal }
div.redlet .step { background: #388bfd26 }
div.redlet .good { background: #2ea04338 }
div.redlet .bad { background: #f8514938 }
div.redlet .notable { background: #d2992238 }
"""
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Span(NamedTuple):
    text: str
    #: Classes of `_STYLE`.
    style: str = ""

    def plain(self) -> str:
        """The text, with what a terminal would obey, or that would reorder a line, spelled out."""
        return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], self.text.replace("\r\n", "\n"))

    def html(self, tag: str = "span") -> str:
        style = f' class="{self.style}"' if self.style else ""
        return f"<{tag}{style}>{html.escape(self.plain())}</{tag}>"


class Transcript(NamedTuple):
    """Text whose line breaks are in its spans."""

    spans: Sequence[Span]

    def plain(self) -> str:
        return "".join(span.plain() for span in self.spans).removesuffix("\n")

    def html(self) -> str:
        return f"<pre>{''.join(span.html() for span in self.spans)}</pre>"


class Table(NamedTuple):
    """A column with nothing in it is left out, and so is a table without rows, all but its title."""

    title: str
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[Span]] = ()
    footnote: str = ""

    def _grid(self) -> list[tuple[Span, ...]]:
        columns = [
            (Span(heading, "number" if "number" in cells[0].style else ""), *cells)
            for heading, cells in zip(self.headings, zip(*self.rows, strict=True), strict=False)
            if any(cell.text for cell in cells)
        ]
        return list(zip(*columns, strict=True))

    def plain(self) -> str:
        grid = [[cell.plain().split("\n") for cell in row] for row in self._grid()]
        widths = [
            max(get_cwidth(line) for cell in column for line in cell) for column in zip(*grid, strict=True)
        ]
        lines = [Span(self.title).plain()]
        for row in grid:
            for place in range(max(map(len, row))):
                texts = [cell[place] if place < len(cell) else "" for cell in row]
                padded = (
                    text + " " * (width - get_cwidth(text)) for text, width in zip(texts, widths, strict=True)
                )
                lines.append("  ".join(padded).rstrip())
        return "\n".join(filter(None, [*lines, Span(self.footnote).plain()]))

    def html(self) -> str:
        parts = [Span(self.title).html("p")]
        if grid := self._grid():
            head = "".join(cell.html("th") for cell in grid[0])
            body = "".join(f"<tr>{''.join(cell.html('td') for cell in row)}</tr>" for row in grid[1:])
            parts.append(f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>")
        if self.footnote:
            parts.append(Span(self.footnote, "quiet").html("div"))
        return f"<div>{''.join(parts)}</div>"


class View:
    """Something to display: HTML in a notebook, and text from `print` or in a terminal."""

    def __init__(self, *blocks: Table | Transcript) -> None:
        self.blocks = blocks

    def __repr__(self) -> str:
        return "\n\n".join(block.plain() for block in self.blocks)

    def _repr_html_(self) -> str:
        # Without the last two classes, Jupyter typesets whatever stands between dollar signs.
        body = "".join(block.html() for block in self.blocks)
        return f'<style>{_STYLE}</style><div class="redlet tex2jax_ignore mathjax_ignore">{body}</div>'

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}
