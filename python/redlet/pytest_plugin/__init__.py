"""Fixtures and options that pytest finds by itself once redlet is installed.

Every pytest run imports this file, so it imports neither redis-py nor the engine until a test asks.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

import redlet

if TYPE_CHECKING:
    import redis
    import redis.asyncio

    from redlet.pytest_plugin.backend import Backend
    from redlet.pytest_plugin.real_server import RealServer

_LAST_COMMANDS = 20
_SERVER: pytest.StashKey[RealServer] = pytest.StashKey()
_LOG: pytest.StashKey[object] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("redlet")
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


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "redlet(**options): options for the redlet fixtures: those of redlet.Engine and of redis.Redis",
    )
    url, lcov = config.getoption("--redlet-url"), config.getoption("--redlet-lua-cov")
    if url is not None and lcov is not None:
        raise pytest.UsageError("--redlet-lua-cov cannot see into the server at --redlet-url: give only one")
    if url is not None:
        from redlet.pytest_plugin.real_server import RealServer

        if config.getoption("tx", None):
            raise pytest.UsageError("--redlet-url: workers would wipe each other's keys, so run with -n 0")
        config.stash[_SERVER] = server = RealServer(url)
        config.add_cleanup(server.close)
    if lcov is not None:
        from redlet.pytest_plugin.lua_coverage import LuaCoverage

        config.pluginmanager.register(LuaCoverage(config, lcov))


# The older kind of wrapper, because a plugin that loads by itself must not break an older pytest.
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    log = item.stash.get(_LOG, None)
    if log and report.failed:
        report.sections.append(("Last Redis commands", str(log)))
    if log is not None and report.when == "teardown":
        # pytest keeps every item until the run ends, and the log would keep the engine.
        del item.stash[_LOG]


@pytest.fixture
def _redlet_backend(request: pytest.FixtureRequest) -> Iterator[Backend]:
    from redlet.pytest_plugin.backend import Backend, Options

    options = Options(request.node.iter_markers("redlet"))
    if server := request.config.stash.get(_SERVER, None):
        with server.lent_for_test(options) as backend:
            yield backend
    else:
        engine = redlet.Engine(**options.for_engine)
        with engine.record(last=_LAST_COMMANDS) as request.node.stash[_LOG]:
            yield Backend(engine, options)


@pytest.fixture
def redlet_engine(_redlet_backend: Backend) -> redlet.Engine:
    """A new, empty engine."""
    return _redlet_backend.engine


@pytest.fixture
def redlet_client(_redlet_backend: Backend, redlet_engine: redlet.Engine) -> Iterator[redis.Redis]:
    """A client of `redlet_engine`."""
    with _redlet_backend.client(redlet_engine) as client:
        yield client


@pytest.fixture
def redlet_async_client(
    _redlet_backend: Backend, redlet_engine: redlet.Engine
) -> Iterator[redis.asyncio.Redis]:
    """An asyncio client of `redlet_engine`, for pytest-asyncio, anyio or `asyncio.run`."""
    with _redlet_backend.async_client(redlet_engine) as client:
        yield client


@pytest.fixture
def redlet_patch(redlet_engine: redlet.Engine) -> Iterator[redlet.Engine]:
    """Sends every redis-py connection to `redlet_engine`, which is also its value."""
    with redlet.patch(redlet_engine) as engine:
        yield engine


@pytest.fixture
def redlet_server(redlet_engine: redlet.Engine) -> Iterator[redlet.Server]:
    """Serves `redlet_engine` on a free loopback port, for other programs: see its `url` and `port`."""
    with redlet_engine.serve(port=0) as server:
        yield server
