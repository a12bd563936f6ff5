"""Making, using and closing a Client."""

import asyncio
import copy
import gc
import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from redis.backoff import NoBackoff
from support.waiting import run_python

import redlet

ignore_deprecation = pytest.mark.filterwarnings("ignore:Call (UN)?WATCH")


def test_clients_share_data_only_by_sharing_an_engine():
    first = redlet.Client(host="same")
    first.set("k", "v")
    assert redlet.Client(host="same").get("k") is None
    assert redlet.Client(host="other", engine=first.engine).get("k") == b"v"


def test_the_classes_are_redis_pys():
    r = redlet.Client()
    assert isinstance(r, redis.Redis)
    assert isinstance(r.pipeline(), redis.client.Pipeline)
    assert isinstance(r.register_script(""), redis.commands.core.Script)
    assert type(r.connection_pool) is redis.ConnectionPool


@pytest.mark.parametrize(
    "make",
    [
        lambda engine: redlet.Client(engine=engine, db=1),
        lambda engine: redlet.Client(engine=engine, db="1"),
        lambda engine: redlet.Client("host", 1234, 1, engine=engine),
        lambda engine: redlet.Client(engine=engine, db=1, ssl=True),
        lambda engine: redlet.Client(engine=engine, db=1, unix_socket_path="/none"),
        lambda engine: redlet.Client(engine=engine, db=1, single_connection_client=True),
        lambda engine: redlet.Client(engine=engine, db=1).client(),
        lambda engine: copy.copy(redlet.Client(engine=engine, db=1, max_connections=9)),
        lambda engine: redlet.Client.from_url("redis://anything/1", engine=engine),
        lambda engine: redlet.Client.from_url("rediss://anything/1?ssl_cert_reqs=none", engine=engine),
        lambda engine: redlet.Client.from_url("unix:///none?db=1", engine=engine),
    ],
)
def test_every_way_of_making_a_client_reaches_its_engine_and_database(make):
    engine = redlet.Engine()
    client = make(engine)
    client.set("k", "v")
    assert client.engine is engine
    assert redlet.Client(engine=engine).info("keyspace").keys() == {"db1"}


def test_a_client_introduces_itself_as_a_stock_one_does():
    engine, options = redlet.Engine(), {"db": 2, "client_name": "worker"}
    with engine.serve() as server, redis.Redis(server.host, server.port, **options) as stock:
        infos = [client.client_info() for client in (redlet.Client(engine=engine, **options), stock)]
    ours, theirs = (
        [info[field] for field in ("db", "name", "resp", "lib-name", "lib-ver")] for info in infos
    )
    assert ours == theirs


def test_bad_options_fail_as_on_a_stock_client():
    with pytest.raises(TypeError, match="colour"):
        redlet.Client(colour="red")
    with pytest.raises(redis.ResponseError, match="DB index is out of range"):
        redlet.Client(db=99).ping()
    with pytest.raises(redis.ConnectionError, match="protocol must be either 2 or 3"):
        redlet.Client(protocol=4).ping()


def test_a_client_refuses_a_pool_that_would_reach_a_real_server():
    with pytest.raises(TypeError, match=r"connection_class=redlet\.Connection"):
        redlet.Client(connection_pool=redis.ConnectionPool())


def test_a_client_refuses_the_wrong_engine():
    with pytest.raises(TypeError, match=r"must be a redlet\.Engine"):
        redlet.Client(engine="redis://")
    with pytest.raises(ValueError, match="not the engine of connection_pool"):
        redlet.Client(engine=redlet.Engine(), connection_pool=redlet.Client().connection_pool)


def test_a_password_is_checked():
    engine = redlet.Engine(config={"requirepass": "secret"})
    assert redlet.Client(engine=engine, password="secret").ping()
    for options in {}, {"password": "wrong"}, {"protocol": 2}:
        with pytest.raises(redis.AuthenticationError):
            redlet.Client(engine=engine, **options).ping()


