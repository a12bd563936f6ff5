"""Runs commands and prints their replies, for the prompt and for a pipe."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable

from redlet import _native
from redlet.cli.pasted import Command, InputError
from redlet.cli.session import Reply, Session, Stuck
from redlet.cli.syntax import help_text


class Console:
    def __init__(self, session: Session, *, raw: bool, alone: bool) -> None:
        """`alone` says that no other client can reach the engine."""
        self.session, self.raw, self.alone = session, raw, alone
        self.saw_error = self.saw_bad_line = False

    def run_all(self, commands: Iterable[Command]) -> bool:
        """Returns whether there is more to hear: it is a subscriber or a monitor, and is not alone."""
        return all(map(self.run, commands)) and not self.alone and self.session.is_listening()

    def listen(self) -> None:
        while self.session.is_listening():
            self.show(self.session.receive(None))

    def report_bad_line(self, error: InputError) -> None:
        self.saw_bad_line = True
        print(f"redlet: {error}", file=sys.stderr, flush=True)

    def run(self, command: Command) -> bool:
        """Returns whether to go on to the next command."""
        if command.starts_with("quit", "exit"):
            return False
        if command.starts_with("help", "?"):
            print(help_text(self.session.engine, command.words[1:]), flush=True)
            return True
        for _ in range(command.times):
            self.show(self.session.run(command, sys.float_info.max if self.alone else math.inf))
            status = self.session.status()
            if status and status.blocked_for == math.inf:
                self.session.close()
                name = command.words[0].decode(errors="replace").upper()
                raise Stuck(f"{name} would wait for ever, as no other client can connect without --listen")
        return not _native.is_shut_down(self.session.engine)

    def show(self, replies: Iterable[Reply]) -> None:
        for reply in replies:
            self.saw_error |= reply.answer.error is not None
            sys.stdout.buffer.write(reply.render(raw=self.raw))
            sys.stdout.buffer.flush()
            for line in (reply.note or "").splitlines():
                if not self.raw or line.startswith("Hint: "):
                    print(line, file=sys.stderr)
