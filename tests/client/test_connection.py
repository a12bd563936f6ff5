"""Connections in redis-py's own pools and clients."""

import asyncio
import select
import threading

import pytest
import redis
import redis.asyncio
from redis.backoff import ConstantBackoff
from redis.retry import Retry
from support.waiting import until

import redlet


@pytest.fixture
def connection(redlet_engine):
    connection = redlet.Connection(engine=redlet_engine, protocol=2)
    yield connection
    connection.disconnect()


@pytest.mark.parametrize("pool_class", [redis.ConnectionPool, redis.BlockingConnectionPool])
@pytest.mark.parametrize("client_class", [redis.Redis, redlet.Client])
def test_any_pool_and_client_reach_the_engine(redlet_client, pool_class, client_class):
    pool = pool_class(connection_class=redlet.Connection, engine=redlet_client.engine)
    assert client_class(connection_pool=pool).pipeline().incr("n").incr("n").execute() == [1, 2]
    assert redlet_client.get("n") == b"2"


def test_an_async_pool_reaches_the_engine(redlet_client):
    pool = redis.asyncio.ConnectionPool(connection_class=redlet.AsyncConnection, engine=redlet_client.engine)
    for expected in 1, 2:
        assert asyncio.run(redis.asyncio.Redis(connection_pool=pool).incr("n")) == expected


@pytest.mark.parametrize("kind", [redlet.Connection, redlet.AsyncConnection])
def test_a_connection_without_an_engine_says_so(kind):
    with pytest.raises(TypeError, match="needs an engine"):
        kind()


def test_a_subclass_made_at_run_time_can_name_the_engine(redlet_client):
    kind = type("Bound", (redlet.Connection,), {"engine": redlet_client.engine})
    redis.Redis.from_url("redis://any", connection_class=kind).set("k", "v")
    assert redlet_client.get("k") == b"v"


def test_a_client_can_be_rebuilt_from_its_pools_settings(redlet_client):
    pool = redlet_client.connection_pool
    assert pool.connection_kwargs["host"] == "localhost"
    again = redis.ConnectionPool(connection_class=pool.connection_class, **pool.connection_kwargs)
    type(redlet_client)(connection_pool=again).set("k", "v")
    assert redlet_client.get("k") == b"v"


def test_disconnecting_or_resetting_the_pool_gives_a_new_connection(r):
    identities = [r.client_id()]
    for renew in r.connection_pool.disconnect, r.connection_pool.reset:
        renew()
        identities.append(r.client_id())
    assert len(set(identities)) == 3


def test_max_connections_is_counted(connect):
    r = connect(max_connections=1)
    r.ping()
    with r.pipeline() as pipe, pytest.raises(redis.ConnectionError, match="Too many connections"):
        pipe.watch("k")
        r.ping()


def test_maxclients_refuses_a_client():
    first = redlet.Client(engine=redlet.Engine(config={"maxclients": 1}))
    first.ping()
    with pytest.raises(redis.ConnectionError, match="max number of clients reached"):
        redlet.Client(engine=first.engine).ping()


def test_retries_are_made_without_sleeping(redlet_client):
    retry = Retry(ConstantBackoff(3600), 2)
    r = redlet.Client(engine=redlet_client.engine, retry=retry, retry_on_error=[redis.BusyLoadingError])
    with pytest.raises(redis.BusyLoadingError):
        r.eval("redis.call('incr', 'tries') return {err = 'LOADING not yet'}", 0)
    assert redlet_client.get("tries") == b"3"


def test_a_command_may_arrive_in_pieces(connection):
    connection.send_packed_command([bytes([byte]) for byte in b"*2\r\n$4\r\nECHO\r\n$2\r\nhi\r\n"])
    assert connection.read_response() == b"hi"


def test_a_large_value_passes_both_ways(connection):
    value = bytes(range(256)) * 8192
    connection.send_command("ECHO", value)
    assert connection.read_response() == value


def test_the_descriptor_is_readable_exactly_when_a_reply_waits(connection, redlet_client):
    def readable(timeout):
        return bool(select.select([connection._sock], [], [], timeout)[0])

    connection.send_command("BRPOP", "queue", 0)
    assert not readable(0)
    assert not connection.can_read()
    redlet_client.lpush("queue", "job")
    assert readable(0)
    assert connection.read_response() == [b"queue", b"job"]
    assert not readable(0)
    connection.send_command("BRPOP", "queue", 0.01)
    assert readable(30)
    assert connection.read_response() is None
    connection.disconnect()
    until(lambda: "redlet-poll" not in [thread.name for thread in threading.enumerate()])


def test_a_waiting_subscriber_hears_of_a_key_that_expires_unread(redlet_client):
    redlet_client.config_set("notify-keyspace-events", "Ex")
    with redlet_client.pubsub() as pubsub:
        pubsub.subscribe("__keyevent@0__:expired")
        pubsub.get_message(timeout=30)
        redlet_client.set("k", "v", px=20)
        assert pubsub.get_message(timeout=30)["data"] == b"k"


def test_a_monitor_sees_a_shortcuts_commands(r):
    with r.monitor() as monitor:
        r.set("k", "v")
        assert "SET k v" in (seen["command"] for seen in monitor.listen())


@pytest.mark.parametrize(
    ("option", "value", "error"),
    [
        ("socket_connect_timeout", "1", TypeError),
        ("health_check_interval", "30", TypeError),
        ("socket_timeout", "1", TypeError),
        ("socket_timeout", -1, ValueError),
        ("socket_connect_timeout", -1, ValueError),
    ],
)
def test_a_time_that_a_socket_would_refuse_is_refused(connect, option, value, error):
    with pytest.raises(error):
        connect(**{option: value}).ping()


@pytest.mark.parametrize("kind", [redlet.Client, redlet.AsyncClient])
def test_an_engine_in_the_place_of_the_host_is_not_ignored(kind):
    with pytest.raises(TypeError, match="write engine=engine"):
        kind(redlet.Engine())


def test_a_port_given_as_text_is_named():
    with pytest.raises(TypeError, match="port must be a whole number, not '0'"):
        redlet.Engine().serve("0")


@pytest.mark.parametrize("over_a_socket", [False, True])
def test_a_write_behind_unread_replies_runs_when_its_sender_leaves(
    redlet_client, redlet_server, over_a_socket
):
    redlet_client.set("large", "x" * 2**20)
    where = {"port": redlet_server.port} if over_a_socket else {"engine": redlet_client.engine}
    connection = (redis.Connection if over_a_socket else redlet.Connection)(host="127.0.0.1", **where)
    connection.send_packed_command(connection.pack_commands([*[("GET", "large")] * 80, ("INCR", "n")]))
    connection.disconnect()
    assert until(lambda: redlet_client.get("n")) == b"1"


def test_a_write_behind_a_wait_that_has_ended_runs_when_its_sender_leaves(connection, redlet_client):
    connection.send_packed_command(connection.pack_commands([("BLPOP", "jobs", 0), ("INCR", "n")]))
    redlet_client.rpush("jobs", "one")
    connection.disconnect()
    assert redlet_client.get("n") == b"1"
