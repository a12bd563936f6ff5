"""Tells the replies in a pasted transcript from the commands that someone has added to it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from redlet import _native
from redlet.engine import Engine

_NUMBERED_REPLY = re.compile(r"""\d+[)#~](?:\s|$) | [("]""", re.VERBOSE)
_STATUS = re.compile(r"OK|QUEUED|PONG|RESET|string|list|set|zset|hash|stream|array|none")
_RESP_HEADER = re.compile(r"[*$]\d+")

Line = tuple[int, str]


@cache
def _command_names() -> frozenset[str]:
    names = {command.name.split()[0] for command in _native.command_syntax(Engine())}
    return frozenset({*names, "EXIT", "HELP"})


def _starts_like_command(text: str) -> bool:
    words = text.upper().split(maxsplit=2)
    return not _command_names().isdisjoint(words[1:2] if words[1:] and words[0].isdecimal() else words[:1])


class Transcript:
    """Takes the lines from the first prompt on. A bare reply can be any text, even a command's name."""

    def __init__(self) -> None:
        self._arguments: set[str] = set()
        self.prompted([])

    def prompted(self, words: list[bytes]) -> None:
        """A prompt shows that the lines in doubt were a reply."""
        arguments = (word.decode(errors="surrogateescape") for word in words[1:])
        lines = (line.strip() for argument in arguments for line in argument.split("\n"))
        self._arguments.update(filter(_starts_like_command, lines))
        self._in_doubt: list[Line] = []
        self._in_reply = bool(words)
        self._has_one_status = bool(words) and words[0].lower() not in (
            b"exec",
            b"eval",
            b"evalsha",
            b"fcall",
        )
        self._lines_seen = 0
        self._is_resp = False

    def commands_at(self, number: int, text: str) -> Iterator[Line]:
        """The lines that this one, which has no prompt, shows to be commands."""
        self._lines_seen += 1
        is_first = self._lines_seen == 1
        self._is_resp |= self._in_reply and bool(_RESP_HEADER.fullmatch(text))
        if self._is_resp or (self._in_reply and text in self._arguments):
            return
        if _NUMBERED_REPLY.match(text) or _STATUS.fullmatch(text):
            is_whole = text in ("OK", "QUEUED", "PONG") and self._has_one_status
            self._in_reply &= not (is_first and (is_whole or _NUMBERED_REPLY.match(text)))
            return
        if self._in_reply:
            name, *rest = text.split(maxsplit=1)
            if not _starts_like_command(text) or (is_first and not rest and not name.isupper()):
                return
            if not (rest and name.isupper()):
                return self._in_doubt.append((number, text))
        yield from self.commands_at_end()
        yield number, text

    def commands_at_end(self) -> list[Line]:
        """With no prompt after them, the lines in doubt are commands."""
        lines, self._in_doubt, self._in_reply = self._in_doubt, [], False
        return lines
