"""What pytest finds by itself once redlet is installed: the options, and the plugin for its release.

Every pytest run imports this package, so it imports neither redis-py nor the engine until a test asks.
"""

from __future__ import annotations

import pytest

pytest_plugins = [f"{__name__}.plugin" if hasattr(pytest, "StashKey") else f"{__name__}.old_pytest"]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("redlet")
    group.addoption(
        "--redlet", action="store_true", help="send every Redis connection of the run to one engine"
    )
    group.addoption(
        "--redlet-isolate", action="store_true", help="the same, and undo what each test wrote after it"
    )
    group.addoption(
        "--redlet-at",
        metavar="ADDRESS",
        action="append",
        default=[],
        help="with --redlet: only this address leads to the engine, and others are dead; repeatable",
    )
    group.addoption(
        "--redlet-option",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="with --redlet: an option of the engine, as in the marker; repeatable",
    )
    group.addoption(
        "--redlet-url",
        metavar="URL",
        help="point the redlet fixtures at this empty Redis or Valkey, and wipe it after each test",
    )
    group.addoption(
        "--redlet-lua-cov",
        nargs="?",
        const="",
        metavar="FILE",
        help="report the line coverage of Lua scripts; with =FILE, also write it there as LCOV",
    )
