"""Commands as people type them, or paste them from a tutorial."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from redlet import _native
from redlet.cli.transcript import Transcript

# "127.0.0.1:6379[1](TX)> ", "redis> ", "redis 127.0.0.1:6379> " and "> "; or "$ redis-cli ".
_PROMPT = re.compile(
    r"""(?:(?:redis\s)?[\w./:\[\]-]*(?:\([\w ]+\))*>+ | (?:\$\s)?redis-cli(?=$|\s+[^\s-]))\s*""",
    re.VERBOSE | re.IGNORECASE,
)
_RESP_REQUEST = re.compile(r"\*\d+")
DUMP_START = re.compile(r"REDIS\d{4}|VALKEY\d{3}")
# The last choice takes a quote that is never closed, so that no later quote starts the search again.
_QUOTED = re.compile(r""" "[^"\\]*(?:\\.[^"\\]*)*" | '.*?(?<!\\)' | (?P<open>["']).* """, re.VERBOSE)
_COMMENT = re.compile(r"\s#\s")
# In SORT, "GET #" stands for the element itself.
_SORT_PATTERN = re.compile(r"\sget\s+#", re.IGNORECASE)
_TYPOGRAPHIC_QUOTE = re.compile(r"(?:^|\s)([\u2018-\u201e])")
_INVISIBLE = {
    "\xa0": "no-break space",
    "\u202f": "no-break space",
    "\u200b": "zero-width space",
    "\x1b": "terminal colour code",
}


class InputError(Exception):
    """What was typed or given cannot be used. The message is one line, and names the cause."""


class Command(NamedTuple):
    words: list[bytes]
    #: As it was typed, without prompt or comment.
    text: str = ""
    #: A number before a command repeats it, as in redis-cli.
    times: int = 1

    def starts_with(self, *names: str) -> bool:
        """Whether it is one of these commands, each given as one or two words in lower case."""
        start = b" ".join(self.words[:2]).lower() + b" "
        return start.startswith(tuple(f"{name} ".encode() for name in names))


def read_commands(
    lines: Iterable[str], on_bad_line: Callable[[InputError], None] | None = None
) -> Iterator[Command]:
    """The commands in some lines. With `on_bad_line`, it goes on after a line that cannot be read."""
    for number, line in _command_lines(lines):
        # What follows these would be values, which must not run.
        if _RESP_REQUEST.fullmatch(line):
            raise InputError(f"line {number}: this is RESP, for mass insertion; give it to redlet --pipe")
        try:
            yield _command(line)
        except InputError as error:
            placed = InputError(f"line {number}: {error}")
            if on_bad_line is None or "\0" in _masked(line):
                raise placed from None
            on_bad_line(placed)


def refuse_dump(start: str) -> None:
    if DUMP_START.match(start):
        raise InputError("the input is a dump; give it to redlet --load")


def _command_lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Numbered lines, without prompts, comments or the replies of a pasted transcript."""
    transcript = None
    for number, line in enumerate(lines, 1):
        if number == 1:
            refuse_dump(line)
        line = line.lstrip("\ufeff").strip()
        prompt = _PROMPT.match(line)
        line = line[prompt.end() if prompt else 0 :]
        is_text = bool(line) and not line.startswith("#")
        if prompt:
            transcript = transcript or Transcript()
            transcript.prompted(_words_if_readable(line) if is_text else [])
        if is_text:
            yield from transcript.commands_at(number, line) if transcript and not prompt else [(number, line)]
    if transcript:
        yield from transcript.commands_at_end()


def _words_if_readable(line: str) -> list[bytes]:
    try:
        return _command(line).words
    except InputError:
        return [b""]


def _command(line: str) -> Command:
    bare = _masked(line)
    if bare[:4].lower() == "sort":
        bare = _SORT_PATTERN.sub(_blot, bare)
    if comment := _COMMENT.search(bare):
        line = line[: comment.start()].rstrip()
    words = split(line)
    if len(words) > 1 and re.fullmatch(rb"[1-9]\d{0,17}", words[0]):
        return Command(words[1:], line, int(words[0]))
    return Command(words, line)


def _masked(line: str) -> str:
    """The line with its quoted parts blotted out, since anything may stand in them. An open quote ends it."""
    return _QUOTED.sub(lambda quoted: quoted["open"] or _blot(quoted), line)


def _blot(found: re.Match[str]) -> str:
    return "_" * len(found[0])


def split(line: str) -> list[bytes]:
    """The words of a line, quoted as in redis-cli."""
    bare = _masked(line)
    if "\0" in bare:
        raise InputError("it holds a zero byte, as UTF-16 text does; save the file as UTF-8")
    _refuse_typographic(_TYPOGRAPHIC_QUOTE.search(bare))
    for character, name in _INVISIBLE.items():
        if character in bare:
            raise InputError(f"it holds a {name} (U+{ord(character):04X}); retype it, or put it in quotes")
    words = _native.split_words(line.encode(errors="surrogateescape"))
    if words is not None:
        return words
    if quote := re.search("[\"']", bare):
        raise InputError(f"unbalanced quote: the {quote[0]} is not closed on this line")
    raise InputError("unbalanced quote: a closing quote must be followed by a space")


def _refuse_typographic(quote: re.Match[str] | None) -> None:
    if quote:
        raise InputError(f"{quote[1]} is a typographic quote; type \" or ' around the argument")


def script_command(source: bytes, words: list[bytes]) -> Command:
    """The EVAL for a script and "key ... , arg ...", as `redis-cli --eval` reads them."""
    if source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError("the script is UTF-16 text; save it as UTF-8")
    texts = [word.decode(errors="replace") for word in words]
    for text in texts:
        _refuse_typographic(_TYPOGRAPHIC_QUOTE.match(text))
    keys = words.index(b",") if b"," in words else len(words)
    if keys == len(words) and (joined := next((text for text in texts if "," in text), None)):
        raise InputError(
            f"{joined!r} needs a space on each side of the comma, as in: key , arg "
            "(if the comma is part of the key, put a lone comma after the keys)"
        )
    script = source.removeprefix(codecs.BOM_UTF8)
    return Command([b"EVAL", script, b"%d" % keys, *words[:keys], *words[keys + 1 :]])
