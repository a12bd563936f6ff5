"""`from redlet import fakeredis`."""

import asyncio
import gc
import threading
import weakref
from unittest import mock

import pytest
import redis
import valkey

import redlet
from redlet import fakeredis
from redlet.fakeredis import FakeRedis, FakeServer, aioredis


@pytest.fixture(autouse=True)
def no_servers_left():
    yield
    FakeServer._servers_map.clear()


def shares(one, other):
    one.set("shared", 1)
    return bool(other.getdel("shared"))


def pooled(**options):
    return redis.ConnectionPool(connection_class=fakeredis.FakeConnection, **options)


@pytest.mark.parametrize(
    "other",
    [
        lambda: FakeRedis("cache", 6379, 0),
        lambda: fakeredis.FakeStrictRedis(host="cache", ssl=True, password="secret", version="8.2"),
        lambda: FakeRedis(host="cache", username="app", password="secret", single_connection_client=True),
        lambda: FakeRedis(host="cache", connection_pool_class=redis.BlockingConnectionPool),
        lambda: FakeRedis.from_url("rediss://app:secret@cache"),
        lambda: FakeRedis(connection_pool=pooled(host="cache")),
        lambda: redis.Redis(connection_pool=pooled(host="cache", port=6379)),
    ],
)
def test_clients_of_one_address_share_data(other):
    FakeRedis(host="cache").set("k", "v")
    assert other().get("k") == b"v"


@pytest.mark.parametrize("options", [{"port": 6380}, {"db": 1}, {"version": 7}, {"server": FakeServer()}])
def test_another_port_database_version_or_server_does_not(options):
    assert not shares(FakeRedis(host="cache"), FakeRedis(host="cache", **options))


def test_a_socket_path_is_an_address():
    assert shares(FakeRedis(unix_socket_path="/run/a.sock"), FakeRedis.from_url("unix:///run/a.sock"))
    assert not shares(FakeRedis.from_url("unix:///run/a.sock"), FakeRedis.from_url("unix:///run/b.sock"))


@pytest.mark.parametrize("options", [{}, {"health_check_interval": 5}])
def test_a_client_with_no_address_has_data_of_its_own_which_its_options_lead_to(options):
    r = FakeRedis(**options)
    assert not shares(r, FakeRedis(**options))
    pool = r.connection_pool
    assert shares(r, FakeRedis(**pool.connection_kwargs))
    assert shares(r, FakeRedis(host=pool.connection_kwargs["host"]))
    assert shares(r, FakeRedis(connection_pool=pooled(**pool.connection_kwargs)))
    server = weakref.ref(pool.connection_kwargs["server"])
    del r, pool
    gc.collect()
    assert server() is None


def test_a_server_can_be_disconnected_and_keeps_its_data():
    server = FakeServer()
    r = FakeRedis(server=server)
    r.set("k", "v")
    server.connected = server.connected = False
    with pytest.raises(redis.ConnectionError):
        r.get("k")
    server.connected = True
    assert (server.connected, r.get("k")) == (True, b"v")


@pytest.mark.parametrize(
    ("version", "release"),
    [(6, "6.2.0"), ((7,), "7.4.0"), ((7, 0), "7.0.0"), (7.2, "7.2.0"), ("7.4.1-rc1", "7.4.1"), (8, "8.8.0")],
)
def test_a_version_is_given_in_any_of_its_forms(version, release):
    assert FakeRedis(version=version).info()["redis_version"] == release


def test_auth_as_a_command_is_refused_as_on_redis():
    with pytest.raises(redis.AuthenticationError):
        FakeRedis.from_url("redis://cache").auth("secret")


def test_a_password_that_is_set_is_checked():
    server = FakeServer(config={b"requirepass": b"secret"})
    assert FakeRedis(server=server, password="secret").ping()
    with pytest.raises(redis.AuthenticationError):
        FakeRedis(server=server, password="wrong").ping()


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"version": "latest"}, ValueError, "Unsupported version"),
        ({"server_type": "dragonfly"}, ValueError, "Unsupported server type"),
        ({"lua_modules": {"cjson", "socket"}}, ValueError, "no Lua module socket"),
        ({"server": object()}, TypeError, "must be a FakeServer"),
        ({"connection_pool": redis.ConnectionPool(host="cache.invalid")}, TypeError, "a real server"),
    ],
)
def test_what_cannot_be_done_is_refused(options, error, cause):
    with pytest.raises(error, match=cause):
        FakeRedis(**options)


def test_it_stands_in_for_redis_py_and_keeps_its_data_under_a_patch():
    with mock.patch("redis.Redis", FakeRedis):
        redis.Redis("cache.invalid", 6000).set("k", "v")
    with redlet.patch():
        assert FakeRedis.from_url("redis://cache.invalid:6000", decode_responses=True).get("k") == "v"


def test_asyncio_clients_share_data_with_the_others():
    async def read():
        clients = fakeredis.FakeAsyncRedis(host="cache"), aioredis.FakeRedis.from_url("redis://a:b@cache")
        with pytest.raises(redis.ConnectionError):
            await aioredis.FakeRedis(connected=False).ping()
        return [await client.get("k") for client in clients]

    FakeRedis(host="cache").set("k", "v")
    assert asyncio.run(read()) == [b"v", b"v"]


def test_valkey_clients_are_valkey_pys():
    r = fakeredis.FakeValkey(host="cache")
    r.set("k", "v")
    with pytest.raises(valkey.ResponseError):
        r.incr("k")
    assert fakeredis.FakeStrictValkey.from_url("valkey://cache").get("k") == b"v"
    assert asyncio.run(fakeredis.FakeAsyncValkey(host="cache").get("k")) == b"v"


def test_a_tcp_server_runs_until_it_is_shut_down():
    with fakeredis.TcpFakeServer(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=server.serve_forever)
        thread.start()
        with redis.Redis(*server.server_address) as outside:
            assert shares(outside, FakeRedis(server=server.fake_server))
        server.shutdown()
        thread.join()