def test_another_encoding_is_honoured(connect, r):
    r.set("k", b"\xe9")
    assert connect(encoding="latin-1", decode_responses=True).get("k") == "é"
    assert connect(decode_responses=True, encoding_errors="replace").get("k") == "\ufffd"


def test_a_connection_keeps_its_state_when_the_pool_is_first_looked_at(r):
    identity = r.client_id()
    r.select(3)
    assert r.connection_pool.connection_kwargs["db"] == 0
    assert (r.client_id(), r.client_info()["db"]) == (identity, 3)


@pytest.mark.parametrize("options", [{}, {"max_connections": 9}])
def test_connections_are_handed_out_last_in_first_out(connect, options):
    r = connect(**options)
    with r.pipeline() as pipe:
        pipe.watch("k")
        watching, other = pipe.client_id(), r.client_id()
    assert watching != other
    assert r.client_id() == watching


def test_a_killed_connection_is_replaced(connect, r):
    first = r.client_id()
    connect().client_kill_filter(_id=first)
    assert r.client_id() > first


@pytest.mark.parametrize("options", [{}, {"retry": None}])
def test_a_pipeline_replaces_a_connection_that_was_killed_while_idle(connect, options):
    r, killer = connect(**options), connect()
    for use in lambda pipe: pipe.ping().execute() == [True], lambda pipe: pipe.watch("k"):
        r.ping()
        killer.client_kill_filter(_id=r.client_id())
        with r.pipeline() as pipe:
            assert use(pipe)


@pytest.mark.parametrize("kind", [redlet.Client, redlet.AsyncClient])
def test_a_lost_reply_is_retried_by_the_clients_own_rules(kind):
    retries = redis.retry if kind is redlet.Client else redis.asyncio.retry
    r = kind(retry=retries.Retry(NoBackoff(), 1), retry_on_error=[redis.ConnectionError])
    finish = asyncio.run if kind is redlet.AsyncClient else int
    assert [finish(r.incr("n")) for _ in range(3)] == [1, 2, 3]
    with r.engine.fail("INCRBY", times=1, after=True):
        assert finish(r.incr("n")) == 5


def test_a_watch_fails_if_its_connection_is_killed(connect, r):
    with r.pipeline() as pipe:
        pipe.watch("k")
        connect().client_kill_filter(_id=pipe.client_id())
        pipe.multi()
        with pytest.raises(redis.WatchError):
            pipe.set("k", "v").execute()
    assert r.get("k") is None


def test_a_pipeline_is_clean_again_after_a_tripped_watch_or_an_error(r):
    with r.pipeline() as pipe:
        pipe.watch("k")
        r.set("k", "text")
        pipe.multi()
        with pytest.raises(redis.WatchError, match="Watched variable changed"):
            pipe.set("k", "mine").execute()
        assert (len(pipe), pipe.watching, pipe.explicit_transaction) == (0, False, False)
        with pytest.raises(redis.ResponseError, match=r"Command # 2 \(INCRBY k 1\)"):
            pipe.incr("n").incr("k").execute()
        assert pipe.get("n").execute() == [b"1"]


def test_an_abandoned_watch_does_not_trip_the_next_transaction(r):
    r.pipeline().watch("k")
    r.set("k", "v")
    assert r.pipeline().get("k").execute() == [b"v"]


def test_a_pipeline_raises_data_error_at_execute_and_runs_nothing(r):
    pipe = r.pipeline(transaction=False).set("a", 1).set("b", None)
    with pytest.raises(redis.DataError):
        pipe.execute()
    assert r.dbsize() == 0


def test_commands_after_a_blocked_one_in_a_pipeline_run_once(r):
    assert r.pipeline(transaction=False).incr("n").blpop("none", 0.01).incr("n").execute() == [1, None, 2]


