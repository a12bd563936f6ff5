"""Loops that ask the same until the answer changes, as a lock's `acquire` does.

Such a loop has endless orders that differ only in how often it asks. So once a loop is known to poll, its
next try is held until another task has changed what it read, and its sleeps are not steps. A loop becomes
known by going on for long enough; a few equal reads in a row are not a poll, and get every order.
"""

from __future__ import annotations

import zlib
from collections.abc import Hashable, Sequence

from redlet.races.requests import Pause, Request, Send
from redlet.races.steps import Event

_REPEATS_WITH_SLEEP = 3
_REPEATS_WITHOUT_SLEEP = 100
# How long one try is taken to last, in seconds, in a loop that does not sleep.
_ROUND_TRIP = 0.001


class PollFound(Exception):
    """The search must begin again, knowing these sites."""

    def __init__(self, sites: set[int]) -> None:
        self.sites = sites


class Polling:
    """Watches one task through one run."""

    def __init__(self, task: int, known_sites: frozenset[int]) -> None:
        self._task = task
        self._known = known_sites
        #: Since the task last changed anything: the index of the step at which it last asked each question.
        self._asked: dict[Hashable, int] = {}
        self._repeats = 0
        self._sleeps: list[Pause] = []
        self._owed = 0.0

    def skips(self, sleep: Pause) -> bool:
        """Whether a sleep is part of a poll. If so, its length is how long the next try may be held."""
        if not self._asked:
            return False
        self._sleeps.append(sleep)
        if self._site(sleep) not in self._known:
            return False
        self._owed += sleep.seconds
        return True

    def consider(self, request: Request, events: Sequence[Event]) -> float | None:
        """If a request would be a pointless try, sets what it waits for and returns for how long."""
        start = self._asked.get(self._question(request))
        if start is None:
            return None
        read = 0
        for event in events[start:]:
            if event.task == self._task:
                read |= event.effect.observes if event.names or request.name == "listen" else 0
            elif event.effect.alters & read:
                return None
        if self._site(request) in self._known and (self._owed or not self._sleeps):
            request.held_for = read
            return self._owed or _ROUND_TRIP
        self._repeats += 1
        if self._repeats >= (_REPEATS_WITH_SLEEP if self._sleeps else _REPEATS_WITHOUT_SLEEP):
            sites = {self._site(part) for part in (request, *self._sleeps)}
            if not sites <= self._known:
                raise PollFound(sites)
        return None

    def note(self, request: Request, event: Event, index: int) -> None:
        """Takes in a request that has been carried out."""
        if isinstance(request, Pause):
            return
        if request.question is None or event.effect.changes_data:
            self._asked.clear()
            self._repeats = 0
        else:
            self._asked[request.question] = self._asked[self._loosely(request)] = index
        self._sleeps.clear()
        self._owed = 0.0

    def _question(self, request: Request) -> Hashable:
        return self._loosely(request) if self._sleeps else request.question

    @staticmethod
    def _loosely(request: Request) -> Hashable:
        """After a sleep, a try with a new token or time is still the same try."""
        return (request.place, *request.commands[0][:2]) if isinstance(request, Send) else request.question

    def _site(self, request: Request) -> int:
        """A number for a place in the code, which outlasts edits above its function."""
        place = request.place
        where = place and (place.code.co_name, place.line - place.code.co_firstlineno)
        return zlib.crc32(f"{self._task} {where} {request.name}".encode()) & 0xFFFFFF
