"""Finds the file that a script came from: a .lua file of the project, or a string in a Python module."""

from __future__ import annotations

import ast
import hashlib
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class _Text(NamedTuple):
    """A script apart from what reading, dedenting or stripping it may have changed."""

    lines: tuple[bytes, ...]
    blank_lines_before: int

    @classmethod
    def of(cls, source: bytes) -> _Text:
        source = source.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        before = source[: len(source) - len(source.lstrip())]
        return cls(tuple(line.strip() for line in source.strip().split(b"\n")), before.count(b"\n"))


class _Place(NamedTuple):
    file: Path
    first_line: int
    last_line: int


def place_scripts(scripts: dict[bytes, dict[int, int]], root: Path) -> Iterator[tuple[str, Counter[int]]]:
    """Each script's file, or a name made from its SHA-1, with its counts by the lines of that file."""
    texts = {source: _Text.of(source) for source in scripts}
    places = _find({text.lines for text in texts.values()}, root) if scripts else {}
    for source, hits in scripts.items():
        text = texts[source]
        place = places.get(text.lines)
        if place is None:
            start = ascii(text.lines[0][:30].decode(errors="replace"))
            yield f"{hashlib.sha1(source).hexdigest()[:8]} {start}", Counter(hits)
            continue
        moved: Counter[int] = Counter()
        for line, count in hits.items():
            # A string with "\n" in it has more lines than it takes up.
            moved[min(place.first_line + line - 1 - text.blank_lines_before, place.last_line)] += count
        yield (
            (place.file.relative_to(root) if place.file.is_relative_to(root) else place.file).as_posix(),
            moved,
        )


def _find(wanted: set[tuple[bytes, ...]], root: Path) -> dict[tuple[bytes, ...], _Place]:
    places: dict[tuple[bytes, ...], _Place] = {}
    for file in _lua_files(root):
        with suppress(OSError):
            text = _Text.of(file.read_bytes())
            places.setdefault(text.lines, _Place(file, text.blank_lines_before + 1, sys.maxsize))
    # Parsing is slow, so a module is first searched for the longest words of each script.
    clues = [
        sorted(set(re.findall(rb"\w+", b" ".join(lines))), key=len)[-4:] for lines in wanted - places.keys()
    ]
    for file in _modules(root) if clues else ():
        with suppress(OSError, SyntaxError, ValueError):
            code = file.read_bytes()
            if any(all(word in code for word in words) for words in clues):
                for lines, place in _strings(file, code):
                    if lines in wanted:
                        places.setdefault(lines, place)
    return places


def _lua_files(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        yield from (Path(folder, name) for name in sorted(files) if name.lower().endswith(".lua"))


def _modules(root: Path) -> list[Path]:
    """The source of every imported module, the project's first."""
    names = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
    files = [Path(name) for name in names if isinstance(name, str) and name.endswith(".py")]
    return sorted(
        files, key=lambda file: (not file.is_relative_to(root) or "site-packages" in file.parts, file)
    )


def _strings(file: Path, code: bytes) -> Iterator[tuple[tuple[bytes, ...], _Place]]:
    code_lines = code.splitlines()
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes)):
            value = node.value
            text = _Text.of(value.encode(errors="replace") if isinstance(value, str) else value)
            continued = code_lines[node.lineno - 1].endswith((b'"""\\', b"'''\\"))
            first = node.lineno + continued + text.blank_lines_before
            yield text.lines, _Place(file, first, node.end_lineno or node.lineno)