def test_a_script_is_loaded_where_it_is_missing_and_honours_client(connect, r):
    script, other = r.register_script("return redis.call('incr', KEYS[1])"), connect(db=1)
    assert (script(["n"]), script(keys=("n",), client=other), script(["n"])) == (1, 1, 2)
    r.script_flush()
    for expected in 3, 4:
        assert script(["n"], client=r.pipeline()).execute() == [expected]


def test_socket_timeout_ends_a_blocked_command_and_loses_no_push(connect, r):
    with pytest.raises(redis.TimeoutError):
        connect(socket_timeout=0.02, retry=None).blpop("queue", 0)
    while r.info()["blocked_clients"]:
        pass
    assert (r.rpush("queue", "job"), r.llen("queue")) == (1, 1)


def test_watch_on_the_client_warns():
    r = redlet.Client()
    with pytest.warns(DeprecationWarning, match="Call WATCH from a Pipeline"):
        assert r.watch("k") is True
    with pytest.warns(DeprecationWarning, match="Call UNWATCH from a Pipeline"):
        assert r.unwatch() is True


@ignore_deprecation
@pytest.mark.parametrize("own_watch", ["none", "before", "after"])
def test_watch_on_the_client_guards_only_that_threads_next_transaction(own_watch):
    r = redlet.Client()
    pipe = r.pipeline()
    if own_watch == "before":
        pipe.watch("other")
    r.watch("k")
    if own_watch == "after":
        pipe.watch("other")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: r.pipeline().set("k", "theirs").execute()).result() == [True]
    pipe.multi()
    with pytest.raises(redis.WatchError):
        pipe.set("k", "mine").execute()
    assert r.pipeline().get("k").execute() == [b"theirs"]


@ignore_deprecation
def test_watch_on_the_client_guards_a_raw_transaction_until_unwatch():
    r = redlet.Client()
    for unwatch, expected in (False, None), (True, []):
        r.watch("k")
        r.set("k", "v")
        if unwatch:
            r.unwatch()
        r.execute_command("MULTI")
        assert r.execute_command("EXEC") == expected


@pytest.mark.parametrize("options", [{}, {"max_connections": 9}])
def test_closing_or_dropping_a_client_ends_its_connections(options):
    observer = redlet.Client()
    for end in redlet.Client.close, None:
        client = redlet.Client(engine=observer.engine, **options)
        client.ping()
        assert len(observer.client_list()) == 2
        if end and hasattr(client, "from_pool"):
            end(client)
        else:
            del client
            gc.collect()
        assert len(observer.client_list()) == 1


def test_cycles_through_a_client_are_collected():
    client = redlet.Client()
    client.engine.owner, client.batch = client, client.pipeline()
    engine = weakref.ref(client.engine)
    del client
    gc.collect()
    assert engine() is None


def test_a_finalizer_can_call_the_client_at_any_moment():
    program = """
        import gc, redlet
        r = redlet.Client()
        class Litter:
            def __del__(self):
                r.pipeline().incr("finalized").execute()
        r.rpush("list", *range(50))
        gc.set_threshold(1)
        for _ in range(300):
            litter = Litter()
            litter.cycle = litter
            del litter
            assert len(r.pipeline().lrange("list", 0, -1).time().execute()[0]) == 50
        gc.collect()
        print(r.get("finalized"))
    """
    assert run_python(program) == "b'300'"


def test_ordinary_use_starts_no_thread():
    before, r = threading.active_count(), redlet.Client()
    with r.pubsub() as pubsub:
        pubsub.subscribe("channel")
        assert pubsub.get_message(timeout=1)["type"] == "subscribe"
        assert r.blpop("none", 0.01) is None
        assert threading.active_count() == before


@pytest.mark.parametrize("kind", [redlet.Client, redlet.AsyncClient, redlet.Engine])
def test_pickling_says_to_serve_the_engine(kind):
    with pytest.raises(TypeError, match=r"engine\.serve\(\)"):
        pickle.dumps(kind())
