"""One line that says how a long search is going, on a terminal or in a notebook."""

from __future__ import annotations

import sys

from redlet._native import monotonic

_FIRST, _INTERVAL = 1.0, 0.2


class Progress:
    def __init__(self) -> None:
        self._start, self._due, self._width = monotonic(), _FIRST, 0

    @property
    def seconds(self) -> float:
        return monotonic() - self._start

    def show(self, done: int, waiting: int) -> None:
        if (seconds := self.seconds) >= self._due and _is_watched():
            self._due = seconds + _INTERVAL
            self._write(f"explore: {done:,} schedules in {seconds:.0f} s, at least {waiting:,} to go")

    def close(self) -> None:
        if self._width:
            self._write("")

    def _write(self, line: str) -> None:
        print(f"\r{line:{self._width}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._width = len(line)


def _is_watched() -> bool:
    stream = sys.stderr
    return stream is not None and (type(stream).__module__.startswith("ipykernel") or stream.isatty())
