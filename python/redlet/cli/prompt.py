"""The interactive prompt."""

from __future__ import annotations

import asyncio
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from prompt_toolkit import PromptSession
from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.layout.processors import AfterInput
from prompt_toolkit.shortcuts import clear

from redlet import _native
from redlet.cli.console import Console
from redlet.cli.pasted import Command, InputError, read_commands, split
from redlet.cli.session import Stuck
from redlet.cli.syntax import Syntax
from redlet.engine import Engine, __version__

_SECONDS_BETWEEN_LOOKS = 0.05
_MOST_KEYS_OFFERED = 200
_LONGEST_HINTED_LINE = 2000
_HOLDS_PASSWORD = re.compile(
    r"^\W*(\S*>\s*)?auth\s|\bacl\s+setuser\s|\b(hello|migrate)\s.*\sauth2?\s|\b(requirepass|masterauth)\s",
    re.IGNORECASE | re.MULTILINE,
)


class _SavedHistory(FileHistory):
    def store_string(self, string: str) -> None:
        if not _HOLDS_PASSWORD.search(string):
            # A full disk is no reason to lose the engine's data.
            with suppress(OSError):
                super().store_string(string)


def _history() -> History:
    path = os.environ.get("REDLET_HISTFILE", os.path.expanduser("~/.redlet_history"))
    try:
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    except OSError:
        return InMemoryHistory()
    return _SavedHistory(path)


def _words(text: str) -> list[str] | None:
    """The words typed so far, or None where there is no telling what comes next."""
    if len(text) > _LONGEST_HINTED_LINE or "\n" in text:
        return None
    try:
        return [word.decode(errors="replace") for word in split(text)]
    except InputError:
        return None


class CommandCompleter(Completer):
    def __init__(self, console: Console, syntax: Syntax) -> None:
        self._session, self._syntax = console.session, syntax

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        start = document.get_word_before_cursor(WORD=True)
        typed = _words(document.text_before_cursor.removesuffix(start))
        if typed is None:
            return
        if typed and typed[0].lower() == "help":
            del typed[0]
        # Keywords follow the letter case that the user has chosen.
        in_case = str.lower if (start or "".join(typed[:1])).islower() else str.upper
        for keyword in self._syntax.keywords(typed):
            if keyword.startswith(start.upper()):
                yield Completion(in_case(keyword), -len(start))
        if self._syntax.expects_key(typed):
            pattern = re.sub(rb"[][*?\\]", rb"\\\g<0>", start.encode(errors="surrogateescape")) + b"*"
            keys, _ = _native.list_keys(self._session.engine, pattern, self._session.db, _MOST_KEYS_OFFERED)
            for key in keys:
                word = _native.readable_word(key.name, len(key.name))
                yield Completion(word, -len(start), display_meta=key.kind)


class Prompt:
    def __init__(self, console: Console) -> None:
        self._console, self._session = console, console.session
        self._syntax = Syntax(console.session.engine)
        self._editor: PromptSession[str] = PromptSession(
            history=_history(),
            completer=CommandCompleter(console, self._syntax),
            complete_while_typing=False,
            input_processors=[AfterInput(self._hint, "fg:ansibrightblack")],
            reserve_space_for_menu=5,
        )

    def run(self) -> None:
        """Returns after quit, Ctrl-D or SHUTDOWN."""
        print(_greeting(self._session.engine), flush=True)
        while True:
            try:
                if not self._run_lines(self._read()):
                    return
            except EOFError:
                return
            except KeyboardInterrupt:
                self._interrupt()
            except (InputError, Stuck) as error:
                print(f"(error) {error}", file=sys.stderr)

    def _read(self) -> str:
        def start_relay() -> None:
            self._editor.app.create_background_task(self._relay())

        return self._editor.prompt(self._session.label("redlet"), pre_run=start_relay)

    async def _relay(self) -> None:
        """Prints messages above the prompt as they come."""
        while True:
            if replies := self._session.receive():
                # Enter cancels this task, and what it has taken must still be printed.
                await asyncio.shield(run_in_terminal(partial(self._console.show, replies)))
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)

    def _run_lines(self, text: str) -> bool:
        lines = text.split("\n")
        try:
            commands = list(read_commands(lines))
        except InputError as error:
            raise error if len(lines) > 1 else InputError(str(error).removeprefix("line 1: ")) from None
        for command in commands:
            if command.starts_with("clear"):
                clear()
            elif not self._run(command):
                return False
        return True

    def _run(self, command: Command) -> bool:
        try:
            return self._console.run(command)
        except KeyboardInterrupt:
            print("\r(interrupted)", flush=True)
            raise

    def _interrupt(self) -> None:
        """Leaves a wait or a mode. At an ordinary prompt Ctrl-C only drops the line, and keeps a MULTI."""
        status = self._session.status()
        if self._session.is_listening() or (status and status.blocked_for is not None):
            self._session.close()

    def _hint(self) -> str:
        app, text = self._editor.app, self._editor.default_buffer.text
        if app.is_done:
            return ""
        if not text and self._session.is_listening():
            return "listening; Ctrl-C stops"
        hint = self._syntax.hint(_words(text) or [])
        hint = hint if text.endswith(" ") or not hint else f" {hint}"
        room = app.output.get_size().columns - len(self._session.label("redlet")) - len(text) - 1
        return hint if len(hint) <= room else hint[: max(room - 1, 0)] + "…" * (room > 1)


def _greeting(engine: Engine) -> str:
    return f"redlet {__version__}, as Redis {engine.version}. Data lasts until you quit. Type help for help."
