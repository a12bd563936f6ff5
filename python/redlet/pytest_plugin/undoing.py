"""Puts back what a test did to the run's engine."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import redlet
from redlet import _native


class Undoing:
    """Always the clock and the faults; with `isolates`, the data too."""

    def __init__(self, engine: redlet.Engine, isolates: bool) -> None:
        self._engine = engine
        self._checkpoints = [_native.Checkpoint(each) for each in engine._engines()]
        self._data = engine.snapshot() if isolates else None
        # By shard, database and key: what a wider fixture left there, as DUMP and PTTL give it.
        self._spared: dict[tuple[int, int, bytes], tuple[bytes | None, int]] = {}

    @contextmanager
    def sparing(self) -> Iterator[None]:
        """For a wider fixture that the test asks for as it runs. What that writes stays."""
        before = [each.snapshot() for each in self._engine._primaries()] if self._data else []
        yield
        for shard, snapshot in enumerate(before):
            engine = self._engine._primaries()[shard]
            for change in _native.list_changes(engine, snapshot, b"*", sys.maxsize)[0]:
                if key := change.after or change.before:
                    with redlet.Client(engine=engine, db=key.db) as r:
                        self._spared[shard, key.db, key.name] = r.dump(key.name), max(r.pttl(key.name), 0)

    def undo(self) -> None:
        for engine, checkpoint in zip(self._engine._engines(), self._checkpoints, strict=True):
            if checkpoint.needs_restart():
                engine.restart()
        # Restoring keeps each key's time to live, whatever becomes of the clock.
        has_moved = any(checkpoint.has_clock_moved() for checkpoint in self._checkpoints)
        data = self._data or (self._engine.snapshot() if has_moved else None)
        for checkpoint in self._checkpoints:
            checkpoint.put_back()
        if data:
            self._engine.restore(data)
        for (shard, db, name), (value, time_to_live) in self._spared.items():
            with redlet.Client(engine=self._engine._primaries()[shard], db=db) as r:
                if value is None:
                    r.delete(name)
                else:
                    r.restore(name, time_to_live, value, replace=True)
