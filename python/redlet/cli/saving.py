"""`--save FILE`."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from redlet import _native
from redlet.cli.pasted import DUMP_START, InputError
from redlet.topology import Target


@contextmanager
def saved_afterwards(target: Target, name: str | None) -> Iterator[None]:
    """Work that is given up is not saved: it would replace a whole dump with a part."""
    if not name:
        yield
        return
    _check(name)
    try:
        yield
    except BaseException:
        print(f"redlet: {name} was not written", file=sys.stderr)
        raise
    [engine] = target._primaries()
    if not _native.discards_data(engine):
        engine.save(name)


def _check(name: str) -> None:
    """Fails now, and not when there is data to lose."""
    path = Path(os.path.realpath(os.path.expanduser(name)))
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
        if not path.exists():
            return
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(16).decode(errors="replace")
            if not start or DUMP_START.match(start):
                return
    except OSError as error:
        raise InputError(f"cannot save {name}: {error.strerror}") from None
    raise InputError(f"--save would write over {name}, which is not a dump")
