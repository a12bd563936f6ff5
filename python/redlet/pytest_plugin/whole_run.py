"""--redlet and --redlet-isolate: one engine for the whole run."""

from __future__ import annotations

import ast
import traceback
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import pytest

import redlet
from redlet.pytest_plugin.backend import ENGINE_OPTIONS, make_engine
from redlet.pytest_plugin.undoing import Undoing

if TYPE_CHECKING:
    from redlet.pytest_plugin.real_server import RealServer

_BACKEND = "_redlet_backend"
_WORDS = {"true": True, "yes": True, "false": False, "no": False}


class WholeRun:
    def __init__(self, config: pytest.Config, given: Any, server: RealServer | None) -> None:
        self._addresses, self._isolates = given.redlet_at or ["*"], given.redlet_isolate
        self._options = dict(map(_option, given.redlet_option))
        self._undoing: Undoing | None = None
        self._item: pytest.Item | None = None
        self._is_real = server is not None
        if server and self._isolates:
            raise pytest.UsageError("--redlet-isolate cannot undo writes at --redlet-url: give --redlet")
        try:
            stack = ExitStack()
            config.add_cleanup(stack.close)
            self.engine = stack.enter_context(server.lent_for_run()) if server else make_engine(self._options)
            patch = redlet.patch(self.routes_to(self.engine))
        except (ValueError, TypeError, OSError) as error:
            raise pytest.UsageError(f"--redlet: {error}") from None
        patch.start()
        # The patch lasts until exit, for the sake of `atexit`, unless this run is inside another's test.
        if _is_inside_a_test():
            stack.callback(patch.stop)

    def routes_to(self, engine: redlet.Engine) -> dict[str, redlet.Engine | None]:
        return dict.fromkeys(self._addresses, engine)

    @contextmanager
    def engine_for(self, options: dict[str, Any]) -> Iterator[redlet.Engine]:
        """A test whose marker asks for another kind of engine gets one of its own, and is patched to it."""
        if (wanted := self._options | options) == self._options:
            yield self.engine
            return
        engine = make_engine(wanted)
        with redlet.patch(self.routes_to(engine)):
            yield engine

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._item = item
        if (info := getattr(item, "_fixtureinfo", None)) is not None:
            # For the marker, and for the last commands in a report. Wider fixtures keep to the run's engine.
            names = [name for name in info.names_closure if name != _BACKEND]
            scopes = [
                getattr(info.name2fixturedefs.get(name, [None])[-1], "scope", "function") for name in names
            ]
            names.insert([*scopes, "function"].index("function"), _BACKEND)
            info.names_closure[:] = names
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, request: pytest.FixtureRequest) -> Generator[None, Any, None]:
        if request.scope == "function":
            self._begin_test()
        with self._undoing.sparing() if self._undoing and request.scope != "function" else ExitStack():
            yield

    def _begin_test(self) -> None:
        """Wider fixtures come before this, and are torn down after the finalizer."""
        if self._undoing is None and self._item is not None and not self._is_real:
            self._undoing = Undoing(self.engine, self._isolates)
            self._item.addfinalizer(self._end_test)

    def _end_test(self) -> None:
        undoing, self._undoing = self._undoing, None
        if undoing:
            undoing.undo()


def _is_inside_a_test() -> bool:
    return any(frame.f_code.co_name == "pytest_runtest_protocol" for frame, _ in traceback.walk_stack(None))


def _option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    name = name.replace("-", "_")
    if not equals or name not in ENGINE_OPTIONS:
        names = ", ".join(ENGINE_OPTIONS)
        raise pytest.UsageError(f"--redlet-option: {text!r} is not NAME=VALUE with one of the names {names}")
    try:
        return name, _WORDS[value.lower()] if value.lower() in _WORDS else ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value
