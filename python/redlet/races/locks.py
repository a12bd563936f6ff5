"""Who uses which of Python's locks and simple queues in a run.

A use becomes a step only in those functions in which an earlier run saw it shared, so a lock that one actor
has to itself costs no orders.
"""

from __future__ import annotations

import threading
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from types import CodeType
from typing import NamedTuple

from redlet.races.frames import package_of
from redlet.races.steps import Event

LOCK, RLOCK = type(threading.Lock()), type(threading.RLock())


class Site(NamedTuple):
    """A function that uses a lock."""

    #: It outlasts edits. Two functions that have the same only cost more steps.
    number: int
    #: The installed package that it is a part of, if any.
    package: str | None


def site_of(code: CodeType) -> Site:
    return _site(code.co_filename, code.co_name)


@cache
def _site(file: str, function: str) -> Site:
    package = package_of(file)
    return Site(zlib.crc32(f"{package} {function}".encode()) & 0xFFFFFF, package)


@dataclass(slots=True)
class Uses:
    """Those of one lock or queue, which is kept so that no other gets its id."""

    thing: object
    actors: set[str] = field(default_factory=set)
    sites: set[Site] = field(default_factory=set)
    #: The indexes of the steps in which it was last taken, and last released.
    taken_at: int | None = None
    released_at: int | None = None


class Locks:
    def __init__(self, known: frozenset[int]) -> None:
        #: The numbers of the sites at which a use is a step.
        self.known = known
        self._uses: dict[int, Uses] = {}

    def uses_of(self, thing: object) -> Uses:
        return self._uses.get(id(thing)) or self._uses.setdefault(id(thing), Uses(thing))

    def shared(self, events: Sequence[Event]) -> dict[Site, bool]:
        """The sites of shared locks that were no steps, each with whether it should have been.

        A package that sends no command is taken for one that logs or measures. Its lock may be held anywhere,
        even by a trace function in the middle of a step.
        """
        if not self._uses:
            return {}
        sites = {site for uses in self._uses.values() if len(uses.actors) > 1 for site in uses.sites}
        if not (unknown := [site for site in sites if site.number not in self.known]):
            return {}
        senders = {site_of(each.place.code).package for each in events if each.place and each.names}
        return {site: site.package is None or site.package in senders for site in unknown}
