"""A forked child's clients reach the parent's engine."""

import asyncio
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest
import redis

import redlet

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform cannot fork"),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]


def start(work, *args):
    child = multiprocessing.get_context("fork").Process(target=work, args=args)
    child.start()
    return child


def finish(*children):
    for child in children:
        child.join(30)
        child.kill()
        assert child.exitcode == 0
        child.close()


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def used_pool(engine):
    r = redlet.Client(engine=engine)
    r.connection_pool.reset()
    return r


@pytest.mark.parametrize(
    "make",
    [
        lambda engine: redlet.Client(engine=engine),
        used_pool,
        lambda engine: redis.Redis.from_url("redis://", connection_class=redlet.Connection, engine=engine),
        lambda engine: redis.Redis("cache.invalid", username="app", password="secret"),
    ],
    ids=["plain", "opened", "own pool", "patched"],
)
@pytest.mark.parametrize("used_before", [False, True])
def test_a_childs_writes_reach_the_parent(redlet_patch, make, used_before):
    r = make(redlet_patch)
    if used_before:
        r.ping()

    def work():
        assert r.incr("n") == 1
        assert r.pipeline().incr("n").execute() == [2]
        assert make(redlet_patch).eval("return redis.call('incr', 'n')", 0) == 3

    finish(start(work))
    assert r.get("n") == b"3"


@pytest.mark.parametrize("watch", [False, True])
@pytest.mark.parametrize("kind", [redis.Redis, redlet.Client])
def test_a_childs_first_use_may_be_a_pipeline_with_no_retries(redlet_patch, kind, watch):
    r = kind.from_url("redis://cache.invalid", **({"engine": redlet_patch} if kind is redlet.Client else {}))

    def add_one():
        pipeline = r.pipeline()
        if watch:
            pipeline.watch("n")
            pipeline.multi()
        pipeline.incr("n").execute()

    add_one(), add_one()
    finish(start(add_one))
    assert r.get("n") == b"3"


def test_an_async_client_works_in_a_child(redlet_client, redlet_async_client):
    # redis-py 5.0 hands out an asyncio connection even if it has been closed.
    if redis.__version__.startswith("5.0."):
        redlet_client.incr("n")
    else:
        asyncio.run(redlet_async_client.incr("n"))
    finish(start(lambda: asyncio.run(redlet_async_client.incr("n"))))
    assert redlet_client.get("n") == b"2"


def test_children_lose_no_update(redlet_client):
    def add_one(pipeline):
        value = int(pipeline.get("n") or 0)
        pipeline.multi()
        pipeline.set("n", value + 1)

    def work():
        for _ in range(50):
            redlet_client.transaction(add_one, "n")

    children = [start(work) for _ in range(3)]
    work()
    finish(*children)
    assert redlet_client.get("n") == b"200"


def test_a_child_and_its_parent_wake_each_other(redlet_client):
    child = start(lambda: redlet_client.rpush("replies", redlet_client.blpop("jobs")[1]))
    eventually(lambda: redlet_client.info()["blocked_clients"] == 1)
    redlet_client.rpush("jobs", "one")
    assert redlet_client.blpop("replies") == (b"replies", b"one")
    finish(child)


def test_a_grandchild_reaches_the_engines_of_both_ancestors(redlet_client):
    def work():
        own = redlet.Client()
        finish(start(lambda: (own.incr("n"), redlet_client.incr("n"))))
        assert own.get("n") == b"1"

    finish(start(work))
    assert redlet_client.get("n") == b"1"


def test_an_engine_lasts_while_only_a_child_has_it():
    go = multiprocessing.get_context("fork").Event()

    def work(r):
        go.wait()
        assert r.incr("n") == 2

    r = redlet.Client()
    r.incr("n")
    child = start(work, r)
    del r
    go.set()
    finish(child)


def test_a_child_leaves_its_parents_connections_alone(redlet_client):
    subscriber = redlet_client.pubsub(ignore_subscribe_messages=True)
    subscriber.subscribe("news")
    subscriber.get_message()
    finish(start(lambda: (subscriber.close(), redlet_client.publish("news", "from the child"))))
    assert subscriber.get_message(timeout=5)["data"] == b"from the child"


