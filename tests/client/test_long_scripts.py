"""A script that runs long shares the interpreter, and can be ended."""

import asyncio
import itertools
import logging
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
import redis.asyncio
from redis.backoff import NoBackoff
from redis.retry import Retry
from support.waiting import run_python, until

import redlet

ENDLESS = "while true do end"
COUNT_AND_SPIN = "redis.call('incr', 'runs') while true do end"
SPIN = "local start = os.clock() while os.clock() - start < tonumber(ARGV[1]) do end return 'done'"
posix_only = pytest.mark.skipif(os.name != "posix", reason="sends signals")


def is_busy(client):
    try:
        client.get("any")
    except redis.ResponseError as error:
        return str(error).startswith("BUSY")
    return False


@posix_only
@pytest.mark.parametrize(
    "call",
    [
        "r.eval(endless, 0)",
        "r.pipeline().eval(endless, 0).execute()",
        "r.client().eval(endless, 0)",
        "r.blpop('q')",
    ],
)
def test_ctrl_c_ends_a_call_and_leaves_the_engine_usable(call):
    program = f"""
        import os, signal, threading, redlet
        signal.signal(signal.SIGINT, signal.default_int_handler)
        r, endless = redlet.Client(socket_timeout=None), {ENDLESS!r}
        r.client().ping()
        try:
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            {call}
        except KeyboardInterrupt:
            print(r.rpush("q", 1), r.eval("return redis.call('llen', 'q')", 0))
    """
    assert run_python(program) == "1 1"


@posix_only
def test_pytest_timeout_ends_a_script_and_later_tests_run(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import pytest, redlet\n"
        "r = redlet.Client(socket_timeout=None)\n"
        f"@pytest.mark.timeout(0.2)\ndef test_endless(): r.eval({ENDLESS!r}, 0)\n"
        "def test_after(): assert r.eval('return 1', 0) == 1\n"
    )
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True)
    assert "Timeout" in done.stdout
    assert "1 failed, 1 passed" in done.stdout


@posix_only
def test_a_signal_handler_that_calls_redlet_during_a_short_script_sees_no_error():
    program = f"""
        import signal, redlet
        r = redlet.Client()
        r.decr("signals", 0), r.eval("return 1", 0)
        signal.signal(signal.SIGALRM, lambda *_: r.incr("signals"))
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        print(r.eval({SPIN!r}, 0, 0.06), int(r.get("signals")) > 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
    """
    assert run_python(program) == "b'done' True"


def test_other_threads_run_are_told_busy_and_can_kill_the_script():
    r = redlet.Client(engine=redlet.Engine(config={"busy-reply-threshold": 10}), socket_timeout=None)
    with ThreadPoolExecutor(1) as pool:
        script = pool.submit(r.eval, ENDLESS, 0)
        until(lambda: is_busy(r))
        assert r.script_kill() is True
        with pytest.raises(redis.ResponseError, match="Script killed by user"):
            script.result()
    assert r.eval("return 1", 0) == 1


def test_another_thread_waits_for_a_script_and_never_sees_its_half_done_work():
    r, stop = redlet.Client(), threading.Event()
    script = r.register_script(
        f"redis.call('set', 'k', 'half'); (function() {SPIN} end)(); redis.call('set', 'k', 'whole')"
    )
    script(args=[0])

    def keep_running():
        while not stop.is_set():
            script(args=[0.01])

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(keep_running)
        try:
            assert {r.get("k") for _ in range(20) if not stop.wait(0.002)} == {b"whole"}
        finally:
            stop.set()
        running.result()


RUNS = [
    lambda r, source: r.eval(source, 0),
    lambda r, source: r.register_script(source)(),
    lambda r, source: r.client().eval(source, 0),
    lambda r, source: r.pipeline(transaction=False).eval(source, 0).incr("runs").execute(),
    lambda r, source: r.transaction(lambda pipe: pipe.multi() or pipe.eval(source, 0), "k"),
    lambda r, source: asyncio.run(
        redlet.AsyncClient(engine=r.engine, **impatient(redis.asyncio)).eval(source, 0)
    ),
]


def impatient(package):
    retry = package.retry.Retry(NoBackoff(), 3)
    return {"socket_timeout": 0.1, "retry": retry, "retry_on_error": [redis.TimeoutError]}


@pytest.mark.parametrize("run", RUNS)
def test_socket_timeout_ends_a_script_that_cannot_write_without_a_retry(run):
    r = redlet.Client(**impatient(redis))
    with pytest.raises(redis.TimeoutError, match="socket_timeout"):
        run(r, "#!lua flags=no-writes\nredis.call('get', 'k') " + ENDLESS)
    assert (r.info()["keyspace_misses"], r.get("runs")) == (1, None)


def test_socket_timeout_ends_a_script_that_has_not_written_a_second_later():
    r = redlet.Client(**impatient(redis))
    with pytest.raises(redis.TimeoutError, match="socket_timeout"):
        r.eval(ENDLESS, 0)
    assert r.set("k", "v")


