"""What a section gives back: tables to show, and figures to hold against the goals."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Goal:
    work: str
    against: str
    times: float
    """How many times better redlet is to be."""


@dataclass(frozen=True)
class Score:
    goal: Goal
    row: str
    times: float
    at_floor: bool = False
    """The goal is beyond Python's reach, and redlet is close to what is within it."""

    @property
    def is_met(self) -> bool:
        return self.at_floor or self.times >= self.goal.times


@dataclass(frozen=True)
class Report:
    title: str
    body: str
    scores: Sequence[Score] = ()

    def __str__(self) -> str:
        return f"### {self.title}\n\n{self.body}\n"


@dataclass(frozen=True)
class Standing:
    """A goal with all its rows. It is met only if each of them is."""

    goal: Goal
    scores: Sequence[Score]

    @property
    def mean(self) -> float:
        return statistics.geometric_mean(score.times for score in self.scores)

    @property
    def lowest(self) -> float:
        return min(score.times for score in self.scores)

    @property
    def misses(self) -> list[Score]:
        return [score for score in self.scores if not score.is_met]


def standings(reports: Iterable[Report]) -> list[Standing]:
    by_goal: dict[Goal, list[Score]] = {}
    for report in reports:
        for score in report.scores:
            by_goal.setdefault(score.goal, []).append(score)
    return [Standing(goal, scores) for goal, scores in by_goal.items()]


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> str:
    """Markdown. A column is set to the right unless all its cells are text."""
    body = list(rows)
    rule = ["---" if all(isinstance(row[at], str) for row in body) else "---:" for at in range(len(header))]
    lines = [[cell if isinstance(cell, str) else number(cell) for cell in row] for row in body]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *lines])


def summary(all_standings: Iterable[Standing]) -> Report:
    def verdict(standing: Standing) -> str:
        misses = "; ".join(f"{score.row} ({number(score.times)})" for score in standing.misses)
        floored = sum(score.at_floor for score in standing.scores)
        return f"**missed**: {misses}" if misses else f"met, {floored} at the floor" if floored else "met"

    header = ["Times better", "than", "goal", "mean", "lowest", ""]
    rows = [(s.goal.work, s.goal.against, s.goal.times, s.mean, s.lowest, verdict(s)) for s in all_standings]
    return Report("Goals", table(header, rows))
