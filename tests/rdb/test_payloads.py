"""DUMP and RESTORE between redlet and real Redis."""

import pytest
import redis
from rdb import sample
from rdb.contents import contents, raw, value_of

import redlet


@pytest.fixture
def real(real_redis_url):
    with redis.Redis.from_url(real_redis_url, protocol=3) as client:
        client.config_set("sanitize-dump-payload", "yes")
        yield client
        client.config_set("sanitize-dump-payload", "no")
        client.flushall()


@pytest.mark.parametrize("towards", ["redlet", "redis"])
def test_every_type_and_encoding_is_restored_on_the_other_side(towards, real):
    source, target = (real, redlet.Client(protocol=3))[:: 1 if towards == "redlet" else -1]
    sample.fill(source, (8, 8))
    for key in source.keys("*"):
        target.restore(key, max(source.pexpiretime(key), 0), source.dump(key), absttl=True)
    target.function_restore(source.function_dump())
    wanted = contents(source)
    del wanted[15, b"elsewhere"]
    assert contents(target) == wanted


def test_payloads_have_the_bytes_that_redis_writes_without_compression(real):
    ours = redlet.Client()
    sample.fill(real, (8, 8))
    sample.fill(ours, (8, 8))
    # Hash tables have no fixed order, and a stream with consumers has the times of their calls.
    keys = [
        key for key in real.keys("*") if real.object("encoding", key) != b"hashtable" and key != b"stream"
    ]
    real.config_set("rdbcompression", "no")
    try:
        assert {key: ours.dump(key) for key in keys} == {key: real.dump(key) for key in keys}
    finally:
        real.config_set("rdbcompression", "yes")


def test_a_restored_value_is_equal_and_keeps_its_order(connect):
    client = connect(protocol=3)
    sample.fill(client, (8, 8))
    call = raw(client)
    for key in call("KEYS", "*"):
        call("RESTORE", "copy", 0, call("DUMP", key), "REPLACE")
        assert value_of(call, "copy") == value_of(call, key)
        if key.startswith(b"hash:small"):
            assert call("HKEYS", "copy") == call("HKEYS", key)


def test_restore_sets_the_time_to_live_and_the_idle_time(r):
    r.set("k", "v")
    r.restore("copy", 500_000, r.dump("k"), idletime=1000)
    assert 1000 <= r.object("idletime", "copy") < 1100
    assert 400 < r.ttl("copy") <= 500


@pytest.mark.redlet_only
def test_an_older_version_refuses_a_newer_payload_and_not_the_reverse():
    new, old = redlet.Client(), redlet.Client(engine=redlet.Engine(version="6.2"))
    for client in (new, old):
        client.rpush("list", "a", 1)
    with pytest.raises(redis.ResponseError, match="payload version or checksum are wrong"):
        old.restore("copy", 0, new.dump("list"))
    new.restore("copy", 0, old.dump("list"))
    assert new.lrange("copy", 0, -1) == [b"a", b"1"]