def test_controls_belong_to_the_parent_and_apply_to_the_child(redlet_engine, redlet_client):
    def work():
        with pytest.raises(RuntimeError, match="another process"):
            redlet_engine.clock.advance(1)
        with pytest.raises(RuntimeError, match="another process"), redlet_engine.fail():
            pass
        with pytest.raises(redis.ReadOnlyError):
            redlet_client.set("k", 1)

    with redlet_engine.fail("SET", error="READONLY no"):
        finish(start(work))


@pytest.mark.parametrize("script", ["return 1", "for i = 1, 2e4 do redis.call('exists', 'k') end"])
def test_forking_while_others_run_commands_never_hangs(redlet_client, redlet_server, script):
    stop = threading.Event()

    def keep_busy(r):
        while not stop.is_set():
            r.eval(script, 0)
            redlet.Client(engine=redlet_client.engine).connection_pool.disconnect()
            stop.wait(0.001)

    clients = redlet_client, redis.Redis.from_url(redlet_server.url)
    threads = [threading.Thread(target=keep_busy, args=[r]) for r in clients]
    for thread in threads:
        thread.start()
    try:
        finish(*[start(redlet_client.incr, "n") for _ in range(8)])
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert redlet_client.get("n") == b"8"


@pytest.mark.parametrize("trial", range(3))
def test_forking_during_another_threads_first_use_never_hangs(trial):
    # In a new interpreter, where nothing that is made on demand has been made yet.
    program = """
import contextlib, os, signal, threading
import redlet
from redlet import Client, Engine

def use():
    engine = Engine(config={"maxmemory": "1gb"}, seed=1)
    with contextlib.suppress(TypeError):
        Engine(seed="one")
    with engine.fail("DEL"), Client(engine=engine) as r:
        r.set("k", 1)
        r.pipeline().get("k").execute()

thread = threading.Thread(target=use)
thread.start()
children = []
while thread.is_alive() and len(children) < 40:
    if not (child := os.fork()):
        signal.alarm(30)
        use()
        os._exit(0)
    children.append(child)
print({os.waitpid(child, 0)[1] for child in children} - {0})
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_server_keeps_out_of_the_interpreter_during_a_fork():
    # A thread that enters it just then would leave the child with a lock that nobody holds.
    program = """
import logging, os, socket, time

def make_the_server_log():
    line.sendall(b"EVAL redis.log(3,1) 0\\r\\n")
    time.sleep(0.3)
    print("during:", len(records))

# Registered before redlet's hooks, so it runs after them.
os.register_at_fork(before=make_the_server_log)
import redlet

records = []
logging.getLogger("redlet").addHandler(handler := logging.Handler())
handler.emit = records.append
server = redlet.Engine().serve(port=0)
with server, socket.create_connection(("127.0.0.1", server.port)) as line:
    if not os.fork():
        os._exit(0)
    os.wait()
    deadline = time.monotonic() + 30
    while not records and time.monotonic() < deadline:
        time.sleep(0.005)
    print("after:", len(records))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "during: 0\nafter: 1\n"


def test_nothing_is_left_of_a_killed_child(redlet_client):
    def held():
        return psutil.Process().num_fds(), psutil.Process().num_threads()

    # The first child makes multiprocessing set itself up.
    finish(start(redlet_client.ping))
    eventually(lambda: redlet_client.info()["connected_clients"] == 1)
    descriptors, threads = held()
    child = start(redlet_client.blpop, "jobs")
    eventually(lambda: redlet_client.info()["blocked_clients"] == 1)
    os.kill(child.pid, signal.SIGKILL)
    child.join()
    child.close()
    eventually(lambda: redlet_client.info()["blocked_clients"] == 0)
    eventually(lambda: held()[0] <= descriptors and held()[1] <= threads)
    redlet_client.rpush("jobs", "kept")
    assert redlet_client.lrange("jobs", 0, -1) == [b"kept"]


def test_a_child_that_outlives_its_parent_gets_a_connection_error():
    program = """
import os, redis, redlet
r = redlet.Client()
if os.fork():
    r.blpop("ready")
else:
    try:
        r.rpush("ready", 1)
        r.blpop("never")
    except redis.ConnectionError:
        print("cut off")
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "cut off\n"