@pytest.mark.parametrize("run", RUNS)
def test_a_script_that_has_written_and_never_ends_leaves_the_engine_busy_until_restart(run):
    r = redlet.Client(engine=redlet.Engine(config={"script-time-limit": 200}), **impatient(redis))
    with pytest.raises(redis.TimeoutError, match=r"BUSY until engine\.restart"):
        run(r, COUNT_AND_SPIN)
    assert is_busy(r)
    with pytest.raises(redis.ResponseError, match="UNKILLABLE"):
        r.script_kill()
    r.engine.restart()
    assert r.get("runs") == b"1"


def test_the_limit_ends_a_script_that_nobody_times():
    r = redlet.Client(engine=redlet.Engine(config={"script-time-limit": 50}), socket_timeout=None)
    assert redlet.Client().config_get("script-time-limit") == {"script-time-limit": "60000"}
    with pytest.raises(redis.TimeoutError, match="script-time-limit"):
        r.eval(ENDLESS, 0)
    assert r.set("k", "v")


@posix_only
def test_a_jobs_timeout_waits_for_a_script_that_has_written():
    program = f"""
        import signal, redlet
        def time_out(*_):
            raise TimeoutError("job")
        r = redlet.Client(socket_timeout=None)
        r.eval("return 1", 0)
        signal.signal(signal.SIGALRM, time_out)
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        try:
            r.eval("redis.call('incr', 'a'); (function() {SPIN} end)(); redis.call('incr', 'b')", 0, 2.3)
        except TimeoutError as error:
            print(error, r.mget("a", "b"))
    """
    assert run_python(program) == "job [b'1', b'1']"


@posix_only
def test_ctrl_c_says_if_it_cut_a_script_that_had_written():
    program = f"""
        import os, signal, threading, traceback, redis, redlet
        signal.signal(signal.SIGINT, signal.default_int_handler)
        r = redlet.Client(engine=redlet.Engine(config={{"busy-reply-threshold": 10}}), socket_timeout=None)
        def interrupt_when_busy(other):
            try:
                while other.ping(): pass
            except redis.ResponseError:
                os.kill(os.getpid(), signal.SIGINT)
        try:
            threading.Thread(target=interrupt_when_busy, args=[redlet.Client(engine=r.engine)]).start()
            r.eval({COUNT_AND_SPIN!r}, 0)
        except KeyboardInterrupt:
            print("a script that had written" in traceback.format_exc(), r.get("runs"))
    """
    assert run_python(program) == "True b'1'"


def test_a_write_that_waited_behind_a_script_runs_after_its_sender_gave_up(sync):
    patient, hasty = sync(), sync(socket_timeout=0.05, retry=Retry(NoBackoff(), 0))
    with ThreadPoolExecutor(1) as pool:
        hasty.ping()
        script = pool.submit(patient.eval, SPIN, 0, 0.5)
        with pytest.raises(redis.TimeoutError):
            for sent in itertools.count(1):
                hasty.set("last", sent)
        script.result()
    until(lambda: patient.get("last") == b"%d" % sent)


def test_an_event_loop_keeps_running_while_a_task_waits_for_a_threads_script():
    r = redlet.Client(socket_timeout=None)

    async def main():
        a = redlet.AsyncClient(engine=r.engine)
        while True:
            waiting = asyncio.ensure_future(a.get("k"))
            await asyncio.sleep(0.01)
            if not waiting.done():
                return await waiting

    with ThreadPoolExecutor(1) as pool:
        pool.submit(r.eval, f"(function() {SPIN} end)(); redis.call('set', 'k', 'after')", 0, 0.5)
        assert asyncio.run(main()) == b"after"


@pytest.mark.skipif(sys.version_info < (3, 11), reason="exceptions have notes from Python 3.11")
@pytest.mark.parametrize(
    "run",
    [
        lambda r, source: r.eval(source, 0),
        lambda r, source: r.client().eval(source, 0),
        lambda r, source: r.pipeline().eval(source, 0).execute(),
        lambda r, source: asyncio.run(redlet.AsyncClient().pipeline().eval(source, 0).execute()),
    ],
)
def test_a_script_error_has_a_note_with_the_failing_line(run):
    with pytest.raises(redis.ResponseError) as caught:
        run(redlet.Client(), "local a = 1\nreturn keys[1]")
    assert "return keys[1]" in caught.value.__notes__[0]


def test_redis_log_goes_to_logging_from_clients_and_sockets(caplog):
    r = redlet.Client()
    with caplog.at_level(logging.DEBUG, "redlet"), r.engine.serve() as server:
        r.eval("redis.log(redis.LOG_WARNING, '100%', 'sure')", 0)
        with redis.Redis.from_url(server.url) as stock:
            stock.eval("redis.log(redis.LOG_NOTICE, 'by socket')", 0)
    assert [record for record in caplog.record_tuples if record[0] == "redlet"] == [
        ("redlet", logging.WARNING, "100% sure"),
        ("redlet", logging.INFO, "by socket"),
    ]
