"""A failing order: making it short, writing it down and following it again."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from redlet.races.run import Run
from redlet.races.search import default_choice
from redlet.races.steps import TIME, Event

_FORMAT = re.compile(r"((?:\d{1,3}(?:x\d{1,6})?(?:\.|(?=-)))*)-([0-9a-f]{8})((?:-[0-9a-f]{1,6})*)(-L)?")
# The parts of a key that may differ from one run to the next: counts, times and UUIDs.
_VARYING = re.compile(rb"[0-9a-f-]*\d[0-9a-f-]*")
_MOST_SHORTENING_STEPS = 2000


class Guide:
    """Follows a list of tasks as far as it can, passing over those that cannot go on."""

    def __init__(self, order: Sequence[int]) -> None:
        self._order = iter(order)

    def choose(self, events: Sequence[Event], choices: list[int]) -> int:
        if choices == [TIME]:
            return TIME
        task = next((task for task in self._order if task in choices), None)
        return default_choice(events, choices) if task is None else task


def order_of(events: Sequence[Event]) -> list[int]:
    """Who took each step, up to the last that was not the default choice."""
    places = reversed(range(len(events)))
    last = next(
        (at for at in places if events[at].task != default_choice(events[:at], events[at].choices)), -1
    )
    return [event.task for event in events[: last + 1] if event.task != TIME]


class Schedule(NamedTuple):
    """Such as "1.2x2.1-9f3a61c0": who goes when, a checksum of the commands, and what was learnt."""

    order: list[int]
    checksum: int
    polls: frozenset[int]
    shares_locks: bool

    @classmethod
    def of(cls, run: Run, with_keys: bool) -> Schedule:
        checksum = len(run.scenario.tasks)
        for event in run.events:
            keys = [b"".join(command[1:2]) for command in event.commands if isinstance(command, list)]
            keys = [_VARYING.sub(b"", key) for key in keys if with_keys]
            checksum = zlib.crc32(b" ".join([b"%d" % event.task, *event.names, *keys]), checksum)
        return cls(order_of(run.events), checksum, run.scenario.polls, run.scenario.shares_locks)

    @classmethod
    def parse(cls, text: object) -> Schedule:
        match = _FORMAT.fullmatch(text.strip()) if isinstance(text, str) else None
        if match is None:
            raise ValueError(f"{text!r} is not a schedule: pass the `schedule` of a RaceFound")
        turns = [turn.partition("x") for turn in match[1].split(".") if turn]
        order = [int(task) - 1 for task, _, count in turns for _ in range(int(count or 1))]
        polls = frozenset(int(site, 16) for site in match[3].split("-")[1:])
        return cls(order, int(match[2], 16), polls, bool(match[4]))

    def __str__(self) -> str:
        turns = [(task + 1, len(list(steps))) for task, steps in groupby(self.order)]
        order = ".".join(f"{task}x{count}" if count > 1 else str(task) for task, count in turns)
        polls = [f"{site:x}" for site in sorted(self.polls)]
        return "-".join([order, f"{self.checksum:08x}", *polls, *["L"] * self.shares_locks])


def shortened(run: Run, attempt: Callable[[list[int]], Run | None]) -> Run:
    """A run that fails as this one does, in fewer steps or with fewer changes of task."""
    budget = _MOST_SHORTENING_STEPS
    candidates = _simpler_orders(run.events)
    while budget > 0 and (order := next(candidates, None)) is not None:
        other = attempt(order)
        budget -= len((other or run).events) + 10
        fails_alike = other and other.failure and run.failure and other.failure.kind == run.failure.kind
        if other and fails_alike and _length(other.events) < _length(run.events):
            run, candidates = other, _simpler_orders(other.events)
    return run


def _turns(events: Sequence[Event]) -> list[list[int]]:
    return [list(turn) for _, turn in groupby(event.task for event in events if event.task != TIME)]


def _length(events: Sequence[Event]) -> tuple[int, int]:
    return len(events), len(_turns(events))


def _simpler_orders(events: Sequence[Event]) -> Iterator[list[int]]:
    """Each leaves out a task, or joins a turn to the same task's next one."""
    turns = _turns(events)
    for task in sorted({turn[0] for turn in turns}):
        yield [step for turn in turns for step in turn if step != task]
    for at, turn in enumerate(turns):
        later = next((to for to in range(at + 1, len(turns)) if turns[to][0] == turn[0]), None)
        if later is not None:
            before, between, after = turns[:at], turns[at + 1 : later], turns[later + 1 :]
            for middle in [turn, turns[later], *between], [*between, turn, turns[later]]:
                yield [step for part in (*before, *middle, *after) for step in part]
