"""--redlet-lua-cov: which lines and branches of the scripts ran, as a table and as LCOV."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from redlet import _native
from redlet.pytest_plugin.lua_sources import Origin, find_origins


class _Branch(NamedTuple):
    line: int
    #: Each two branches of a line, counted from 0, are the ways on from one condition or loop.
    number: int
    #: 0 for the end of the function.
    to_line: int


class _Hits:
    """How often each line and branch of a file has run."""

    def __init__(self) -> None:
        self.lines: Counter[int] = Counter()
        self.branches: Counter[_Branch] = Counter()

    def add_script(self, origin: Origin, lines: dict[int, int], branches: list[tuple[int, int, int]]) -> None:
        for line, count in lines.items():
            self.lines[origin.line(line)] += count
        numbers: Counter[int] = Counter()
        for line, to_line, count in branches:
            line = origin.line(line)
            self.branches[_Branch(line, numbers[line], to_line and origin.line(to_line))] += count
            numbers[line] += 1


class LuaCoverage:
    def __init__(self, config: pytest.Config, lcov: str) -> None:
        self._config = config
        self._lcov = _checked(config.invocation_params.dir / lcov) if lcov else None
        # By the file, or the name of a script that has none.
        self._hits: defaultdict[str, _Hits] = defaultdict(_Hits)
        self._was_on = _native.switch_lua_coverage(True)

    def pytest_unconfigure(self) -> None:
        _native.switch_lua_coverage(self._was_on)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        for name, (lines, branches) in getattr(node, "workeroutput", {}).get("redlet_lua", {}).items():
            self._hits[name].lines.update(lines)
            self._hits[name].branches.update({_Branch(*branch): count for *branch, count in branches})

    def pytest_sessionfinish(self) -> None:
        scripts = _native.take_lua_coverage()
        for source, origin in find_origins(scripts, self._config.rootpath).items():
            self._hits[origin.name].add_script(origin, *scripts[source])
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["redlet_lua"] = {
                name: (dict(hits.lines), [(*branch, count) for branch, count in hits.branches.items()])
                for name, hits in self._hits.items()
            }
        elif self._lcov:
            self._lcov.parent.mkdir(parents=True, exist_ok=True)
            records = (_lcov_record(name, hits) for name, hits in sorted(self._hits.items()))
            self._lcov.write_text("".join(records), encoding="utf-8")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("Lua coverage")
        if not self._hits:
            terminalreporter.line("No script of the project ran.")
            return
        rows = [("Script", "Lines", "Missed", "Branches", "Missed", "Cover", "Missing")]
        rows += [(name, *_figures([hits]), _missing(hits)) for name, hits in sorted(self._hits.items())]
        rows.append(("TOTAL", *_figures(list(self._hits.values())), ""))
        width = max(len(row[0]) for row in rows)
        for name, *figures, missing in rows:
            columns = (figure.rjust(len(title)) for figure, title in zip(figures, rows[0][1:], strict=False))
            terminalreporter.line("  ".join([name.ljust(width), *columns, missing]).rstrip())
        if self._lcov:
            terminalreporter.line(f"LCOV written to {self._lcov}")


def _checked(lcov: Path) -> Path:
    """In `pytest --redlet-lua-cov test_cart.py` the test file would be taken for FILE, and overwritten."""
    if lcov.is_file():
        with lcov.open("rb") as file:
            is_other = file.read(3) not in (b"", b"TN:", b"SF:")
    else:
        is_other = lcov.exists() or "::" in lcov.name
    if is_other or lcov.suffix == ".py":
        raise pytest.UsageError(
            f"--redlet-lua-cov would write over {lcov}, which is not LCOV; put test paths before it"
        )
    return lcov


def _figures(files: list[_Hits]) -> tuple[str, str, str, str, str]:
    lines = [count for hits in files for count in hits.lines.values()]
    branches = [count for hits in files for count in hits.branches.values()]
    both = lines + branches
    cover = 100 * _ran(both) // len(both) if both else 100
    return str(len(lines)), str(lines.count(0)), str(len(branches)), str(branches.count(0)), f"{cover}%"


def _ran(counts: Iterable[int]) -> int:
    return sum(map(bool, counts))


def _missing(hits: _Hits) -> str:
    """The lines that never ran, and the branches never taken that those do not explain."""
    lines = hits.lines
    runs = [list(run) for missed, run in groupby(sorted(lines), lambda line: not lines[line]) if missed]
    gaps = {(run[0], f"{run[0]}-{run[-1]}" if run[1:] else str(run[0])) for run in runs}
    for (line, _, to_line), count in hits.branches.items():
        if not count and lines[line] and (not to_line or lines[to_line]):
            gaps.add((line, f"{line}->{to_line or 'exit'}"))
    return ", ".join(text for _, text in sorted(gaps))


def _lcov_record(name: str, hits: _Hits) -> str:
    record = [f"SF:{name}", *(f"DA:{line},{count}" for line, count in sorted(hits.lines.items()))]
    record += [f"LF:{len(hits.lines)}", f"LH:{_ran(hits.lines.values())}"]
    for (line, number, _), count in sorted(hits.branches.items()):
        record.append(f"BRDA:{line},{number // 2},{number % 2},{count if hits.lines[line] else '-'}")
    record += [f"BRF:{len(hits.branches)}", f"BRH:{_ran(hits.branches.values())}", "end_of_record\n"]
    return "\n".join(record)
