"""Markdown tables of results."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Sequence

from bench.peers import FAKEREDIS, REDLET

Timings = dict[str, dict[str, float]]
"""Seconds, by row and then by peer."""


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def times_faster(seconds: dict[str, float], peers: Iterable[str]) -> float | None:
    """Redlet against the fastest of these peers."""
    others = [seconds[peer] for peer in peers if peer in seconds and peer != REDLET]
    return min(others) / seconds[REDLET] if others else None


def side_by_side(timings: Timings, peers: Sequence[str]) -> str:
    """Microseconds for each peer, and how many times faster redlet is."""
    present = [peer for peer in peers if any(peer in seconds for seconds in timings.values())]
    rivals = {"times fakeredis": [FAKEREDIS], "times the fastest": present}
    rows = [
        [
            name,
            *(number(seconds[peer] * 1e6 if peer in seconds else None) for peer in present),
            *(number(times_faster(seconds, group)) for group in rivals.values()),
        ]
        for name, seconds in timings.items()
    ]
    ratios = [[times_faster(seconds, group) for seconds in timings.values()] for group in rivals.values()]
    means = [statistics.geometric_mean(filter(None, column)) if any(column) else None for column in ratios]
    return table(
        ["µs", *present, *rivals], [*rows, ["geometric mean", *[""] * len(present), *map(number, means)]]
    )
