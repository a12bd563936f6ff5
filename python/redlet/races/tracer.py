"""Follows a run's engines from step to step: one engine, or the nodes of a replica set or a cluster."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from redlet import _native
from redlet.races.effects import NOTHING, Effect, traced


class Tracer:
    """A key is the same thing on a primary and on its replicas. Times are in milliseconds since the epoch."""

    def __init__(
        self, engines: Sequence[_native.Engine], primaries: Callable[[], Sequence[_native.Engine]]
    ) -> None:
        self._each, self._primaries = {engine: _native.Tracer(engine) for engine in engines}, primaries
        self._only = self._each[engines[0]] if len(engines) == 1 else None
        #: Whether to write a key that has a deadline counts as reading the clock.
        self.minds_deadlines = False

    def take(self) -> Effect:
        """What has been done since the last call."""
        if self._only:
            return traced(*self._only.take(self.minds_deadlines))
        effect = NOTHING
        for each in self._each.values():
            effect = effect.joined(traced(*each.take(self.minds_deadlines)))
        return effect

    def next_timeout(self) -> int | None:
        return _earliest([each.next_timeout() for each in self._each.values()])

    def next_expiry(self) -> int | None:
        if self._only:
            return self._only.next_expiry()
        return _earliest([self._each[primary].next_expiry() for primary in self._primaries()])

    def expiries(self) -> list[int]:
        """In order, and one for each key."""
        return sorted(each for primary in self._primaries() for each in self._each[primary].expiries())

    def stop(self) -> None:
        for each in self._each.values():
            each.stop()


def _earliest(times: list[int | None]) -> int | None:
    return min(filter(None, times), default=None)
