import threading
import time
from datetime import timedelta

import pytest
import redis
from support.waiting import until


@pytest.fixture
def clock(redlet_engine):
    redlet_engine.clock.freeze()
    return redlet_engine.clock


def test_a_key_lives_to_its_last_millisecond(redlet_client, clock):
    redlet_client.set("k", "v", ex=60)
    clock.advance(timedelta(seconds=60))
    assert redlet_client.pttl("k") == 0
    clock.advance(0.001)
    assert redlet_client.get("k") is None


def test_a_hash_field_expires_by_the_clock(redlet_client, clock):
    redlet_client.hset("h", mapping={"short": 1, "long": 2})
    redlet_client.execute_command("HEXPIRE", "h", 10, "FIELDS", 1, "short")
    clock.advance(11)
    assert redlet_client.hgetall("h") == {b"long": b"2"}


def test_time_stream_ids_and_idle_times_follow_the_clock(redlet_client, clock):
    redlet_client.set("k", "v")
    clock.advance(3600)
    seconds, microseconds = redlet_client.time()
    assert seconds + microseconds / 1e6 == pytest.approx(clock.now(), abs=1e-5)
    assert redlet_client.xadd("s", {"a": 1}) == b"%d-0" % (seconds * 1000 + microseconds // 1000)
    assert redlet_client.object("idletime", "k") == 3600


def test_advancing_announces_the_expiry_of_a_key_that_nobody_reads(redlet_client, clock):
    redlet_client.config_set("notify-keyspace-events", "Ex")
    redlet_client.set("k", "v", ex=100)
    with redlet_client.pubsub() as listener:
        listener.subscribe("__keyevent@0__:expired")
        listener.get_message(timeout=1)
        clock.advance(101)
        assert listener.get_message(timeout=1)["data"] == b"k"


@pytest.mark.parametrize("over_a_socket", [False, True])
def test_advancing_ends_a_blocked_command_at_its_timeout(redlet_engine, redlet_client, clock, over_a_socket):
    replies = []
    with redlet_engine.serve() as server, redis.Redis.from_url(server.url) as remote:
        waiter = remote if over_a_socket else redlet_client
        thread = threading.Thread(target=lambda: replies.append(waiter.blpop(["q"], 3600)))
        thread.start()
        until(lambda: redlet_client.info("clients")["blocked_clients"])
        clock.advance(3599.999)
        assert redlet_client.info("clients")["blocked_clients"] == 1
        clock.advance(0.001)
        thread.join()
    assert replies == [None]


def test_a_timeout_still_passes_in_real_time_while_the_clock_is_frozen(redlet_client, clock):
    assert redlet_client.blpop(["q"], 0.02) is None


def test_a_resumed_clock_runs_on_from_where_it_stood(clock):
    clock.advance(1000)
    stood = clock.now()
    time.sleep(0.01)
    assert clock.now() == stood
    clock.resume()
    time.sleep(0.01)
    assert stood < clock.now() < stood + 60


@pytest.mark.parametrize("by", [-1, timedelta(seconds=-1), float("nan"), float("inf")])
def test_an_impossible_advance_is_refused_and_moves_nothing(clock, by):
    before = clock.now()
    with pytest.raises(ValueError, match="clock"):
        clock.advance(by)
    assert clock.now() == before


def test_the_timeout_setting_closes_a_client_that_the_clock_has_left_idle(redlet_client, clock):
    redlet_client.config_set("timeout", 10)
    first = redlet_client.client_id()
    clock.advance(11)
    assert redlet_client.client_id() != first


def test_an_advance_by_something_else_than_a_time_is_named(redlet_engine):
    with pytest.raises(TypeError, match="seconds or a timedelta, not by '3'"):
        redlet_engine.clock.advance("3")
