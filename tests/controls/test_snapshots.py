import pytest
import redis

import redlet

LIBRARY = "#!lua name=lib\nredis.register_function('one', function() return 1 end)"


def fill(r):
    r.set("text", "x" * 100)
    r.rpush("list", *range(300))
    r.hset("hash", mapping={"a": 1})
    r.sadd("set", *range(600))
    r.zadd("zset", {"a": 1})
    r.xadd("stream", {"a": 1}, id="1-1")


def contents(r):
    return {key: r.dump(key) for key in r.keys()}


def test_a_snapshot_is_untouched_by_later_writes_and_can_be_restored_again(redlet_engine, redlet_client):
    r = redlet_client
    fill(r)
    snapshot, before = redlet_engine.snapshot(), contents(r)
    for _ in range(2):
        r.append("text", "y")
        r.lset("list", 5, "changed")
        r.hset("hash", "b", 2)
        r.srem("set", 7)
        r.zincrby("zset", 1, "a")
        r.xadd("stream", {"b": 2})
        r.move("zset", 3)
        r.set("new", 1)
        redlet_engine.restore(snapshot)
        assert contents(r) == before
        assert list(r.info("keyspace")) == ["db0"]


def test_keys_and_fields_get_back_the_time_they_had_left(redlet_engine, redlet_client):
    redlet_engine.clock.freeze()
    redlet_client.set("k", "v", ex=100)
    redlet_client.hset("h", "f", 1)
    redlet_client.execute_command("HEXPIRE", "h", 50, "FIELDS", 1, "f")
    snapshot = redlet_engine.snapshot()
    redlet_engine.clock.advance(1000)
    redlet_engine.restore(snapshot)
    assert redlet_client.ttl("k") == 100
    assert redlet_client.execute_command("HTTL", "h", "FIELDS", 1, "f") == [50]
    redlet_engine.clock.advance(51)
    assert redlet_client.keys() == [b"k"]


def test_a_restore_trips_watches(redlet_engine, redlet_client):
    snapshot = redlet_engine.snapshot()
    with redlet_client.pipeline() as pipe:
        pipe.watch("k")
        redlet_engine.restore(snapshot)
        pipe.multi()
        pipe.set("k", 1)
        with pytest.raises(redis.WatchError):
            pipe.execute()


def test_a_snapshot_carries_functions_and_fits_another_engine(redlet_engine, redlet_client):
    redlet_client.function_load(LIBRARY)
    redlet_client.set("k", "v")
    other = redlet.Client()
    other.engine.restore(redlet_engine.snapshot())
    assert (other.get("k"), other.fcall("one", 0)) == (b"v", 1)


def test_only_a_snapshot_can_be_restored(redlet_engine):
    with pytest.raises(TypeError, match="snapshot"):
        redlet_engine.restore({})
