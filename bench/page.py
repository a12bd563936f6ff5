"""Writes the figures into the manual, with a chart of the goals."""

from __future__ import annotations

import datetime
import math
import os
import platform
import re
import subprocess
from collections.abc import Iterator, Sequence
from html import escape
from importlib.metadata import version
from pathlib import Path

from bench import drawn
from bench.report import Report, Standing, number, standings, summary

DOCS = Path(__file__).parent.parent / "docs"
START, END = "<!-- figures: python -m bench --write -->", "<!-- end of figures -->"
PACKAGES = ["redlet", "redis", "hiredis", "fakeredis", "burner-redis", "credish"]

WIDTH, LINE, TOP = 885, 24, 52
AXIS_LEFT, DECADE, LEAST, MOST = 370, 100, 0.5, 2000
# The chart has its own background, so it is legible even where the page's theme is not the system's.
STYLE = """
svg { --paper: #fff; --ink: #1f2328; --grid: #d0d7de; --met: #54aeff; --missed: #fb8f44 }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #e6edf3; --grid: #30363d; --met: #1f6feb; --missed: #bc4c00 }
}
text { font: 13px system-ui, sans-serif; fill: var(--ink) }
.paper { fill: var(--paper) } .grid { stroke: var(--grid) }
.met { fill: var(--met) } .missed { fill: var(--missed) }
.goal { stroke: var(--ink); stroke-width: 2 } .lowest { fill: var(--paper); stroke: var(--ink) }
"""


def _x(times: float) -> int:
    return round(AXIS_LEFT + DECADE * math.log10(min(max(times, LEAST), MOST) / LEAST))


def _text(x: int, y: int, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}">{escape(words)}</text>'


def _bar(standing: Standing, y: int) -> Iterator[str]:
    goal, verdict = standing.goal, "missed" if standing.misses else "met"
    yield _text(AXIS_LEFT - 10, y, f"{goal.work}, against {goal.against}", "end")
    yield f'<path class="{verdict}" d="M{AXIS_LEFT} {y - 7}H{_x(standing.mean)}v14H{AXIS_LEFT}z"/>'
    yield f'<path class="goal" d="M{_x(goal.times)} {y - 10}v20"/>'
    yield f'<circle class="lowest" cx="{_x(standing.lowest)}" cy="{y}" r="3"/>'
    yield _text(_x(MOST) + 20, y, number(standing.mean), "end")
    yield _text(_x(MOST) + 30, y, standing.verdict)


def chart(all_standings: Sequence[Standing]) -> str:
    height = TOP + LINE * len(all_standings)
    legend = (
        "How many times better redlet is. Bar: the mean of the rows. Dot: the lowest row. Line: the goal."
    )
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" role="img">',
        f"<title>{legend}</title><style>{STYLE}</style>",
        f'<rect class="paper" width="{WIDTH}" height="{height}" rx="6"/>',
        _text(WIDTH // 2, 14, legend, "middle"),
    ]
    for times in (1, 10, 100, 1000):
        parts.append(f'<path class="grid" d="M{_x(times)} {TOP - 8}V{height - 4}"/>')
        parts.append(_text(_x(times), TOP - 16, number(times), "middle"))
    for at, standing in enumerate(all_standings):
        parts += _bar(standing, TOP + 6 + at * LINE)
    return "\n".join([*parts, "</svg>\n"])


def _processor() -> str:
    if platform.system() == "Darwin":
        return subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip()
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return named[1] if named else platform.machine()


def _conditions() -> str:
    server = subprocess.check_output(["redis-server", "--version"], text=True).split()[2].removeprefix("v=")
    packages = ", ".join(f"{'redis-py' if name == 'redis' else name} {version(name)}" for name in PACKAGES)
    return (
        f"Measured on {datetime.date.today()}: {_processor()}, {os.cpu_count()} cores, {platform.system()}.\n"
        f"Python {platform.python_version()}, Redis {server}, {packages}. Seed {drawn.SEED}.\n"
    )


def write(reports: Sequence[Report]) -> None:
    goals, page = standings(reports), DOCS / "speed.md"
    before, rest = page.read_text(encoding="utf-8").split(START)
    picture = "![Each goal, and how redlet stands against it](images/speed.svg)\n"
    main = [report for report in reports if report.is_main]
    figures = "\n".join(map(str, [_conditions(), picture, summary(goals, most_misses=1), *main]))
    page.write_text(f"{before}{START}\n\n{figures}\n{END}{rest.split(END)[1]}", encoding="utf-8")
    (DOCS / "images" / "speed.svg").write_text(chart(goals), encoding="utf-8")
