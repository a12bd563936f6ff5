"""Saving and loading RDB files, with progress on a terminal."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable

from . import _native

QUIET_SECONDS = 0.3
CLEAR_LINE = "\r\x1b[K"


def save(engine: _native.Engine, path: str | os.PathLike[str]) -> None:
    _with_progress(_native.save, "Saving", engine, path)


def load(engine: _native.Engine, path: str | os.PathLike[str]) -> None:
    """Fill an engine that nobody else has yet, and that is thrown away if this raises."""
    _with_progress(_native.load, "Loading", engine, path)


def _with_progress(
    work: Callable[[_native.Engine, str, Callable[[int, int], None]], None],
    verb: str,
    engine: _native.Engine,
    path: str | os.PathLike[str],
) -> None:
    name = os.path.expanduser(path)
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    quiet_until, shown = time.monotonic() + QUIET_SECONDS, False

    def report(done: int, total: int) -> None:
        nonlocal shown
        if on_terminal and time.monotonic() >= quiet_until:
            shown = True
            line = f"{CLEAR_LINE}{verb} {os.path.basename(name)!r}: {done / total:.0%}"
            print(line, end="", file=sys.stderr, flush=True)

    try:
        work(engine, name, report)
    finally:
        if shown:
            print(CLEAR_LINE, end="", file=sys.stderr, flush=True)
