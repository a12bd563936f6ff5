"""Follows a run's engines from step to step: one engine, or the nodes of a topology."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from redlet import _native
from redlet.races.effects import Effect


class Tracer:
    """A key is the same thing on a primary and on its replicas. Times are in milliseconds since the epoch."""

    def __init__(
        self, engines: Sequence[_native.Engine], primaries: Callable[[], Sequence[_native.Engine]]
    ) -> None:
        self._each, self._primaries = {engine: _native.Tracer(engine) for engine in engines}, primaries

    def take(self) -> Effect:
        """What has been done since the last call."""
        return reduce(Effect.joined, [Effect.traced(*each.take()) for each in self._each.values()])

    def next_timeout(self) -> int | None:
        return min(filter(None, [each.next_timeout() for each in self._each.values()]), default=None)

    def next_expiry(self) -> int | None:
        return min(
            filter(None, [self._each[engine].next_expiry() for engine in self._primaries()]), default=None
        )

    def expiries(self) -> list[int]:
        return sorted({at for engine in self._primaries() for at in self._each[engine].expiries()})

    def stop(self) -> None:
        for each in self._each.values():
            each.stop()
