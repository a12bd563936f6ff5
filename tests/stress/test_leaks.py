"""Work that is repeated leaves memory, threads and descriptors flat."""

import asyncio
import gc
import itertools
import os
import socket
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest
import redis
from _pytest.runner import runtestprotocol
from stress.isolation import MB, SCALE, isolated, memory, threads_and_descriptors
from support.waiting import until

import redlet

pytestmark = pytest.mark.timeout(0)


def stays_flat(work, times):
    """`work` is given a number that it has not had before."""
    numbers = itertools.count()
    # Collections are then quick.
    gc.freeze()

    def measure(times):
        for number in itertools.islice(numbers, times):
            work(number)
        gc.collect()
        return memory(), threads_and_descriptors()

    (before, held), (after, _) = measure(times // 3), measure(times * SCALE)
    print(f"{times * SCALE} times: {(after - before) // 1024} KB")
    assert after - before < 4 * MB, f"grew by {(after - before) // 1024} KB"
    # A thread that serves a child or a socket ends a moment after it.
    until(lambda: all(now <= then for now, then in zip(threads_and_descriptors(), held, strict=True)))


@isolated
def test_expired_keys_and_fields_that_nobody_reads():
    r = redlet.Client()
    r.hset("hash", "lasting", 1)

    def work(number):
        name = f"{number:0500}"
        r.set(name, "value", px=5)
        r.execute_command("HSETEX", "hash", "PX", 5, "FIELDS", 1, name, "value")
        # They go every 10 ms, and in that time a fast machine would write more than the test allows.
        if number % 1000 == 0:
            time.sleep(0.02)

    stays_flat(work, 20_000)


@isolated
def test_distinct_scripts():
    r = redlet.Client()
    stays_flat(lambda number: r.eval(f"return '{number:0500}'", 0), 20_000)


@isolated
def test_names_that_were_watched_awaited_or_subscribed_to():
    r = redlet.Client()
    subscriber = r.pubsub()

    def work(number):
        name = f"{number:05000}"
        r.transaction(lambda pipe: pipe.get(name), name)
        if number % 10 == 0:
            r.blpop([f"{name}{other}" for other in range(10)], 0.001)
        with suppress(redis.ResponseError):
            r.eval("return redis.error_reply(ARGV[1] .. ' failed')", 0, f"E{number}")
        for change in (subscriber.subscribe, subscriber.unsubscribe):
            change(name)
            subscriber.get_message(timeout=None)

    stays_flat(work, 1200)


@isolated
def test_engines_and_clients_that_are_dropped_unclosed():
    async def use(engine):
        await redlet.AsyncClient(engine=engine).blpop("list", 0)

    def work(number):
        r = redlet.Client()
        r.rpush("list", bytes(20_000), "last")
        r.eval("return 1", 0)
        if number % 10 == 0:
            r.pubsub().subscribe("news")
            asyncio.run(use(r.engine))
            gc.collect()

    stays_flat(work, 1500)


@isolated
def test_connections_servers_and_children_that_come_and_go():
    r = redlet.Client()

    def work(number):
        redlet.Client(engine=r.engine).client_setname("n" * 20_000)
        with r.engine.serve() as server, socket.create_connection(("127.0.0.1", server.port)) as remote:
            remote.sendall(b"PING\r\nBLPOP never 0\r\n")
            assert remote.recv(7) == b"+PONG\r\n"
        if number % 50 == 0:
            if not (child := os.fork()):
                os._exit(r.incr("children") and 0)
            assert os.waitpid(child, 0)[1] == 0

    stays_flat(work, 300)
    until(lambda: len(r.client_list()) == 1)


@isolated
def test_fixtures():
    class Repeat:
        """Runs one test again and again, since pytest keeps something of each distinct one."""

        def pytest_runtestloop(self, session):
            def work(number):
                item = session.items[number % 10 == 0]
                assert all(report.passed for report in runtestprotocol(item, log=False, nextitem=None))

            stays_flat(work, 500)
            return True

    with tempfile.TemporaryDirectory() as folder:
        tests = Path(folder, "test_fixtures.py")
        tests.write_text(
            "def test_client(redlet_client): assert redlet_client.set('k', bytes(50_000), nx=True)\n"
            "def test_others(redlet_async_client, redlet_patch, redlet_server): assert redlet_server.port\n"
        )
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        options = ["-qs", "-p", "redlet.pytest_plugin", "-p", "no:logging", "--rootdir", folder]
        assert pytest.main([*options, str(tests)], plugins=[Repeat()]) == 0
