"""What an actor can ask to do next. The scheduler carries a request out when it gives that actor a step."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Protocol

from redlet.races.effects import ANYTHING, LISTENING, NOTHING, Effect
from redlet.races.frames import Place, users_place
from redlet.races.locks import Uses
from redlet.races.polling import Retry
from redlet.races.steps import Event
from redlet.races.variables import without_tokens


class Connection(Protocol):
    #: Whether its command is blocked.
    is_blocked: bool
    #: Which of the run's engines it leads to.
    node: int

    def run(self, resp: bytes) -> bytes:
        """Runs commands, and returns what arrives while leaving it to be read. It updates `is_blocked`."""

    def unread(self) -> bytes: ...

    def has_news(self) -> bool: ...

    def update_status(self) -> None: ...

    def drop(self) -> None:
        """Closes it as a network would, with whatever has not been read."""


class Request:
    """Asks for a step. By itself it does nothing but let others go first."""

    #: Equal for two requests that ask the same. None unless asking again and again could be polling.
    question: Hashable = None
    #: With the tokens that the question leaves out.
    commands: Sequence[list[bytes]] = ()
    #: Whether it is no part of a try at all, and so does not end a poll either.
    is_aside = True
    #: What it touches beside what the engine traces.
    effect = NOTHING
    #: The connection, if it uses one.
    connection: Connection | None = None
    #: The seconds after which it stops waiting, and then the run's time at which it does.
    timeout: float | None = None
    deadline: int | None = None
    #: The end of the poll's sleep that came before it, and that sleep's length.
    not_before = period = 0
    #: Set if it is a poll's try and nothing has changed since the last.
    retry: Retry | None = None
    #: Whether it waits for such a change.
    is_parked = False
    #: The indexes of the steps that it had to wait for.
    after: tuple[int, ...] = ()
    #: How many steps had begun when it was made, and whether it has since had to wait.
    made_at = 0
    was_waiting = False
    #: Called once it has been carried out, for a coroutine.
    resume: Callable[[], object] | None = None
    #: What went wrong in carrying it out, perhaps on another actor's thread.
    error: Exception | None = None

    def __init__(self, effect: Effect = NOTHING) -> None:
        self.place, self.effect = users_place(), effect

    def is_met(self) -> bool:
        """Whether what it waits for is there."""
        return True

    def perform(self, event: Event) -> None:
        pass

    def raise_if_failed(self) -> None:
        if self.error:
            raise self.error


class Look(Request):
    """A look at something of Python's, such as the clock or an event, which a loop may poll."""

    is_aside = False

    def __init__(self, effect: Effect) -> None:
        super().__init__(effect)
        self.question = self.place, effect


class Send(Request):
    """One command, or a whole transaction."""

    is_aside = False
    connection: Connection
    blocked = False

    def __init__(
        self, connection: Connection, commands: list[list[bytes]], resp: bytes, place: Place | None
    ) -> None:
        self.connection, self.commands, self.resp, self.place = connection, commands, resp, place
        # A try with a new token or time is still the same try, but not one with a new key or node.
        words: list[bytes] = []
        for command in commands:
            words += command[:2]
            for word in command[2:]:
                words.append(without_tokens(word))
        self.question = place, connection.node, *words

    def perform(self, event: Event) -> None:
        event.commands += self.commands
        event.reply = self.connection.run(self.resp)
        if self.connection.is_blocked:
            self.blocked, self.question, event.reply = True, None, "(blocks)"


class AwaitReply(Request):
    """The end of a blocked command, or of its connection's patience."""

    connection: Connection

    def __init__(self, connection: Connection, command: list[bytes], timeout: float | None) -> None:
        super().__init__()
        self.connection, self.command, self.timeout = connection, command, timeout

    def is_met(self) -> bool:
        return not self.connection.is_blocked

    def perform(self, event: Event) -> None:
        name = self.command[0].decode("latin-1")
        if self.is_met():
            event.commands.append(f"({name} returns)")
            event.reply = self.connection.unread()
        else:
            event.commands.append(f"({name} outlasts socket_timeout)")


class Listen(Request):
    """A subscriber looks for messages, or waits for one."""

    is_aside = False
    connection: Connection

    def __init__(self, connection: Connection, timeout: float | None) -> None:
        super().__init__(LISTENING)
        self.connection, self.timeout = connection, timeout
        if timeout == 0:
            self.question = self.place, id(connection)

    def is_met(self) -> bool:
        return self.connection.has_news()

    def perform(self, event: Event) -> None:
        event.commands.append("(listens)")
        event.reply = self.connection.unread() or "(no message)"
        if self.connection.has_news():
            self.question = None


class Wait(Request):
    """For something of Python's, which another actor will bring about."""

    def __init__(self, is_met: Callable[[], bool], timeout: float | None, effect: Effect = NOTHING) -> None:
        super().__init__(effect)
        self._is_met, self.timeout = is_met, timeout

    def is_met(self) -> bool:
        return self._is_met()

    def perform(self, event: Event) -> None:
        if not self.is_met() and self.timeout:
            event.commands.append("(times out)")


class Acquire(Wait):
    """For a Python lock, without a timeout. A loop may poll what the lock guards."""

    is_aside = False

    def __init__(self, is_free: Callable[[], bool], uses: Uses, effect: Effect) -> None:
        super().__init__(is_free, None, effect)
        self._uses, self.question = uses, (self.place, effect)

    def perform(self, event: Event) -> None:
        if self._uses.released_at is not None:
            event.after, event.rival = (*event.after, self._uses.released_at), self._uses.taken_at


class Timer(Wait):
    """One of the event loop's, such as that of `asyncio.wait_for`."""

    def __init__(self, seconds: float) -> None:
        super().__init__(bool, seconds, ANYTHING)


class Sleep(Request):
    """One step begins it. If the time can make a difference, another ends it."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.seconds = seconds

    def is_met(self) -> bool:
        return self.deadline is None

    def perform(self, event: Event) -> None:
        if self.deadline is None:
            event.commands.append(f"sleep({self.seconds:g})")


class Control(Request):
    """A task's use of the engine's controls, such as `restart`, or of `step`."""

    is_aside = False

    def __init__(self, label: str, action: Callable[[], object] = bool) -> None:
        super().__init__(ANYTHING)
        self.label, self.action = label, action

    def perform(self, event: Event) -> None:
        event.commands.append(self.label)
        self.action()
