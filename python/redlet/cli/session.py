"""One connection to an engine, whose replies keep the types that redis-py would smooth over."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from redlet import _native
from redlet.cli.pasted import Command
from redlet.client.waiting import wait_for_news
from redlet.engine import Engine

# redis-cli prints the replies of these as plain text, even on a terminal.
_TEXT_COMMANDS = (
    *("info", "lolwut", "client list", "client info"),
    *("memory doctor", "memory malloc-stats", "latency doctor", "latency graph"),
)


class Stuck(Exception):
    """A command got no reply, and never will."""


class Reply(NamedTuple):
    answer: _native.Answer
    #: For a script's error: the failing line, the call stack and a hint.
    note: str | None = None
    is_text: bool = False

    def render(self, *, raw: bool = False, limit: int = sys.maxsize) -> bytes:
        """As redis-cli prints it, with the final line break."""
        if self.is_text:
            return self.answer.raw().removesuffix(b"\n") + b"\n"
        return (self.answer.raw() if raw else self.answer.numbered(limit)) + b"\n"


class Session:
    """Like redis-cli, it reconnects when it must, to the same database and with the same protocol."""

    def __init__(
        self, engine: Engine, *, db: int = 0, protocol: int = 2, credentials: Sequence[bytes] = ()
    ) -> None:
        self.engine = engine
        self.db, self._protocol, self._credentials = db, protocol, credentials
        self._link: _native.Link | None = None

    def status(self) -> _native.ConnectionStatus | None:
        """None unless it is connected."""
        status = None if self._link is None else _native.connection_status(self._link)
        if status:
            self.db, self._protocol = status.db, status.protocol
        return status

    def is_listening(self) -> bool:
        """Whether it has subscribed or is a monitor."""
        status = self.status()
        return status is not None and (status.subscribed or status.monitoring)

    def label(self, name: str) -> str:
        """A prompt that shows the connection's state, such as "redlet[1](TX)> "."""
        status = self.status()
        modes = status and {
            "(TX)": status.in_transaction,
            "(subscribed mode)": status.subscribed,
            "(monitor mode)": status.monitoring,
        }
        db = f"[{self.db}]" if self.db else ""
        return f"{name}{db}{''.join(mode for mode, on in (modes or {}).items() if on)}> "

    def run(self, command: Command, patience: float = math.inf) -> Iterator[Reply]:
        """Sends a command and yields what comes, unless it may block for over `patience` seconds."""
        before = self.status() or self._connect()
        self._send(command.words)
        is_text = command.starts_with(*_TEXT_COMMANDS) and not before.in_transaction
        answered = before.replies_off
        while True:
            status = self.status()
            for reply in self._take():
                answered = True
                yield reply._replace(is_text=is_text and not reply.answer.is_push)
            if status is None:
                if not answered and not command.starts_with("shutdown"):
                    raise Stuck("the connection was lost before the reply came")
                return
            if status.blocked_for is None:
                # With neither, another client's script is in the way, or a late reply is still to be fetched.
                if answered or status.replies_off:
                    return
            elif status.blocked_for > patience:
                return
            else:
                answered = False
            self._wait(None)

    def send_requests(self, data: bytes) -> None:
        """Sends RESP or inline commands as they are. `receive` has the replies."""
        if self._link is None:
            self._connect()
        if self._link:
            self._link.feed(data)

    def receive(self, timeout: float | None = 0) -> list[Reply]:
        """What has come unasked: messages, or the reply to a command that was left blocked."""
        self._wait(timeout)
        return self._take()

    def close(self) -> None:
        """Ends any transaction, subscription or wait."""
        if self._link:
            self._link.close()

    def _connect(self) -> _native.ConnectionStatus:
        self.close()
        try:
            self._link = _native.Link(self.engine)
        except ConnectionRefusedError:
            raise Stuck("the engine is offline or has been shut down") from None
        handshake = [
            [b"AUTH", *self._credentials] if self._credentials else [],
            [b"HELLO", b"3"] if self._protocol == 3 else [],
            [b"SELECT", b"%d" % self.db] if self.db else [],
        ]
        refusals = []
        for words in filter(None, handshake):
            self._send(words)
            refusals += [reply.answer.error for reply in self.receive(None) if reply.answer.error]
        refusals += [reply.answer.error for reply in self._take() if reply.answer.error]
        status = self.status()
        if refusals or status is None:
            raise Stuck(f"cannot connect: {refusals[0] if refusals else 'the connection was lost'}")
        return status

    def _send(self, words: Sequence[bytes]) -> None:
        if self._link:
            parts = (b"$%d\r\n%b\r\n" % (len(word), word) for word in words)
            self._link.feed(b"".join([b"*%d\r\n" % len(words), *parts]))

    def _wait(self, timeout: float | None) -> None:
        if self._link:
            wait_for_news(self._link, timeout)

    def _take(self) -> list[Reply]:
        link = self._link
        if link is None:
            return []
        answers = _native.read_answers(link.take(sys.maxsize))
        return [Reply(answer, answer.error and link.take_note(answer.error)) for answer in answers]
