"""What a test can do to an engine and not to a server: move time, go back, inject faults and listen in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import timedelta
from numbers import Number
from typing import Any, NamedTuple, overload

from redlet import _native
from redlet._block import Block
from redlet._displayed import Displayed

# Deadlines are 64-bit milliseconds and the clock 64-bit microseconds; this leaves room for many advances.
_LONGEST_ADVANCE = timedelta(days=365 * 1000)
# redis-py's incr() and decr() send the BY commands, and a test that names one means both.
_ALSO_SENT_AS = {"INCR": "INCRBY", "DECR": "DECRBY"}
_SHOWN_ENTRIES = 50
_SHOWN_WORDS = 12
_SHOWN_CHARACTERS = 60


class Clock(_native.Clock):
    """An engine's time. It is the wall clock, or freezegun's or time-machine's, until it is moved."""

    def advance(self, by: float | timedelta) -> None:
        """Moves time on by seconds or a timedelta: keys expire, and blocked commands time out."""
        seconds: Any = by.total_seconds() if isinstance(by, timedelta) else by
        if not isinstance(by, Number | timedelta):
            raise TypeError(f"the clock advances by seconds or a timedelta, not by {by!r}")
        if not seconds >= 0:
            raise ValueError(f"the clock only moves forward, so it cannot advance by {by!r}")
        if seconds > _LONGEST_ADVANCE.total_seconds():
            raise ValueError(f"the clock advances by at most 1000 years, not by {by!r}")
        self._advance(round(seconds * 1_000_000))

    def __repr__(self) -> str:
        return f"<redlet.Clock at {self.now():.6f}>"


class Snapshot(_native.Snapshot, Displayed):
    """Every database and function library at one moment. It can be restored any number of times."""

    def __repr__(self) -> str:
        return f"<redlet.Snapshot of {self.keys} keys>"


class Fault:
    """An injected failure, while its `with` block lasts."""

    def __init__(self, engine: _native.Engine, number: int) -> None:
        self._engine = engine
        self._number = number
        self._final_hits: int | None = None

    @property
    def hits(self) -> int:
        """How many commands it has struck."""
        if self._final_hits is not None:
            return self._final_hits
        return _native.fault_hits(self._engine, self._number, False) or 0

    def _remove(self) -> None:
        self._final_hits = _native.fault_hits(self._engine, self._number, True)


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


class Log(Sequence[Entry], Displayed):
    """The commands that ran, in order. It grows while its `with` block lasts."""

    def __init__(self, recording: _native.Recording) -> None:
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
        times: int | None = None,
        after: bool = False,
    ) -> Block[Fault]:
        """Makes commands fail: all of them, or those named, or those with a key that matches a pattern.

        `error` is `redis.ConnectionError` (the default), `redis.TimeoutError`, or the text of an error reply.
        With `after`, the command runs and only its reply is lost.
        """
        import redis

        # On the wire an error starts with a dash, and people copy it from there.
        reply = error.removeprefix("-").strip() if isinstance(error, str) else None
        if not reply and error not in (None, redis.ConnectionError, redis.TimeoutError):
            raise ValueError(
                'error must be redis.ConnectionError, redis.TimeoutError or a text such as "READONLY ...", '
                f"not {error!r}"
            )
        if not all(isinstance(name, str) for name in commands):
            raise TypeError(f'fail takes names, as in fail("GET", "SET"), not {commands!r}')
        if not isinstance(key, str | bytes | None):
            raise TypeError(f'key must be one pattern, such as "cart:*", not {key!r}')
        _check_count("times", times, least=0)
        names = [*commands, *(_ALSO_SENT_AS.get(name.upper(), name) for name in commands)]
        pattern = key.encode() if isinstance(key, str) else key
        silent = error is redis.TimeoutError

        def add(times: int | None) -> Fault:
            return Fault(self, _native.add_fault(self, names, pattern, reply, silent, times, after))

        # One that never strikes, so that an unknown name is reported at this call.
        add(0)._remove()

        def failing() -> Iterator[Fault]:
            fault = add(times)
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

    def restart(self, keep_data: bool = True) -> None:
        """Drops connections, watches and the script cache, as a server that is restarted does."""
        _native.restart(self, keep_data)

    def record(self, *, last: int | None = None) -> Block[Log]:
        """Logs the commands that run. With `last`, only that many are kept, and long ones are cut short."""
        _check_count("last", last, least=1)

        def recording() -> Iterator[Log]:
            recorder = _native.Recording(self, last)
            try:
                yield Log(recorder)
            finally:
                recorder.stop()

        return Block("record", recording)


def _check_count(name: str, count: object, least: int) -> None:
    if not isinstance(count, int | None):
        raise TypeError(f"{name} must be a whole number, not {count!r}")
    if count is not None and count < least:
        raise ValueError(f"{name} must be at least {least}, not {count}")
