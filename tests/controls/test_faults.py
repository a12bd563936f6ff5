import asyncio

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

import redlet


@pytest.fixture(params=["in process", "socket"])
def client_with(request, redlet_engine):
    """Makes a client that tries again this many times."""
    with redlet_engine.serve() as server:

        def make(retries):
            policy = {
                "retry": Retry(NoBackoff(), retries),
                "retry_on_error": [redis.ConnectionError, redis.TimeoutError] if retries else [],
            }
            if request.param == "socket":
                return redis.Redis(port=server.port, host="127.0.0.1", socket_timeout=0.3, **policy)
            return redlet.Client(engine=redlet_engine, **policy)

        yield make


@pytest.mark.parametrize("error", [redis.ConnectionError, redis.TimeoutError])
@pytest.mark.parametrize(("after", "stored"), [(False, None), (True, b"1")])
def test_a_command_fails_before_or_after_it_runs(redlet_engine, client_with, error, after, stored):
    r = client_with(0)
    with redlet_engine.fail("INCR", error=error, after=after), pytest.raises(error):
        r.incr("n")
    assert r.get("n") == stored


def test_a_retry_after_a_lost_reply_runs_the_command_twice(redlet_engine, client_with):
    with redlet_engine.fail("INCR", times=1, after=True) as fault:
        assert client_with(3).incr("n") == 2
    assert fault.hits == 1


def test_a_fault_strikes_only_the_commands_and_keys_it_names(redlet_engine, client_with):
    r = client_with(0)
    with redlet_engine.fail("SET", "mset", key="cart:*", error="READONLY You can't write against a replica."):
        assert r.set("other", 1)
        assert r.get("cart:1") is None
        with pytest.raises(redis.ReadOnlyError):
            r.mset({"a": 1, "cart:1": 1})
    assert r.set("cart:1", 1)


def test_a_fault_for_every_command_is_not_spent_on_connecting(redlet_engine, client_with):
    r = client_with(0)
    with redlet_engine.fail(error="ERR boom", times=1), pytest.raises(redis.ResponseError, match="boom"):
        r.get("k")


@pytest.mark.parametrize("command", ["EXEC", "INCR"])
def test_a_transaction_whose_reply_is_lost_has_run_whole(redlet_engine, client_with, command):
    r = client_with(0)
    with redlet_engine.fail(command, after=True), pytest.raises(redis.ConnectionError):
        r.pipeline().incr("a").set("b", 2).execute()
    assert r.mget("a", "b") == [b"1", b"2"]


@pytest.mark.parametrize("error", [redis.ConnectionError, "OOM command not allowed"])
def test_a_transaction_that_fails_while_queueing_has_not_run_at_all(redlet_engine, client_with, error):
    r = client_with(0)
    with redlet_engine.fail("SET", error=error), pytest.raises(redis.RedisError):
        r.pipeline().incr("a").set("b", 2).execute()
    assert r.keys() == []


def test_an_error_reply_strikes_inside_a_script_too(redlet_engine, client_with):
    r = client_with(0)
    with redlet_engine.fail("SET", error="MISCONF disk"), pytest.raises(redis.ResponseError, match="disk"):
        r.eval("redis.call('incr', 'a') redis.call('set', 'b', 1)", 0)
    assert r.keys() == [b"a"]


def test_an_offline_engine_refuses_connections_and_keeps_its_data(redlet_engine, client_with):
    r = client_with(1)
    r.set("k", "v")
    with redlet_engine.offline():
        for client in r, client_with(1):
            with pytest.raises(redis.ConnectionError):
                client.get("k")
    assert r.get("k") == b"v"


def test_a_restart_forgets_scripts_and_watches(redlet_engine, client_with):
    r = client_with(1)
    script = r.register_script("return redis.call('incr', 'n')")
    script()
    with r.pipeline() as pipe:
        pipe.watch("n")
        redlet_engine.restart()
        pipe.multi()
        pipe.incr("n")
        with pytest.raises(redis.WatchError):
            pipe.execute()
    with pytest.raises(redis.exceptions.NoScriptError):
        r.evalsha(script.sha, 0)
    assert script() == 2


def test_a_restart_can_lose_the_data(redlet_engine, client_with):
    r = client_with(1)
    r.set("k", "v")
    run_id = r.info()["run_id"]
    redlet_engine.restart(keep_data=False)
    assert r.keys() == []
    assert r.info()["run_id"] != run_id


def test_after_shutdown_an_engine_answers_only_once_restarted(redlet_engine, client_with):
    r = client_with(0)
    r.shutdown(nosave=True)
    with pytest.raises(redis.ConnectionError):
        r.ping()
    redlet_engine.restart()
    assert r.ping()


def test_a_blocked_pop_can_lose_the_element_it_took(redlet_engine, redlet_client):
    async def scenario():
        policy = {"retry": redis.asyncio.retry.Retry(NoBackoff(), 0)}
        pop = asyncio.create_task(redlet.AsyncClient(engine=redlet_engine, **policy).blpop(["q"]))
        while not redlet_client.info("clients")["blocked_clients"]:
            await asyncio.sleep(0)
        redlet_client.rpush("q", "job")
        await pop

    with redlet_engine.fail("BLPOP", after=True), pytest.raises(redis.ConnectionError):
        asyncio.run(scenario())
    assert redlet_client.llen("q") == 0


