"""What a transcript cannot state about streams and arrays: time, size and older releases."""

import threading
import time

import pytest
import redis
from support.waiting import until

import redlet


@pytest.fixture
def clock(redlet_engine):
    redlet_engine.clock.freeze()
    return redlet_engine.clock


def add_entries(r, count):
    with r.pipeline(transaction=False) as pipe:
        for number in range(1, count + 1):
            pipe.xadd("s", {"n": number}, id=number)
        pipe.execute()


def deliver_one(r):
    r.xadd("s", {"f": "v"}, id="1-0")
    r.xgroup_create("s", "g", 0)
    r.xreadgroup("g", "alice", {"s": ">"})


def test_an_automatic_id_is_the_time_in_milliseconds(r):
    seconds, _ = r.time()
    assert 0 <= int(r.xadd("s", {"f": "v"}).split(b"-")[0]) - seconds * 1000 < 60_000


def test_approximate_trimming_stops_after_a_hundred_nodes(r):
    add_entries(r, 10_250)
    assert [r.xtrim("s", maxlen=10) for _ in range(3)] == [10_000, 200, 0]


def test_a_restored_stream_has_the_same_nodes_groups_and_producers(r):
    add_entries(r, 250)
    r.xdel("s", 7, 120)
    r.execute_command("XADD", "s", "IDMP", "producer", "token", "*", "other", "fields")
    r.xgroup_create("s", "g", 0)
    r.xreadgroup("g", "alice", {"s": ">"}, count=3)
    r.execute_command("XNACK", "s", "g", "FATAL", "IDS", 1, 2)
    r.restore("copy", 0, r.dump("s"))
    assert r.xinfo_stream("copy", full=True) == r.xinfo_stream("s", full=True)
    assert r.xrange("copy") == r.xrange("s")
    assert r.xtrim("copy", maxlen=100) == 99


def test_a_restored_array_has_the_same_values_and_cursor(r):
    values = [b"-7", b"0.5", b"007", b"", b"longer than a cell"]
    r.execute_command("ARINSERT", "a", *values)
    r.execute_command("ARSET", "a", 2**62, "far")
    r.restore("copy", 0, r.dump("a"))
    assert r.execute_command("ARMGET", "copy", *range(5), 2**62) == [*values, b"far"]
    assert r.execute_command("ARNEXT", "copy") == 5


@pytest.mark.redlet_only
def test_the_gaps_in_an_array_take_no_memory(r):
    for bit in range(64):
        r.execute_command("ARSET", "a", 2**bit, "x")
    assert r.memory_usage("a") < 32_000


@pytest.mark.redlet_only
@pytest.mark.parametrize("pattern", ["(" * 1000 + ")" * 1000, "(?i)" * 500, "a" + "{255}" * 400])
def test_an_enormous_expression_is_refused(r, pattern):
    with pytest.raises(redis.ResponseError, match="invalid regular expression: Out of memory"):
        r.execute_command("ARGREP", "a", "-", "+", "RE", pattern)


@pytest.mark.redlet_only
def test_ids_follow_the_clock(r, clock):
    milliseconds = int(r.xadd("s", {"f": "v"}).split(b"-")[0])
    assert r.xadd("s", {"f": "v"}) == b"%d-1" % milliseconds
    clock.advance(2)
    assert r.xadd("s", {"f": "v"}) == b"%d-0" % (milliseconds + 2000)


@pytest.mark.redlet_only
def test_idle_times_follow_the_clock(r, clock):
    deliver_one(r)
    clock.advance(60)
    r.xreadgroup("g", "alice", {"s": ">"})
    assert r.xinfo_consumers("s", "g") == [{"name": b"alice", "pending": 1, "idle": 0, "inactive": 60_000}]
    assert r.xpending_range("s", "g", "-", "+", 1)[0]["time_since_delivered"] == 60_000
    assert r.xclaim("s", "g", "bob", 60_001, ["1-0"], justid=True) == []
    assert r.xclaim("s", "g", "bob", 60_000, ["1-0"], justid=True) == [b"1-0"]


