"""An engine's options, its server, and the fixtures."""

import copy
import os
import socket
import tempfile

import pytest
import redis

import redlet


def test_the_fixtures_share_one_empty_engine(redlet_client, redlet_engine):
    assert redlet_client.engine is redlet_engine
    assert redlet_client.dbsize() == 0


def test_version_and_config_are_reported():
    engine = redlet.Engine(version="7.2", config={"maxmemory": "10mb", "appendonly": False, "maxclients": 5})
    r = redlet.Client(engine=engine, decode_responses=True)
    assert r.info()["redis_version"] == engine.version == "7.2.0"
    assert r.config_get("maxmemory") | r.config_get("maxclients") == {
        "maxmemory": "10485760",
        "maxclients": "5",
    }


def test_a_version_may_be_a_number():
    assert redlet.Engine(version=7.4).version == "7.4.0"


def test_a_seed_fixes_random_choices():
    def choices(seed):
        r = redlet.Client(engine=redlet.Engine(seed=seed))
        r.sadd("set", *range(100))
        return [r.spop("set") for _ in range(10)]

    assert choices(1) == choices(1) != choices(-2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"version": "5.0"}, r"unknown Redis version \"5\.0\""),
        ({"version": 7}, 'unknown Redis version "7"'),
        ({"config": {"colour": "red"}}, "colour"),
        ({"config": {"maxmemory": "lots"}}, "must be a memory value"),
    ],
)
def test_bad_options_name_the_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        redlet.Engine(**options)


def test_a_copy_of_settings_holds_the_same_engine(redlet_engine):
    assert copy.deepcopy({"engine": redlet_engine})["engine"] is redlet_engine


def test_a_server_shares_the_data_until_it_is_closed(redlet_client):
    with redlet_client.engine.serve() as server, redis.Redis.from_url(server.url) as stock:
        assert server.url == f"redis://127.0.0.1:{server.port}"
        stock.set("k", "v")
        connection = socket.create_connection((server.host, server.port))
        connection.sendall(b"GET k\r\n")
        assert connection.recv(99) == b"$1\r\nv\r\n"
    with connection:
        assert connection.recv(99) == b""
    assert redlet_client.get("k") == b"v"


@pytest.mark.skipif(os.name != "posix", reason="needs Unix sockets")
def test_a_server_can_listen_on_a_unix_socket_alone(redlet_engine):
    with tempfile.TemporaryDirectory() as folder:
        with redlet_engine.serve(None, unix_socket=folder + "/s") as server:
            assert server.port is None
            assert redis.Redis.from_url(server.url).ping()
        assert os.listdir(folder) == []


def test_a_server_refuses_bad_addresses(redlet_engine):
    with redlet_engine.serve() as server, pytest.raises(OSError, match=r"in use|error 10048"):
        redlet_engine.serve(server.port)
    with pytest.raises(ValueError, match="from 0 to 65535"):
        redlet_engine.serve(70000)
    with pytest.raises(ValueError, match="needs a port"):
        redlet_engine.serve(None)


def test_a_server_without_a_password_stays_on_loopback(redlet_engine, monkeypatch):
    monkeypatch.setattr("redlet._native.Server", lambda *args: pytest.fail("it would have listened"))
    with pytest.raises(ValueError, match="set requirepass"):
        redlet_engine.serve(bind="0.0.0.0")


def test_a_version_may_be_a_tuple():
    assert redlet.Engine(version=(7, 2)).version == "7.2.0"


@pytest.mark.parametrize(
    ("habit", "error", "advice"),
    [
        (lambda: redlet.Engine(version=7), ValueError, 'write version="7.0" or version="7.2" or'),
        (lambda: redlet.Engine(version=(6,)), ValueError, 'write version="6.2"'),
        (lambda: redlet.Engine(server_type="redis"), TypeError, "redlet.fakeredis.FakeServer"),
        (lambda: redlet.Engine(lua_modules={"cjson"}), TypeError, "always there"),
        (lambda: redlet.Engine(sead=1), TypeError, "no option sead"),
        (lambda: setattr(redlet.Engine(), "connected", False), AttributeError, "with engine.offline"),
    ],
)
def test_a_habit_from_fakeredis_is_told_what_to_write(habit, error, advice):
    with pytest.raises(error, match=advice):
        habit()
