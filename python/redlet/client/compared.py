"""Which of redis-py's functions have been compared with the fast path, known by their source text.

tests/support/compare_redis_py.py keeps the list.
"""

from __future__ import annotations

import linecache
import os
import zlib
from collections.abc import Iterator
from functools import cache, lru_cache
from types import CodeType, FunctionType, MethodDescriptorType, WrapperDescriptorType

LIST = os.path.join(os.path.dirname(__file__), "compared.txt")

# The functions of these modules that a method calls count as part of it.
_HELPER_MODULES = ("redis.commands.", "redis._parsers.", "redis.utils")


def is_from(package: str, function: object) -> bool:
    """A wrapper can copy a function's name and module, but not its globals."""
    return type(function) is FunctionType and function.__globals__.get("__name__", "").startswith(
        package + "."
    )


def is_compared(name: str, member: object) -> bool:
    """Whether what a class or a table has under this name is redlet's own, or code that it has compared."""
    return all(text is not None and fingerprint(name, text) in _known() for text in sources(member))


def sources(member: object) -> Iterator[str | None]:
    """The text of each of redis-py's functions that makes up a member, and None for anything else."""
    function = member.__func__ if type(member) in (classmethod, staticmethod) else member  # type: ignore[attr-defined]
    if type(function) is not FunctionType:
        if type(function) not in (MethodDescriptorType, WrapperDescriptorType):
            yield None
        return
    if not is_from("redlet", function):
        yield _source(function) if is_from("redis", function) else None
    # What a decorator or one of `patch`'s hooks wraps may itself be a mock.
    if hasattr(function, "__wrapped__"):
        yield from sources(function.__wrapped__)


def fingerprint(name: str, text: str) -> str:
    return f"{zlib.crc32(text.encode(), zlib.crc32(name.encode())):08x}"


@cache
def _known() -> set[str]:
    with open(LIST, encoding="utf-8") as file:
        return set(file.read().split())


@lru_cache(maxsize=2048)
def _source(function: FunctionType) -> str:
    functions = [function]
    for caller in functions:
        for name in sorted({name for code in _nested(caller.__code__) for name in code.co_names}):
            helper = caller.__globals__.get(name)
            is_helper = type(helper) is FunctionType and helper.__module__.startswith(_HELPER_MODULES)
            if is_helper and helper not in functions:
                functions.append(helper)  # type: ignore[arg-type]
    return "\n".join(_lines_of(function.__code__) for function in functions)


def _nested(code: CodeType) -> list[CodeType]:
    return [code, *(each for inner in code.co_consts if type(inner) is CodeType for each in _nested(inner))]


def _lines_of(code: CodeType) -> str:
    """The same in every Python, as bytecode is not, and a hundred times as quick as `inspect.getsource`."""
    lines, start = linecache.getlines(code.co_filename), code.co_firstlineno - 1
    end = max(line or 0 for each in _nested(code) for _, _, line in each.co_lines())
    if end > len(lines):
        return ""
    deeper = " " * (len(lines[start]) - len(lines[start].lstrip()) + 1)
    while end < len(lines) and (lines[end].startswith(deeper) or lines[end].strip() in ("", ")", "),")):
        end += 1
    return "".join(lines[start:end]).rstrip()
