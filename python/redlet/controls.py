"""What a test can do to an engine and not to a server: move time, go back, inject faults and listen in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol, overload

from redlet import _faults, _native
from redlet._block import Block
from redlet._clock import Clock as Clock
from redlet._displayed import Displayed
from redlet._faults import Fault as Fault

_NO_SWITCH = (
    "an engine has no `connected`: write `with engine.offline():`, or use redlet.fakeredis.FakeServer"
)
_SHOWN_ENTRIES = 50
_SHOWN_WORDS = 12
_SHOWN_CHARACTERS = 60


class Snapshot(_native.Snapshot, Displayed):
    """Every database and function library at one moment. It can be restored any number of times."""

    def __repr__(self) -> str:
        return f"<redlet.Snapshot of {self.keys} keys>"


def shown(args: Sequence[bytes]) -> str:
    """A command as one would type it, with long words and long commands cut short."""
    words = [_native.readable_word(word, _SHOWN_CHARACTERS) for word in args[:_SHOWN_WORDS]]
    return " ".join(words) + " …" * (len(args) > _SHOWN_WORDS)


class Entry(NamedTuple):
    """One command that ran."""

    args: tuple[bytes, ...]
    db: int
    client_id: int
    script: str | None
    """The SHA-1 of the script that called it, or the name of the function."""

    def __repr__(self) -> str:
        caller = "" if self.script is None else "  lua> "
        return f"client {self.client_id} db {self.db}: {caller}{shown(self.args)}"


class _Recording(Protocol):
    @property
    def dropped(self) -> int: ...
    def __len__(self) -> int: ...
    def entry(self, index: int) -> tuple[tuple[bytes, ...], int, int, str | None]: ...


class Log(Sequence[Entry], Displayed):
    """The commands that ran, in order. It grows while its `with` block lasts."""

    def __init__(self, recording: _Recording) -> None:
        self._recording = recording

    def __len__(self) -> int:
        return len(self._recording)

    @property
    def dropped(self) -> int:
        """How many earlier commands `record(last=)` has let go."""
        return self._recording.dropped

    @overload
    def __getitem__(self, index: int) -> Entry: ...
    @overload
    def __getitem__(self, index: slice) -> list[Entry]: ...
    def __getitem__(self, index: int | slice) -> Entry | list[Entry]:
        places = range(len(self))
        if isinstance(index, slice):
            return [self[place] for place in places[index]]
        return Entry(*self._recording.entry(places[index]))

    def __repr__(self) -> str:
        lines = [repr(entry) for entry in self[-_SHOWN_ENTRIES:]]
        earlier = len(self) - len(lines) + self.dropped
        return "\n".join([f"({earlier} earlier commands)"] * bool(earlier) + lines) or "(no commands)"


class Controls(_native.Engine, Displayed):
    """The part of `Engine` that is there for tests."""

    @property
    def clock(self) -> Clock:
        return Clock(self)

    def snapshot(self) -> Snapshot:
        """The data as it is now, for `restore`."""
        return Snapshot(self)

    def restore(self, snapshot: Snapshot) -> None:
        """Puts the data back. Keys keep the time to live that they had left, and every watch trips."""
        if not isinstance(snapshot, Snapshot):
            raise TypeError(f"restore takes what snapshot() returned, not {type(snapshot).__name__}")
        snapshot._restore_to(self)

    def fail(
        self,
        *commands: str,
        key: str | bytes | None = None,
        error: type[Exception] | str | None = None,
        skip: int = 0,
        times: int | None = None,
        after: bool = False,
    ) -> Block[Fault]:
        """Makes commands fail: all of them, or those named, or those with a key that matches a pattern.

        `error` is one of redis-py's classes, by default `ConnectionError`, or the text of an error reply.
        The first `skip` matching commands pass. With `after`, the command runs and only its reply is lost.
        """
        return self._fail(_faults.plan(commands, key, error, skip, times, after))

    def _fail(self, plan: _faults.Plan, others: Sequence[_native.Engine] = ()) -> Block[Fault]:
        _native.check_fault(self, plan)

        def failing() -> Iterator[Fault]:
            fault = Fault(self, plan, others)
            try:
                yield fault
            finally:
                fault._remove()

        return Block("fail", failing)

    def offline(self) -> Block[None]:
        """Drops every connection and refuses new ones. The data stays."""

        def being_offline() -> Iterator[None]:
            _native.set_offline(self, True)
            try:
                yield
            finally:
                _native.set_offline(self, False)

        return Block("offline", being_offline)

    @property
    def connected(self) -> bool:
        """fakeredis's switch, which must not be set here to no effect."""
        raise AttributeError(_NO_SWITCH)

    @connected.setter
    def connected(self, connected: bool) -> None:
        raise AttributeError(_NO_SWITCH)

    def restart(self, keep_data: bool = True) -> None:
        """Drops connections, watches and the script cache, as a server that is restarted does."""
        _native.restart(self, keep_data)

    def record(self, *, last: int | None = None) -> Block[Log]:
        """Logs the commands that run. With `last`, only that many are kept, and long ones are cut short."""
        _faults.check_count("last", last, least=1)

        def recording() -> Iterator[Log]:
            recorder = _native.Recording(self, last)
            try:
                yield Log(recorder)
            finally:
                recorder.stop()

        return Block("record", recording)
