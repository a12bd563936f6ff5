"""Fixtures that let one test state Redis's behaviour: it runs on redlet, and in CI on real Redis too."""

import multiprocessing
import os
import re
import signal
import threading
from urllib.parse import urlsplit

import pytest
import redis

import redlet

REAL_REDIS_URL = os.environ.get("REAL_REDIS_URL")
ALL_MODULES = {"ReJSON", "search", "bf", "timeseries", "vectorset"}
MODULE_TESTS = re.compile(r"\bmodules/|\bcases/(modules|search)\.txt")
OTHER_MODULES_COMMAND = re.compile(r"> (JSON|BF|CF|CMS|TOPK|TDIGEST|TS|FT)\.")

# A shell starts background jobs with Ctrl-C ignored. The tests that press it would then hang.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--on-real-redis",
        action="store_true",
        help="run the behaviour tests on the server at REAL_REDIS_URL, which they wipe, instead of on redlet",
    )
    parser.addoption(
        "--like-macos",
        action="store_true",
        help="with macOS's habits: spawned children, 256 descriptors and small stacks for threads",
    )


def pytest_configure(config):
    if config.getoption("--like-macos"):
        import resource

        multiprocessing.set_start_method("spawn")
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        threading.stack_size(512 << 10)
    config.addinivalue_line("markers", "redlet_only: states what only redlet does")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--on-real-redis"):
        with redis.Redis.from_url(REAL_REDIS_URL) as server:
            has_modules = {module["name"] for module in server.info("modules")["modules"]} >= ALL_MODULES
        items[:] = [
            item
            for item in items
            if {"connect", "server_port"} & set(item.fixturenames)
            and not item.get_closest_marker("redlet_only")
            and (has_modules or not needs_modules(item))
        ]


def needs_modules(item):
    """Whether a test is about a module that not every Redis 8 has."""
    if not MODULE_TESTS.search(item.nodeid):
        return False
    given = repr(item.callspec.params) if hasattr(item, "callspec") else ""
    return not re.search("vector[_ ]?set", item.nodeid) or bool(OTHER_MODULES_COMMAND.search(given))


@pytest.fixture
def real_redis_url():
    """An empty real Redis 8.8, for tests that compare redlet with it."""
    if not REAL_REDIS_URL:
        pytest.skip("compares with real Redis: set REAL_REDIS_URL, as .ci/run does")
    with redis.Redis.from_url(REAL_REDIS_URL) as server:
        server.flushall()
        server.script_flush()
        server.function_flush()
    return REAL_REDIS_URL


@pytest.fixture
def connect(request):
    """Makes clients, with any redis.Redis options, that all see the same data."""
    clients = []
    if request.config.getoption("--on-real-redis"):
        url = urlsplit(request.getfixturevalue("real_redis_url"))
        kind, where = redis.Redis, {"host": url.hostname, "port": url.port}
    else:
        kind, where = redlet.Client, {"engine": request.getfixturevalue("redlet_engine")}

    def connect(**options):
        clients.append(kind(**where, **options))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()


@pytest.fixture
def r(connect):
    return connect()


@pytest.fixture
def server_port(request):
    """The loopback port of the server under test, for tests that speak RESP themselves."""
    if request.config.getoption("--on-real-redis"):
        yield urlsplit(request.getfixturevalue("real_redis_url")).port
    else:
        with request.getfixturevalue("redlet_engine").serve(port=0) as server:
            yield server.port
