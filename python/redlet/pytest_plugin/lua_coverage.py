"""--redlet-lua-cov: which lines of the scripts ran, as a table and as LCOV."""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest

from redlet import _native
from redlet.pytest_plugin.lua_sources import place_scripts


class LuaCoverage:
    def __init__(self, config: pytest.Config, lcov: str) -> None:
        self._config = config
        self._lcov = _checked(config.invocation_params.dir / lcov) if lcov else None
        # By the file, or the name of a script that has none: how often each line ran.
        self._hits: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._was_on = _native.switch_lua_coverage(True)

    def pytest_unconfigure(self) -> None:
        _native.switch_lua_coverage(self._was_on)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        for name, hits in getattr(node, "workeroutput", {}).get("redlet_lua", {}).items():
            self._hits[name].update(hits)

    def pytest_sessionfinish(self) -> None:
        for name, hits in place_scripts(_native.take_lua_coverage(), self._config.rootpath):
            self._hits[name].update(hits)
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["redlet_lua"] = {name: dict(hits) for name, hits in self._hits.items()}
        elif self._lcov:
            self._lcov.parent.mkdir(parents=True, exist_ok=True)
            records = (_lcov_record(name, hits) for name, hits in sorted(self._hits.items()))
            self._lcov.write_text("".join(records), encoding="utf-8")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("Lua coverage")
        if not self._hits:
            terminalreporter.line("No script ran.")
            return
        rows = [("Script", "Lines", "Missed", "Cover", "Missing")]
        rows += [
            (name, *_figures([*hits.values()]), _missing(hits)) for name, hits in sorted(self._hits.items())
        ]
        rows.append(
            ("TOTAL", *_figures([count for hits in self._hits.values() for count in hits.values()]), "")
        )
        width = max(len(row[0]) for row in rows)
        for name, lines, missed, cover, missing in rows:
            terminalreporter.line(f"{name:{width}}  {lines:>5}  {missed:>6}  {cover:>5}  {missing}".rstrip())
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


def _figures(counts: list[int]) -> tuple[str, str, str]:
    missed = counts.count(0)
    return str(len(counts)), str(missed), f"{100 * (len(counts) - missed) // len(counts) if counts else 100}%"


def _missing(hits: Counter[int]) -> str:
    runs = [list(run) for missed, run in groupby(sorted(hits), lambda line: not hits[line]) if missed]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def _lcov_record(name: str, hits: Counter[int]) -> str:
    lines = "".join(f"DA:{line},{count}\n" for line, count in sorted(hits.items()))
    return f"SF:{name}\n{lines}LF:{len(hits)}\nLH:{sum(map(bool, hits.values()))}\nend_of_record\n"