@pytest.mark.parametrize(
    ("commands", "options", "cause"),
    [
        (["SETT"], {}, "unknown Redis command"),
        ([], {"error": ConnectionError}, "error must be"),
        ([], {"error": ""}, "error must be"),
        ([], {"times": -1}, "at least 1"),
    ],
)
def test_a_fault_that_makes_no_sense_is_refused(redlet_engine, commands, options, cause):
    with pytest.raises(ValueError, match=cause), redlet_engine.fail(*commands, **options):
        pass


@pytest.mark.parametrize("control", ["fail", "offline", "record"])
def test_a_control_called_without_a_block_warns(redlet_engine, control):
    with pytest.warns(RuntimeWarning, match=f"write `with engine.{control}"):
        getattr(redlet_engine, control)()


@pytest.mark.parametrize(
    ("commands", "options", "error", "cause"),
    [
        (["GETT"], {}, ValueError, "GETT"),
        ([["GET", "SET"]], {}, TypeError, "takes names"),
        ([], {"key": ["a", "b"]}, TypeError, "one pattern"),
        ([], {"times": "1"}, TypeError, "times must be a whole number"),
    ],
)
def test_a_mistaken_fault_is_reported_at_the_call(redlet_engine, commands, options, error, cause):
    with pytest.raises(error, match=cause):
        redlet_engine.fail(*commands, **options)


def test_a_fault_can_be_entered_again_and_takes_an_error_as_it_is_on_the_wire(redlet_engine, redlet_client):
    read_only = redlet_engine.fail("SET", error="-READONLY replica\r\n", times=1)
    for _ in range(2):
        with read_only, pytest.raises(redis.ReadOnlyError, match=r"^replica$"):
            redlet_client.set("k", 1)
    assert redlet_client.set("k", 1)


def test_a_decorated_coroutine_function_runs_inside_the_block(redlet_engine, redlet_async_client):
    @redlet_engine.offline()
    async def read():
        return await redlet_async_client.get("k")

    with pytest.raises(redis.ConnectionError):
        asyncio.run(read())


def test_skipped_commands_pass_before_the_fault_strikes(redlet_engine, redlet_client):
    with redlet_engine.fail("INCR", error="ERR no", skip=2, times=1) as fault:
        redlet_client.get("n")
        replies = redlet_client.pipeline(transaction=False).incr("n").incr("n").incr("n").incr("n")
        assert list(map(str, replies.execute(raise_on_error=False))) == ["1", "2", "no", "3"]
    assert fault.hits == 1


@pytest.mark.parametrize(
    "name",
    [
        *("AuthenticationError", "BusyLoadingError", "ExecAbortError", "NoPermissionError", "NoScriptError"),
        *("OutOfMemoryError", "ReadOnlyError", "ResponseError"),
    ],
)
def test_an_error_class_is_raised_as_itself(redlet_engine, name):
    r = redlet.Client(engine=redlet_engine, retry=Retry(NoBackoff(), 0))
    error = getattr(redis.exceptions, name)
    with redlet_engine.fail("SET", error=error), pytest.raises(error) as caught:
        r.set("k", 1)
    assert (caught.type, r.get("k")) == (error, None)


def test_a_watch_error_makes_a_transaction_start_again(redlet_engine, redlet_client):
    tries = []

    def increment(pipeline):
        tries.append(pipeline.get("n"))
        pipeline.multi()
        pipeline.incr("n")

    with redlet_engine.fail(error=redis.WatchError, times=2):
        assert redlet_client.transaction(increment, "n") == [1]
    assert tries == [None] * 3


@pytest.mark.parametrize("names", [["EVALSHA"], []])
@pytest.mark.parametrize(("skip", "counts"), [(0, [2, 3]), (1, [1, 3])])
def test_a_lost_reply_is_not_spent_on_loading_the_script(redlet_engine, names, skip, counts):
    r = redlet.Client(
        engine=redlet_engine, retry=Retry(NoBackoff(), 3), retry_on_error=[redis.ConnectionError]
    )
    charge = r.register_script("return redis.call('incr', KEYS[1])")
    with redlet_engine.fail(*names, after=True, skip=skip, times=1) as fault:
        assert [charge(keys=["charged"]), charge(keys=["charged"])] == counts
    assert fault.hits == 1


@pytest.mark.parametrize(
    ("commands", "options", "cause"),
    [
        (["GET"], {"times": 0}, "at least 1"),
        (["GET"], {"skip": -1}, "at least 0"),
        (["PUBLISH"], {"key": "news"}, "has no keys"),
        (["SPUBLISH"], {"key": "news"}, "has no keys"),
        (["SET", "EXEC"], {"key": "k"}, "EXEC has no keys"),
        (["HEXPIRE"], {}, "this engine has no command"),
        (["KEYS"], {}, "this engine has no command"),
        (["GET"], {"error": redis.WatchError}, "place of EXEC"),
        (["GET"], {"error": redis.DataError}, "error must be"),
    ],
)
def test_a_fault_that_could_never_strike_is_refused(commands, options, cause):
    with pytest.raises(ValueError, match=cause):
        redlet.Engine(version="7.2", config={"rename-command": 'KEYS ""'}).fail(*commands, **options)
