"""A failing order: making it short, writing it down and following it again."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from redlet.races.lessons import Lessons, Poll, Trait
from redlet.races.run import Run
from redlet.races.steps import (
    NO_TASK,
    TIME,
    Event,
    Twin,
    actor_of,
    default_choice,
    is_fault,
    is_hold,
    is_plain,
)

_MOVE = r"(?:\d{1,3}(?:_\d{1,6})*[lc]?|t|[ef]\d{1,6}|h\d{1,13})(?:x\d{1,6})?"
_LETTERS = "".join(trait.value for trait in Trait)
_LOCK = "k"
_FORMAT = re.compile(
    rf"((?:{_MOVE}(?:\.|(?=-)))*)-([0-9a-f]{{8}})((?:-[pbc{_LOCK}][0-9a-f]{{1,6}})*)(?:-([{_LETTERS}]+))?"
)
# The parts of a key that may differ from one run to the next: counts, times and UUIDs.
_VARYING = re.compile(rb"[0-9a-f-]*\d[0-9a-f-]*")
# These say only which orders to search.
_OF_THE_SEARCH = {Trait.UNEQUAL, Trait.NAMES_VARY, Trait.SENDS_TIMES}
_MOST_SHORTENING_STEPS = 2000


class Guide:
    """Follows a list of moves as far as it can, passing over those that cannot be made."""

    def __init__(self, order: Sequence[str]) -> None:
        self._order = iter(order)

    def choose(self, events: Sequence[Event], choices: list[str], twins: Mapping[str, Twin]) -> str:
        possible = (move for move in self._order if move in choices or is_hold(move))
        move = None if choices == [TIME] else next(possible, None)
        return move or _default(events, len(events), choices)


def _default(events: Sequence[Event], at: int, choices: list[str]) -> str:
    return default_choice(events[at - 1].actor if at else None, at, choices)


def order_of(events: Sequence[Event]) -> list[str]:
    """The moves, up to the last that was not the default choice."""
    places = reversed(range(len(events)))
    last = next((at for at in places if events[at].move != _default(events, at, events[at].choices)), -1)
    return chosen(events[: last + 1])


def chosen(events: Sequence[Event]) -> list[str]:
    """The moves that a `Guide` must be told."""
    return [event.move for event in events if event.choices != [TIME]]


class Schedule(NamedTuple):
    """Such as "1.2x2.1-9f3a61c0": who goes when, a checksum of the commands, and what was learnt."""

    order: list[str]
    checksum: int
    lessons: Lessons

    @classmethod
    def of(cls, run: Run, with_keys: bool) -> Schedule:
        checksum = len(run.scenario.tasks)
        for event in run.events:
            keys = [b"".join(command[1:2]) for command in event.commands if isinstance(command, list)]
            keys = [_VARYING.sub(b"", key) for key in keys if with_keys]
            checksum = zlib.crc32(b" ".join([b"%d" % event.task, *event.names, *keys]), checksum)
        lessons = run.scenario.lessons
        lessons = lessons._replace(traits=lessons.traits - _OF_THE_SEARCH)
        return cls(order_of(run.events), checksum, lessons)

    @classmethod
    def parse(cls, text: object) -> Schedule:
        match = _FORMAT.fullmatch(text.strip()) if isinstance(text, str) else None
        if match is None:
            raise ValueError(f"{text!r} is not a schedule: pass the `schedule` of a RaceFound")
        turns = [turn.partition("x") for turn in match[1].split(".") if turn]
        order = [move for move, _, count in turns for _ in range(int(count or 1))]
        sites = [(int(site[1:], 16), site[0]) for site in match[3].split("-")[1:]]
        polls = frozenset((site, Poll(letter)) for site, letter in sites if letter != _LOCK)
        locks = frozenset(site for site, letter in sites if letter == _LOCK)
        return cls(order, int(match[2], 16), Lessons(frozenset(map(Trait, match[4] or "")), polls, locks))

    def __str__(self) -> str:
        turns = [(move, len(list(steps))) for move, steps in groupby(self.order)]
        order = ".".join(f"{move}x{count}" if count > 1 else move for move, count in turns)
        polls = sorted(f"{kind.value}{site:x}" for site, kind in self.lessons.polls)
        locks = sorted(f"{_LOCK}{site:x}" for site in self.lessons.locks)
        traits = "".join(sorted(trait.value for trait in self.lessons.traits))
        return "-".join([order, f"{self.checksum:08x}", *polls, *locks, *filter(None, [traits])])


def is_serial(run: Run) -> bool:
    """Whether each task ran to its end before the next began, with no fault and nobody held up."""
    events, actors = run.events, run.stage.actors
    if any(is_fault(each.move) or (each.waited and any(map(is_plain, each.choices))) for each in events):
        return False
    # A start at time 0 that does nothing else is no part of the order.
    steps = [event for event in events if event.task != NO_TASK and (event.commands or event.effect.alters)]
    turns = [actor for actor, _ in groupby(event.actor for event in steps)]
    if len(turns) > len(set(turns)) or any(actors[name].parent for name in turns):
        return False
    return all(actors[name].is_over for name, _ in pairwise(turns))


def shortened(run: Run, attempt: Callable[[list[str]], Run | None]) -> Run:
    """A run that fails as this one does, with fewer faults, fewer steps or fewer changes of task."""
    budget = _MOST_SHORTENING_STEPS
    candidates = _simpler_orders(run.events)
    while budget > 0 and (order := next(candidates, None)) is not None:
        other = attempt(order)
        budget -= len((other or run).stage.history) + 10
        fails_alike = other and other.failure and run.failure and other.failure.kind == run.failure.kind
        if other and fails_alike and _length(other.events) < _length(run.events):
            run, candidates = other, _simpler_orders(other.events)
    return run


def _turns(events: Sequence[Event]) -> list[list[str]]:
    return [list(turn) for _, turn in groupby(chosen(events), actor_of)]


def _length(events: Sequence[Event]) -> tuple[int, int, int]:
    return sum(is_fault(event.move) for event in events), len(events), len(_turns(events))


def _simpler_orders(events: Sequence[Event]) -> Iterator[list[str]]:
    """Each leaves out an actor, or joins a turn to the same actor's next one."""
    turns = _turns(events)
    actors = [actor_of(turn[0]) for turn in turns]
    for actor in sorted(set(actors)):
        yield [move for turn in turns for move in turn if actor_of(move) != actor]
    for at, turn in enumerate(turns):
        later = next((to for to in range(at + 1, len(turns)) if actors[to] == actors[at]), None)
        if later is not None:
            before, between, after = turns[:at], turns[at + 1 : later], turns[later + 1 :]
            for middle in [turn, turns[later], *between], [*between, turn, turns[later]]:
                yield [move for part in (*before, *middle, *after) for move in part]
