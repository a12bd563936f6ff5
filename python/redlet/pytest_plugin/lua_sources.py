"""Finds the file that a script came from: a .lua file of the project, or a string in a Python module."""

from __future__ import annotations

import ast
import hashlib
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_PACKAGE_FOLDERS = frozenset({"site-packages", "dist-packages"})
# Shorter lines, such as "return 0", are in everyone's scripts.
_SHORTEST_TELLING_LINE = 16

_Lines = tuple[bytes, ...]


class _Text(NamedTuple):
    """A script apart from what reading, dedenting or stripping it may have changed."""

    lines: _Lines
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


class Origin(NamedTuple):
    #: A file, or a name made from the script's SHA-1.
    name: str
    lines_before: int = 0
    last_line: int = sys.maxsize

    def line(self, line_of_script: int) -> int:
        # A string with "\n" in it has more lines than it takes up.
        return min(self.lines_before + line_of_script, self.last_line)


def find_origins(sources: Collection[bytes], root: Path) -> dict[bytes, Origin]:
    """Where each script came from. Those of installed packages are left out."""
    if not sources:
        return {}
    texts = {source: _Text.of(source) for source in sources}
    wanted = {text.lines for text in texts.values()}
    own, installed = _source_files(root)
    places = _find(wanted, own)
    theirs = _from_packages(wanted - places.keys(), own, installed)
    return {
        source: _origin(source, text, places.get(text.lines), root)
        for source, text in texts.items()
        if text.lines not in theirs
    }


def _origin(source: bytes, text: _Text, place: _Place | None, root: Path) -> Origin:
    if place is None:
        start = ascii(text.lines[0][:30].decode(errors="replace"))
        return Origin(f"{hashlib.sha1(source).hexdigest()[:8]} {start}")
    file = place.file.relative_to(root) if place.file.is_relative_to(root) else place.file
    return Origin(file.as_posix(), place.first_line - 1 - text.blank_lines_before, place.last_line)


def _source_files(root: Path) -> tuple[list[Path], list[Path]]:
    """The project's files, the likeliest first, and those of the installed packages that were imported."""
    modules = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
    names = {module.get("__file__") for module in modules}
    imported = sorted(Path(name) for name in names if isinstance(name, str) and name.endswith(".py"))
    installed = [file for file in imported if _is_installed(file, root)]
    others = sorted({*imported} - {*installed}, key=lambda file: (not file.is_relative_to(root), file))
    # The last of these are for a project that is tested as installed, as under tox.
    own = [*_files_under(root, ".lua"), *others, *_files_under(root, ".py")]
    packages = {file.parent for file in installed if file.name == "__init__.py"}
    for package in sorted(package for package in packages if package.parent not in packages):
        installed += _files_under(package, ".lua")
    return list(dict.fromkeys(own)), installed


def _is_installed(file: Path, root: Path) -> bool:
    return not _PACKAGE_FOLDERS.isdisjoint(
        (file.relative_to(root) if file.is_relative_to(root) else file).parts
    )


def _files_under(top: Path, suffix: str) -> Iterator[Path]:
    passed_over = {"node_modules", "__pycache__", *_PACKAGE_FOLDERS}
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in passed_over)
        yield from (Path(folder, name) for name in sorted(files) if name.lower().endswith(suffix))


def _contents(files: Iterable[Path]) -> Iterator[tuple[Path, bytes]]:
    for file in files:
        with suppress(OSError):
            yield file, file.read_bytes()


def _find(wanted: set[_Lines], files: list[Path]) -> dict[_Lines, _Place]:
    """The first place that holds each script whole."""
    places: dict[_Lines, _Place] = {}
    # Parsing is slow, so a module is first searched for the longest words of each script.
    clues = {lines: sorted(set(re.findall(rb"\w+", b" ".join(lines))), key=len)[-4:] for lines in wanted}
    for file, code in _contents(files):
        if not clues:
            break
        found = []
        if file.suffix != ".py":
            text = _Text.of(code)
            found = [(text.lines, _Place(file, text.blank_lines_before + 1, sys.maxsize))]
        elif any(all(word in code for word in words) for words in clues.values()):
            with suppress(SyntaxError, ValueError):
                found = list(_strings(file, code))
        for lines, place in found:
            if clues.pop(lines, None) is not None:
                places[lines] = place
    return places


def _from_packages(scripts: set[_Lines], own: list[Path], installed: list[Path]) -> set[_Lines]:
    """Those that a package holds whole, or has put together from lines that the project lacks."""
    whole = set(_find(scripts, installed))
    telling = {line for lines in scripts - whole for line in lines if len(line) >= _SHORTEST_TELLING_LINE}
    theirs = _lines_in(telling, installed)
    theirs -= _lines_in(theirs, own)
    return whole | {lines for lines in scripts if 2 * len(theirs & {*lines}) > len(telling & {*lines})}


def _lines_in(lines: set[bytes], files: list[Path]) -> set[bytes]:
    found: set[bytes] = set()
    for _, code in _contents(files if lines else ()):
        found |= lines.intersection(map(bytes.strip, code.splitlines()))
    return found


def _strings(file: Path, code: bytes) -> Iterator[tuple[_Lines, _Place]]:
    code_lines = code.splitlines()
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes)):
            value = node.value
            text = _Text.of(value.encode(errors="replace") if isinstance(value, str) else value)
            continued = code_lines[node.lineno - 1].endswith((b'"""\\', b"'''\\"))
            first = node.lineno + continued + text.blank_lines_before
            yield text.lines, _Place(file, first, node.end_lineno or node.lineno)
