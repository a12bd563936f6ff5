"""What a task can ask to do next. The run carries a request out when it gives that task a step."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING

from redlet.races.effects import LISTENING, PASSING_TIME, Effect
from redlet.races.steps import Event, users_place

if TYPE_CHECKING:
    from redlet.races.links import Gated
    from redlet.races.run import Run


class Request:
    """Asks for a step. By itself it does nothing but let others go first."""

    #: What it is called in a list of places where tasks poll.
    name = ""
    #: Equal for two requests that ask the same. None unless asking again and again could be polling.
    question: Hashable = None
    #: The run's time, in microseconds, at which it stops waiting.
    deadline: int | None = None
    #: For a poll that has been asked before: it waits until a step alters some of this.
    held_for: int = 0
    #: The run's time at which a held poll tries again even so.
    held_until: int = 0
    #: Called once it has been carried out, for a coroutine.
    resume: Callable[[], object] | None = None
    #: What went wrong in carrying it out, perhaps on another task's thread.
    error: Exception | None = None

    def __init__(self) -> None:
        self.place = users_place()

    def is_ready(self, run: Run) -> bool:
        return True

    def perform(self, run: Run, event: Event) -> None:
        pass

    def raise_if_failed(self) -> None:
        if self.error:
            raise self.error


class Send(Request):
    """One command, or a whole transaction."""

    blocked = False

    def __init__(self, link: Gated, commands: list[list[bytes]], resp: bytes) -> None:
        super().__init__()
        self.link, self.commands, self.resp = link, commands, resp
        self.name = commands[0][0].decode("latin-1").upper()
        self.question = self.place, resp

    def perform(self, run: Run, event: Event) -> None:
        event.commands += self.commands
        event.reply = self.link.run(self.resp)
        event.effect = run.footprint()
        if self.link.update_status():
            self.blocked, event.reply = True, "(blocks)"
            run.note_blocked(self.link, event)


class AwaitReply(Request):
    """The end of a blocked command."""

    def __init__(self, link: Gated, command: list[bytes]) -> None:
        super().__init__()
        self.link, self.command = link, command

    def is_ready(self, run: Run) -> bool:
        return self.link not in run.blocked

    def perform(self, run: Run, event: Event) -> None:
        event.commands.append(f"({self.command[0].decode('latin-1')} returns)")
        event.reply = self.link.run(b"")


class Listen(Request):
    """A subscriber looks for messages, or waits for one."""

    name = "listen"

    def __init__(self, link: Gated, deadline: int | None) -> None:
        super().__init__()
        self.link, self.deadline = link, deadline
        self.question = self.place, link

    def is_ready(self, run: Run) -> bool:
        self.link.link.feed(b"")
        return self.link.link.has_news() or run.has_reached(self.deadline)

    def perform(self, run: Run, event: Event) -> None:
        event.commands.append("(listens)")
        event.reply = self.link.run(b"") or "(no message)"
        event.effect = LISTENING
        if self.link.link.has_news():
            self.question = None


class Timeout(Request):
    """A timer of the event loop, such as that of `asyncio.wait_for`."""

    def __init__(self, deadline: int) -> None:
        super().__init__()
        self.deadline = deadline

    def is_ready(self, run: Run) -> bool:
        return run.has_reached(self.deadline)

    def perform(self, run: Run, event: Event) -> None:
        event.commands.append("(times out)")
        event.effect = LISTENING


class Pause(Request):
    """A sleep, or `clock.advance`. Either moves the clock."""

    name = "sleep"

    def __init__(self, seconds: float, verb: str = "sleep") -> None:
        super().__init__()
        self.seconds, self.verb = seconds, verb
        #: Less than `seconds` if its task has meanwhile slept in another coroutine.
        self.left = seconds

    def perform(self, run: Run, event: Event) -> None:
        event.commands.append(f"{self.verb}({self.seconds:g})")
        event.effect = PASSING_TIME.joined(run.pass_time(self.left))


class Control(Request):
    """A task's use of the engine's controls, such as `restart`."""

    def __init__(self, label: str, action: Callable[[], None], effect: Effect) -> None:
        super().__init__()
        self.label, self.action, self.effect = label, action, effect

    def perform(self, run: Run, event: Event) -> None:
        event.commands.append(self.label)
        self.action()
        event.effect = self.effect.joined(run.footprint())
