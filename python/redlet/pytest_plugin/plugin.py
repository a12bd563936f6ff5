"""The fixtures, and the hooks behind the options. PYTEST_DONT_REWRITE"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

import redlet
from redlet.pytest_plugin import patched_tests

if TYPE_CHECKING:
    import redis
    import redis.asyncio

    from redlet.pytest_plugin.backend import Backend
    from redlet.pytest_plugin.real_server import RealServer
    from redlet.pytest_plugin.whole_run import WholeRun

_LAST_COMMANDS = 20
_SERVER: pytest.StashKey[RealServer] = pytest.StashKey()
_RUN: pytest.StashKey[WholeRun] = pytest.StashKey()
_LOG: pytest.StashKey[object] = pytest.StashKey()


# These are the older kind of wrapper, because a plugin that loads by itself must not break an older pytest.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    _begin_run(early_config, early_config.known_args_namespace)
    yield


def _begin_run(config: pytest.Config, options: Any) -> None:
    if options.redlet_url is not None and _SERVER not in config.stash:
        from redlet.pytest_plugin.real_server import RealServer

        config.stash[_SERVER] = server = RealServer(options.redlet_url)
        config.add_cleanup(server.close)
    if (options.redlet or options.redlet_isolate) and _RUN not in config.stash:
        from redlet.pytest_plugin.whole_run import WholeRun

        config.stash[_RUN] = WholeRun(config, options, config.stash.get(_SERVER, None))


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "redlet(**options): options for the redlet fixtures: those of redlet.Engine and of redis.Redis",
    )
    url, lcov = config.getoption("--redlet-url"), config.getoption("--redlet-lua-cov")
    if url is not None and lcov is not None:
        raise pytest.UsageError("--redlet-lua-cov cannot see into the server at --redlet-url: give only one")
    if url is not None and config.getoption("tx", None):
        raise pytest.UsageError("--redlet-url: workers would wipe each other's keys, so run with -n 0")
    # A plugin that a conftest names is too late for the hook above.
    _begin_run(config, config.option)
    if run := config.stash.get(_RUN, None):
        config.pluginmanager.register(run)
    elif config.option.redlet_at or config.option.redlet_option:
        raise pytest.UsageError("--redlet-at and --redlet-option need --redlet or --redlet-isolate")
    else:
        config.pluginmanager.register(patched_tests)
    if lcov is not None:
        from redlet.pytest_plugin.lua_coverage import LuaCoverage

        config.pluginmanager.register(LuaCoverage(config, lcov))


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
    from redlet.pytest_plugin.backend import Backend, Options, make_engine

    options = Options(request.node.iter_markers("redlet"))
    if server := request.config.stash.get(_SERVER, None):
        with server.lent_for_test(options) as backend:
            yield backend
        return
    run = request.config.stash.get(_RUN, None)
    with ExitStack() as stack:
        engine = (
            stack.enter_context(run.engine_for(options.for_engine))
            if run
            else make_engine(options.for_engine)
        )
        request.node.stash[_LOG] = stack.enter_context(engine.record(last=_LAST_COMMANDS))
        yield Backend(engine, options)


@pytest.fixture(scope="session")
def redlet_session_engine(pytestconfig: pytest.Config) -> redlet.Engine:
    """The run's engine under --redlet, and otherwise one that lasts for the session."""
    run = pytestconfig.stash.get(_RUN, None)
    return run.engine if run else redlet.Engine()


@pytest.fixture
def redlet_engine(_redlet_backend: Backend) -> redlet.Engine:
    """A new, empty engine; under --redlet, the run's."""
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
def _redlet_patched(request: pytest.FixtureRequest, redlet_engine: redlet.Engine) -> Iterator[None]:
    """`patched_tests` has this set up first, and so torn down last."""
    run = request.config.stash.get(_RUN, None)
    with patched_tests.patching(
        request.node, run.routes_to(redlet_engine) if run else redlet_engine, run is None
    ):
        yield


@pytest.fixture
def redlet_patch(_redlet_patched: None, redlet_engine: redlet.Engine) -> redlet.Engine:
    """Sends every redis-py connection to `redlet_engine`, which is also its value."""
    return redlet_engine


@pytest.fixture
def redlet_server(redlet_engine: redlet.Engine) -> Iterator[redlet.Server]:
    """Serves `redlet_engine` on a free loopback port, for other programs: see its `url` and `port`."""
    with redlet_engine.serve(port=0) as server:
        yield server
