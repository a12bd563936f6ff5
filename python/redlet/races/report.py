"""What `explore` returns or raises, and the table of a failing order."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, NamedTuple

from redlet import _native
from redlet._displayed import Displayed
from redlet.controls import shown
from redlet.races.effects import READINGS
from redlet.races.steps import NO_TASK, Event

_COLUMN_WIDTH = 44
_REPLY_WIDTH = 80
_SHOWN_COMMANDS = 12
_FIRST_ROWS, _LAST_ROWS = 20, 40


class Step(NamedTuple):
    """One row of the table."""

    task: int
    """An index into `tasks`."""
    commands: list[str]
    reply: str
    source: str
    """The line that sent it, as "file.py:12: code"."""


@dataclass(frozen=True, repr=False)
class Report(Displayed):
    """A search that found nothing wrong."""

    schedules: int
    """How many orders were run."""
    complete: bool
    """Whether they stand for every order."""
    tasks: list[str]
    steps: list[Step]
    """The order that was run, if `schedule` was given."""
    assumptions: list[str] = field(default_factory=list)
    """Plain sentences: what was skipped, on what belief."""

    @property
    def reason(self) -> str:
        count = f"{self.schedules:,} schedule{'s' * (self.schedules != 1)}"
        return f"no race in {count}, " + (
            "which cover every order" if self.complete else "but there are more"
        )

    def __repr__(self) -> str:
        return f"<redlet report: {self.reason}>"


class RaceFound(AssertionError, Displayed):
    """An order in which a task raises, the tasks block for ever, or the check fails."""

    __module__ = "redlet"

    def __init__(
        self, reason: str, tasks: list[str], steps: list[Step], schedule: str, schedules: int, note: str = ""
    ) -> None:
        verdict = f"{reason}\n{note}" if note else reason
        super().__init__(
            f"{verdict}\n\n{table(tasks, steps)}\n\nTo run this order again, add schedule={schedule!r}"
        )
        #: Says so if the failure needs no interleaving.
        self.note = note
        self.reason, self.tasks, self.steps = reason, tasks, steps
        #: Pass this to `explore` to run the same order again.
        self.schedule = schedule
        #: How many orders were run to find it.
        self.schedules = schedules

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython has a plain form of its own for exceptions, which would put the table on one line."""
        printer.text(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reason, self.tasks, self.steps, self.schedule, self.schedules, self.note)


def steps_of(events: Sequence[Event]) -> list[Step]:
    """The rows for a run. Time that passes is shown with the step that it leads to."""
    steps: list[Step] = []
    since_change: list[Step] = []
    waited, unowned = 0.0, list[str]()
    for event in _with_sleeps_at_their_ends(events):
        waited += event.waited
        if event.task == NO_TASK and event.fault:
            unowned += [f"({waited:g} s pass)"] * bool(waited) + [event.fault]
            waited = 0.0
        if waited and not event.commands and READINGS in event.effect.observes:
            event = replace(event, commands=["(reads the clock)"])
        if event.task == NO_TASK or not (event.commands or event.fault):
            continue
        step = step_of(event)
        if event.effect.changes_data:
            since_change.clear()
        elif waited and step in since_change:
            # A task that goes on polling in vain is shown once.
            continue
        unowned += [f"({waited:g} s pass)"] * bool(waited and not event.begins_sleep)
        steps += [Step(step.task, [text], "", "") for text in unowned]
        waited, unowned = 0.0, []
        if event.commands:
            steps.append(step)
            since_change.append(step)
        if event.fault:
            steps.append(Step(step.task, [event.fault], "", ""))
    return steps + [Step(steps[-1].task if steps else 0, [text], "", "") for text in unowned]


def _with_sleeps_at_their_ends(events: Sequence[Event]) -> list[Event]:
    """So that what others did meanwhile stands before a sleep, and its row says why time has passed."""
    moved, sleeping = list[Event](), dict[str, int]()
    for event in events:
        if (at := sleeping.pop(event.actor, None)) is not None:
            event, moved[at] = moved[at], event
        elif event.begins_sleep:
            sleeping[event.actor] = len(moved)
        moved.append(event)
    return moved


def step_of(event: Event) -> Step:
    commands = [command if isinstance(command, str) else shown(command) for command in event.commands]
    if len(commands) > _SHOWN_COMMANDS:
        commands[_SHOWN_COMMANDS - 2 : -1] = [f"({len(commands) - _SHOWN_COMMANDS + 1} more)"]
    return Step(event.task, commands, _reply(event), str(event.place or ""))


def _reply(event: Event) -> str:
    if isinstance(event.reply, str):
        return event.reply
    answers = _native.read_answers(event.reply)
    if not answers:
        return "(no reply)"
    # Before the reply to a command come those of the commands that a transaction queued.
    lines = [
        re.sub(r"^(\s*\d+[)#~] )+", "", line)
        for answer in (answers[-1:] if event.names else answers)
        for line in answer.numbered(_REPLY_WIDTH * 10).decode(errors="replace").splitlines()
    ]
    text = ", ".join(lines).replace("(integer) ", "")
    if re.match(rb"\s*1[)#~] ", answers[-1].numbered(_REPLY_WIDTH)):
        text = f"[{text}]"
    return text if len(text) <= _REPLY_WIDTH else text[: _REPLY_WIDTH - 3] + "..."


def table(tasks: Sequence[str], steps: Sequence[Step]) -> str:
    """A column for each task, and last the lines of code."""
    rows: list[list[str]] = [["", *tasks, ""]]
    for number, step in enumerate(steps, 1):
        if _FIRST_ROWS < number <= len(steps) - _LAST_ROWS:
            if number == _FIRST_ROWS + 1:
                rows.append(
                    ["...", *[""] * len(tasks), f"({len(steps) - _FIRST_ROWS - _LAST_ROWS} more steps)"]
                )
            continue
        *lines, last = step.commands
        whole = f"{last} -> {step.reply}" if step.reply else last
        lines += [last, f"  -> {step.reply}"] if step.reply and len(whole) > _COLUMN_WIDTH else [whole]
        cell = [part for line in lines for part in textwrap.wrap(line, _COLUMN_WIDTH, subsequent_indent="  ")]
        for label, line, source in zip_longest([str(number)], cell, [step.source], fillvalue=""):
            rows.append([label, *(line if task == step.task else "" for task in range(len(tasks))), source])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)][:-1]
    rows.insert(1, [*("-" * width for width in widths), ""])
    return "\n".join(" | ".join([*map(str.ljust, row, widths), row[-1]]).rstrip() for row in rows)
