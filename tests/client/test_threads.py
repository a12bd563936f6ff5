"""Threads sharing one client."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from support.waiting import run_python, until

import redlet

THREADS, ROUNDS = 8, 200


@pytest.fixture(autouse=True)
def switch_threads_often():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


def in_threads(work):
    start = threading.Barrier(THREADS)

    def rounds(_):
        start.wait()
        return [work() for _ in range(ROUNDS)]

    with ThreadPoolExecutor(THREADS) as pool:
        return [result for results in pool.map(rounds, range(THREADS)) for result in results]


@pytest.mark.parametrize("options", [{}, {"max_connections": 50}])
def test_incrementing_by_watch_loses_no_update(connect, options):
    r = connect(**options)

    def increment(pipe):
        value = int(pipe.get("n") or 0)
        pipe.multi()
        pipe.set("n", value + 1)

    in_threads(lambda: r.transaction(increment, "n"))
    assert int(r.get("n")) == THREADS * ROUNDS


def test_incrementing_by_script_loses_no_update(r):
    increment = r.register_script(
        "local n = (redis.call('get', KEYS[1]) or 0) + 1 redis.call('set', KEYS[1], n) return n"
    )
    assert sorted(in_threads(lambda: increment(keys=["n"]))) == list(range(1, THREADS * ROUNDS + 1))


def test_incrementing_under_a_lock_loses_no_update(r):
    def increment():
        with r.lock("lock", sleep=0.0001):
            r.set("n", int(r.get("n") or 0) + 1)

    in_threads(increment)
    assert int(r.get("n")) == THREADS * ROUNDS


def test_no_thread_sees_half_of_a_transaction(r):
    def move():
        r.pipeline().incr("a").decr("b").execute()
        return sum(map(int, r.mget("a", "b")))

    assert set(in_threads(move)) == {0}


def test_each_thread_gets_its_own_replies_when_some_block_or_fail(r):
    def work():
        name = threading.current_thread().name.encode()
        assert r.rpush(name, name) == 1
        with pytest.raises(redis.ResponseError, match="WRONGTYPE"):
            r.pipeline().get(name).execute()
        return r.blpop(name, 1)[1] == name == r.echo(name)

    assert set(in_threads(work)) == {True}


def test_a_blocked_thread_leaves_the_client_to_others(r):
    with ThreadPoolExecutor(1) as pool:
        popped = pool.submit(r.blpop, "queue", 0)
        until(lambda: r.info()["blocked_clients"])
        r.rpush("queue", "job")
        assert list(popped.result()) == [b"queue", b"job"]


def test_a_pool_made_while_threads_are_watching_takes_over_their_connections():
    for _ in range(50):
        r = redlet.Client()
        with ThreadPoolExecutor(4) as threads:
            done = [threads.submit(r.transaction, lambda p: p.incr("n"), "other") for _ in range(20)]
            pool = r.connection_pool
        assert [future.result() for future in done] == [[]] * 20
        assert (r.get("n"), len(pool._in_use_connections)) == (b"20", 0)
        assert len(pool._available_connections) == len(r.client_list())


def test_the_interpreter_exits_with_daemon_threads_at_work_and_a_server_running():
    program = """
        import threading, time, redlet
        r = redlet.Client(socket_timeout=None)
        r.engine.serve()
        def for_ever(work):
            while True:
                work()
        for work in (
            lambda: r.blpop("never", 0),
            lambda: r.pipeline().set("k", "v").incr("k").execute(raise_on_error=False),
            lambda: r.time(),
            lambda: redlet.Client(socket_timeout=None).eval("while true do end", 0),
        ):
            threading.Thread(target=for_ever, args=[work], daemon=True).start()
        time.sleep(0.2)
        print("done")
    """
    assert run_python(program) == "done"