@pytest.mark.redlet_only
def test_a_token_expires_with_the_clock(r, clock):
    command = ("XADD", "s", "IDMP", "producer", "token", "*", "f", "v")
    first = r.execute_command(*command)
    clock.advance(99)
    assert r.execute_command(*command) == first
    clock.advance(1)
    assert r.xinfo_stream("s")["iids-tracked"] == 0
    assert r.execute_command(*command) != first


@pytest.mark.redlet_only
def test_the_clock_wakes_a_consumer_that_waits_to_claim(r, connect, clock):
    deliver_one(r)
    command = ("XREADGROUP", "GROUP", "g", "bob", "BLOCK", 0, "CLAIM", 60_000, "STREAMS", "s", ">")
    reader = threading.Thread(target=connect().execute_command, args=command, daemon=True)
    reader.start()
    while reader.is_alive() and not r.info("clients")["blocked_clients"]:
        time.sleep(0.001)
    clock.advance(59)
    assert r.xpending("s", "g")["consumers"] == [{"name": b"alice", "pending": 1}]
    clock.advance(1)
    reader.join(10)
    assert r.xpending("s", "g")["consumers"] == [{"name": b"bob", "pending": 1}]


def test_a_consumer_that_is_deleted_while_it_waits_to_claim_returns(r, connect):
    r.xgroup_create("s", "g", 0, mkstream=True)
    command = ("XREADGROUP", "GROUP", "g", "bob", "BLOCK", 0, "CLAIM", 0, "STREAMS", "s", ">")
    reader = threading.Thread(target=connect().execute_command, args=command, daemon=True)
    reader.start()
    until(lambda: r.xinfo_consumers("s", "g"))
    r.xgroup_delconsumer("s", "g", "bob")
    assert [consumer["name"] for consumer in until(lambda: r.xinfo_consumers("s", "g"))] == [b"bob"]
    r.xadd("s", {"f": "v"})
    reader.join()


@pytest.mark.redlet_only
@pytest.mark.parametrize(
    ("before", "since", "command", "error"),
    [
        ("6.2", "7.0", "XADD s 5-* f v", "Invalid stream ID"),
        ("6.2", "7.0", "XGROUP SETID s g 0 ENTRIESREAD 0", "subcommand or wrong number"),
        ("6.2", "7.0", "XSETID s 9 ENTRIESADDED 4", "wrong number of arguments"),
        ("7.2", "7.4", "XREAD STREAMS s +", "Invalid stream ID"),
        ("8.0", "8.2", "XADD s ACKED * f v", "Invalid stream ID"),
        ("8.0", "8.2", "XTRIM s MAXLEN 0 DELREF", "syntax error"),
        ("8.2", "8.4", "XREADGROUP GROUP g bob CLAIM 0 STREAMS s >", "syntax error"),
        ("8.4", "8.6", "XADD s IDMPAUTO producer * f v", "Invalid stream ID"),
    ],
)
def test_an_option_is_refused_by_releases_that_lack_it(before, since, command, error):
    old, new = (redlet.Client(engine=redlet.Engine(version=version)) for version in (before, since))
    deliver_one(old)
    deliver_one(new)
    assert new.execute_command(*command.split())
    with pytest.raises(redis.ResponseError, match=error):
        old.execute_command(*command.split())


@pytest.mark.redlet_only
def test_an_older_release_gives_its_shorter_replies():
    r = redlet.Client(engine=redlet.Engine(version="6.2"))
    deliver_one(r)
    assert list(r.xinfo_groups("s")[0]) == ["name", "consumers", "pending", "last-delivered-id"]
    assert r.xautoclaim("s", "g", "bob", 0) == [b"0-0", [(b"1-0", {b"f": b"v"})]]
