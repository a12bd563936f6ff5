"""Loops that ask the same until the answer changes, as a lock's `acquire` does.

Such a loop has endless orders that differ only in how often it asks. It becomes known by going on for long
enough; a few equal reads in a row are not a poll. `lessons.Poll` says what is then done with each kind.
"""

from __future__ import annotations

import sys
import zlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from redlet.races import frames, variables
from redlet.races.effects import CLOCK, EVERYTHING, NOTHING, READINGS, Effect
from redlet.races.lessons import Poll

_REPEATS = 2
_REPEATS_WITHOUT_SLEEP = 100
# How long one try is taken to last, in seconds, in a loop that does not sleep.
_ROUND_TRIP = 0.001
_KINDS = list(Poll)

#: For each step of a run so far, its actor and what it did to the engine.
History = Sequence[tuple[str, Effect]]


@dataclass(slots=True)
class _Try:
    #: Where the history stood when it was made, and how many sleeps had gone before.
    at: int
    sleeps: int
    #: How many times in a row it had been made in vain before.
    repeats: int
    state: variables.State | None
    commands: Sequence[list[bytes]]
    #: Where the history stood when it was first made after the same sleep.
    first_at: int


class Retry(NamedTuple):
    """A try of a known poll, of which nothing that it reads has changed."""

    kind: Poll
    reads: frozenset[Hashable]
    repeats: int
    #: The time that it takes, if the loop has no sleep.
    seconds: float


class Found(NamedTuple):
    """A loop that has turned out to be a poll."""

    sites: frozenset[int]
    kind: Poll
    #: What was new in its last try, and has been taken for tokens.
    tokens: frozenset[bytes]


class Polling:
    """Watches one actor through one run."""

    _sleeps_asked = _newest = 0
    #: Of the question that is about to be asked: its repeats, and the variables if they are compared.
    _next: tuple[int, variables.State | None] = 0, None
    _commands: Sequence[list[bytes]] = ()

    def __init__(self, actor: str, known: Mapping[int, Poll], is_literal: bool) -> None:
        self._actor, self._known, self._is_literal = actor, known, is_literal
        #: The actors that it has started, and theirs, each with the length of the history at the time.
        self.descendants: dict[str, int] = {}
        #: The random numbers that it has drawn in functions that sleep.
        self.jitter: set[float] = set()
        #: The questions that its threads and coroutines have asked since it last changed anything.
        self.delegated: set[Hashable] = set()
        #: Since the actor last changed anything: each question that it has asked, and each sleep.
        self._tries: dict[Hashable, _Try] = {}
        self._sleeps: list[tuple[int, Poll | None]] = []

    def sleeps(self, kind: Poll | None = None) -> bool:
        """Notes a sleep, and returns whether it is part of a poll. `kind` is for a loop known beforehand."""
        if not self._tries:
            return False
        site = _site("sleep")
        self._sleeps.append((site, kind or self._known.get(site)))
        return self._sleeps[-1][1] is not None

    def consider(
        self, question: Hashable, commands: Sequence[list[bytes]], history: History
    ) -> Retry | Found | None:
        """Says what it means that the actor is about to ask this."""
        self._next, self._commands = (0, None), commands
        if not self._tries or (last := self._tries.get(question)) is None:
            return None
        sleeps = self._sleeps[last.sleeps :]
        if (reads := self._unchanged_reads(history, last.first_at if sleeps else last.at)) is None:
            return None
        tokens = _new_tokens([*chain(*last.commands)], [*chain(*commands)], reads)
        if tokens and self._is_literal:
            self._newest = len(history)
            return None
        if sleeps and len(self._sleeps) == self._sleeps_asked:
            # It is the first question after the sleep that begins a try.
            return None
        repeats = last.repeats + 1 if self._newest <= last.at else 1
        site = _site("spin")
        kinds = [kind for _, kind in sleeps] or [self._known.get(site)]
        known = None if None in kinds else max(filter(None, kinds), key=_KINDS.index)
        enough = _REPEATS if sleeps or known else _REPEATS_WITHOUT_SLEEP
        # A try that sends no command may get something done all the same, which only its variables show.
        is_in_doubt = known is Poll.PURE and not all(each.commands for each in self._tries.values())
        is_compared = is_in_doubt or repeats <= _REPEATS or repeats in (enough - 1, enough)
        state = variables.state(self.jitter) if is_compared else None
        self._next = repeats, state
        if is_in_doubt and not (state and last.state and state.values == last.state.values):
            return None
        if state and last.state and repeats >= _REPEATS:
            tokens |= _new_tokens(last.state.masked, state.masked, reads)
            kind = Poll.COUNTING if tokens and self._is_literal else _kind_of(last.state, state, reads)
            if known is None and (repeats >= enough or kind is Poll.PURE):
                return Found(frozenset([site for site, _ in sleeps] or [site]), kind, tokens)
        return known and Retry(known, reads, repeats, 0 if sleeps else _ROUND_TRIP)

    def repeats(self, question: Hashable) -> bool:
        return question in self._tries

    def forget(self) -> None:
        """For when the actor has changed something."""
        self._tries.clear()
        self.delegated.clear()
        self._sleeps.clear()
        self._sleeps_asked = 0

    def note(self, question: Hashable, effect: Effect, at: int) -> None:
        """Takes in a request that has been carried out."""
        if question is not None and not effect.changes_data:
            sleeps, last = len(self._sleeps), self._tries.get(question)
            if last is None:
                self._newest = at
            first_at = last.first_at if last and last.sleeps == sleeps else at
            self._tries[question] = _Try(at, sleeps, *self._next, self._commands, first_at)
            self._sleeps_asked = sleeps
        elif self._tries or self.delegated:
            self.forget()

    def _unchanged_reads(self, history: History, start: int) -> frozenset[Hashable] | None:
        """What a try has read, also on threads that it started, unless any of it has changed since."""
        reads = NOTHING.observes
        helpers = {name for name, at in self.descendants.items() if at > start}
        for actor, effect in history[start:]:
            if actor == self._actor or actor in helpers:
                if actor in helpers and effect.changes_data:
                    return None
                reads |= effect.observes
            elif disturbs(effect, reads):
                return None
        # An actor's name stands for its end.
        return reads - helpers


def disturbs(effect: Effect, reads: frozenset[Hashable]) -> bool:
    """Whether a step may have changed the answer to a try."""
    return EVERYTHING in effect.alters or not (effect.alters & reads) <= {READINGS}


def _reads_time(reads: frozenset[Hashable]) -> bool:
    return CLOCK in reads or READINGS in reads


def _new_tokens(
    before: Sequence[bytes], now: Sequence[bytes], reads: frozenset[Hashable]
) -> frozenset[bytes]:
    changed = [word for word in now if word not in before]
    return frozenset(variables.tokens_in(changed, with_times=not _reads_time(reads)))


def _kind_of(before: variables.State, now: variables.State, reads: frozenset[Hashable]) -> Poll:
    if before.values != now.values:
        return Poll.COUNTING
    return Poll.BOUNDED if now.has_more or _reads_time(reads) else Poll.PURE


def _site(name: str) -> int:
    """A number for a place in the code, which outlasts edits above its function.

    It takes in the user's callers too, because a helper that sleeps may serve loops of all kinds.
    """
    where = [
        (frame.f_code.co_name, (frame.f_lineno or 0) - frame.f_code.co_firstlineno)
        for frame in filter(frames.is_users, frames.callers(sys._getframe(1)))
    ]
    return zlib.crc32(f"{where} {name}".encode()) & 0xFFFFFF
