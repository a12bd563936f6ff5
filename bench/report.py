"""What a section gives back: tables to show, and figures to hold against the goals."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Goal:
    work: str
    against: str
    times: float
    """How many times better redlet is to be."""
    is_of_mean: bool = False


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
    is_main: bool = False
    """Whether the manual shows it."""

    def __str__(self) -> str:
        return f"### {self.title}\n\n{self.body}\n"


@dataclass(frozen=True)
class Standing:
    """A goal with all its rows."""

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
        """The worst first."""
        if self.goal.is_of_mean and self.mean >= self.goal.times:
            return []
        return sorted((score for score in self.scores if not score.is_met), key=lambda score: score.times)

    @property
    def verdict(self) -> str:
        if not self.misses:
            return "met"
        return "missed" if self.goal.is_of_mean else f"missed {len(self.misses)} of {len(self.scores)}"


def reports_of(section: Callable[[], Iterable[Report]]) -> list[Report]:
    return list(section())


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


def summary(all_standings: Iterable[Standing], most_misses: int | None = None) -> Report:
    def line(standing: Standing) -> Sequence[str | float]:
        goal, misses = standing.goal, standing.misses[:most_misses]
        worst = "; ".join(f"{score.row} ({number(score.times)})" for score in misses)
        verdict = f"**{standing.verdict}**: {worst}" if worst else standing.verdict
        return f"{goal.work}{', mean' * goal.is_of_mean}", goal.against, goal.times, standing.mean, verdict

    return Report("Goals", table(["Times better", "than", "goal", "mean", ""], map(line, all_standings)))
