"""What is shown of a search for races."""

from __future__ import annotations

import re

from redlet.notebook.layout import Span, Table, Transcript, View
from redlet.notebook.views import ROWS, require
from redlet.races.report import RaceFound, Report, Step


def race(outcome: RaceFound | Report, *, limit: int = 2 * ROWS) -> View:
    """The verdict and the order of steps, with a column for each task. A long order loses its middle."""
    require(outcome, (RaceFound, Report), "what explore raised or returned")
    steps, tasks = outcome.steps, outcome.tasks
    left_out = range(limit // 2, len(steps) - (limit - limit // 2))
    rows = [_row(place + 1, step, len(tasks)) for place, step in enumerate(steps) if place not in left_out]
    if left_out:
        gap = [
            Span("…", "number quiet"),
            *[Span("")] * len(tasks),
            Span(f"{len(left_out):,} more steps", "quiet"),
        ]
        rows.insert(left_out.start, gap)
    if isinstance(outcome, AssertionError):
        verdict = Span(outcome.reason, "bad")
        advice = f"To run this order again, add schedule={outcome.schedule!r}"
    else:
        verdict, advice = Span(outcome.reason, "good" if outcome.complete else "notable"), ""
    table = Table("Steps in order", ["#", *tasks, "sent by"], rows, advice)
    note = outcome.note if isinstance(outcome, RaceFound) else ""
    lines = [verdict, Span(note, "quiet")] if note else [verdict]
    return View(Transcript(lines), *([table] if rows else []))


def _row(number: int, step: Step, tasks: int) -> list[Span]:
    text = "\n".join(step.commands) + (f" → {step.reply}" if step.reply else "")
    cells = [Span(text, "code step") if task == step.task else Span("") for task in range(tasks)]
    # Jupyter files each cell under a number that means nothing to its author.
    source = re.sub(r"^\d+\.py:", "line ", step.source)
    return [Span(f"{number:,}", "number quiet"), *cells, Span(source, "code quiet")]
