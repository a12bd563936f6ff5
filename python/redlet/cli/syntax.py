"""What may be typed next, worked out from the syntax lines of the command table."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from redlet import _native
from redlet.engine import Engine

# Several readings of a half-typed command may stand. A few are enough, and keep a long line quick.
_MOST_READINGS = 16

_GENERAL_HELP = """\
Type Redis commands as in redis-cli. Tab completes commands, options and keys.
  help COMMAND   a command's arguments
  help @GROUP    the commands of a group
  clear          clear the screen
  quit           leave, as Ctrl-D does
Ctrl-C ends a script, a wait, a subscription or MONITOR."""


class Group(NamedTuple):
    """Part of a syntax line in brackets: "[NX|XX]", "<LEFT|RIGHT>" or "[key ...]"."""

    choices: tuple[Items, ...]
    optional: bool
    repeats: bool

    def __str__(self) -> str:
        inside = "|".join(map(_spell, self.choices)) + (" ..." if self.repeats else "")
        return f"[{inside}]" if self.optional else f"<{inside}>"


Items = tuple[str | Group, ...]


def _spell(items: Items) -> str:
    return " ".join(map(str, items))


def _parse(tokens: Iterator[str], optional: bool = False) -> Group:
    choices: list[Items] = [()]
    repeats = False
    for token in tokens:
        if token in "]>":
            break
        if token == "|":
            choices.append(())
        elif token == "...":
            repeats = True
        else:
            choices[-1] += (_parse(tokens, token == "[") if token in "[<" else token,)
    return Group(tuple(choices), optional, repeats)


def _is_keyword(item: str) -> bool:
    return item == item.upper()


def _is_option(item: str | Group) -> bool:
    """Whether it is optional and starts with a keyword. Redis takes a run of these in any order."""
    return isinstance(item, Group) and item.optional and all(_is_keyword(word) for word, _ in _enter(item))


def _enter(group: Group) -> Iterator[tuple[str, Items]]:
    again = (group._replace(optional=True),) if group.repeats else ()
    for choice in group.choices:
        for word, rest in _next_words(choice):
            yield word, rest + again


def _next_words(items: Items) -> Iterator[tuple[str, Items]]:
    """Each keyword or placeholder that may come first, with what is left after it."""
    passed: Items = ()
    for place, item in enumerate(items):
        later = items[place + 1 :]
        if isinstance(item, str):
            yield item, later
            return
        is_option = _is_option(item)
        for word, rest in _enter(item):
            yield word, rest + (passed if is_option else ()) + later
        if not item.optional:
            return
        passed = (*passed, item) if is_option else ()


def _readings(syntax: str, typed: Iterable[str]) -> list[Items]:
    """What may be left of a syntax line after some arguments, the likeliest first."""
    readings = list(_parse(iter(re.findall(r"[][<>|]|[^][<>|\s]+", syntax))).choices)
    for argument in typed:
        steps = [step for reading in readings for step in _next_words(reading)]
        as_keyword = [rest for word, rest in steps if word == argument.upper()]
        as_value = [rest for word, rest in steps if not _is_keyword(word)]
        readings = list(dict.fromkeys(as_keyword + as_value))[:_MOST_READINGS]
    return readings


class Syntax:
    """The commands of one engine."""

    def __init__(self, engine: Engine) -> None:
        self._arguments = {command.name: command.arguments for command in _native.command_syntax(engine)}

    def hint(self, typed: Sequence[str]) -> str:
        """The arguments that are still to come."""
        return next(map(_spell, self._readings(typed)), "")

    def keywords(self, typed: Sequence[str]) -> list[str]:
        """The commands, subcommands or options that may come next."""
        start = [word.upper() for word in typed]
        names = (name.split() for name in self._arguments)
        found = {name[-1] for name in names if name[:-1] == start}
        return sorted(found | set(filter(_is_keyword, self._expected(typed))))

    def expects_key(self, typed: Sequence[str]) -> bool:
        return any(
            re.fullmatch(r"(new|dest|source)?key\d?|source|destination|src|dst", word)
            for word in self._expected(typed)
        )

    def _expected(self, typed: Sequence[str]) -> set[str]:
        return {word for reading in self._readings(typed) for word, _ in _next_words(reading)}

    def _readings(self, typed: Sequence[str]) -> list[Items]:
        for depth in 2, 1:
            syntax = self._arguments.get(" ".join(typed[:depth]).upper())
            if syntax is not None and len(typed) >= depth:
                return _readings(syntax, typed[depth:])
        return []


def help_text(engine: Engine, words: Sequence[bytes]) -> str:
    """Help on a command, on a group written as "@name" or, with no topic, on the prompt."""
    topic = b" ".join(words).decode(errors="replace")
    commands = sorted(_native.command_syntax(engine), key=lambda command: command.name)
    if not topic:
        groups = " ".join(sorted({f"@{command.group}" for command in commands}))
        return f"{_GENERAL_HELP}\n{textwrap.fill(f'Groups: {groups}', 80, break_on_hyphens=False)}"
    lines = [
        f"{command.name} {command.arguments}".rstrip() + f"\n  since {command.since}, in @{command.group}"
        for command in commands
        if topic.lower() == f"@{command.group}" or f"{command.name} ".startswith(f"{topic.upper()} ")
    ]
    return "\n".join(lines) or f"There is no command or group named {topic}. Type help for the groups."
