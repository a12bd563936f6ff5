"""Collections where a transcript will not do: random replies and large sizes."""

import itertools
from collections import Counter

import pytest
import redis

import redlet

SIZES = [10, 1000]


def names(count, prefix="m"):
    return [f"{prefix}{number}".encode() for number in range(count)]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("prefix", ["", "m"])
def test_spop_takes_each_member_exactly_once(r, size, prefix):
    members = names(size, prefix)
    r.sadd("s", *members)
    popped = [r.spop("s"), *r.spop("s", 3), *r.spop("s", size // 2)]
    assert len(popped) == 4 + size // 2
    assert sorted([*popped, *r.smembers("s")]) == sorted(members)


@pytest.mark.parametrize(("count", "encoding"), [(499, b"hashtable"), (500, b"listpack")])
def test_popping_five_sixths_of_a_large_set_makes_it_small(r, count, encoding):
    r.sadd("s", *names(600))
    r.spop("s", count)
    assert (r.scard("s"), r.object("encoding", "s")) == (600 - count, encoding)


@pytest.mark.parametrize("size", SIZES)
def test_a_positive_count_never_repeats_a_member(r, size):
    r.sadd("s", *names(size))
    for count in (1, 3, size - 1):
        chosen = r.srandmember("s", count)
        assert len(chosen) == len(set(chosen) & set(names(size))) == count


def test_random_members_are_about_equally_likely(r):
    r.sadd("s", *names(4))
    times = Counter(r.srandmember("s", -8000))
    assert sorted(times) == names(4)
    assert min(times.values()) > 1600


@pytest.mark.parametrize("size", SIZES)
def test_a_random_field_comes_with_its_own_value(r, size):
    r.hset("h", mapping={name: name.upper() for name in names(size)})
    r.hexpire("h", 1000, "m3")
    chosen = r.eval("return redis.call('HRANDFIELD', KEYS[1], -50, 'WITHVALUES')", 1, "h")
    assert len(chosen) == 100
    assert [field.upper() for field in chosen[::2]] == chosen[1::2]
    assert {r.hrandfield("h") for _ in range(50)} <= set(names(size))


@pytest.mark.redlet_only
def test_an_endless_random_reply_is_refused(r):
    r.sadd("s", "a")
    with pytest.raises(redis.ResponseError, match="limit"):
        r.srandmember("s", -10_000_000_000)


def test_a_scan_sees_every_member_that_stays_while_others_go(r):
    staying, leaving = names(600), names(600, "x")
    r.sadd("s", *(name for pair in zip(staying, leaving, strict=True) for name in pair))
    seen = set()
    for member in r.sscan_iter("s", match="m*"):
        seen.add(member)
        if leaving:
            r.srem("s", leaving.pop())
    assert seen == set(staying)


def test_a_large_hash_is_scanned_in_steps(r):
    mapping = {name: name.upper() for name in names(1000)}
    r.hset("h", mapping=mapping)
    cursor, first = r.hscan("h", count=10)
    assert cursor != 0
    assert len(first) < 100
    assert dict(r.hscan_iter("h")) == mapping


@pytest.mark.parametrize(("element", "most"), [("a", 2729), ("100", 4092), ("-5000", 2046), ("x" * 100, 79)])
def test_a_list_is_a_listpack_up_to_eight_kilobytes(r, element, most):
    pipe = r.pipeline(transaction=False)
    for _ in range(most):
        pipe.rpush("l", element)
    pipe.object("encoding", "l").rpush("l", element).object("encoding", "l")
    assert pipe.execute()[-3:] == [b"listpack", most + 1, b"quicklist"]


def test_info_counts_a_change_for_each_element(r):
    def changes(command):
        pipe = r.pipeline().info("persistence").execute_command(*command.split()).info("persistence")
        before, _, after = pipe.execute()
        return after["rdb_changes_since_last_save"] - before["rdb_changes_since_last_save"]

    expected = {
        "RPUSH l a b c d": 4,
        "LMOVE l m LEFT LEFT": 1,
        "LTRIM l 0 -1": 0,
        "LTRIM l 0 0": 2,
        "SADD s a b a": 2,
        "SMOVE s t a": 2,
        "HSET h a 1 a 2": 2,
    }
    assert {command: changes(command) for command in expected} == expected


def test_a_long_list_is_edited_in_place(r):
    expected = [name * 40 for name in names(10)] * 100
    r.rpush("l", *expected)
    r.copy("l", "copy")
    assert r.lrem("l", -99, expected[0]) == 99
    assert r.linsert("l", "after", expected[9], "new") == 902
    r.ltrim("l", 0, 20)
    assert r.lrange("l", 0, -1) == [*expected[:10], b"new", *expected[1:10], expected[1]]
    assert r.lrange("copy", 0, -1) == expected


@pytest.mark.redlet_only
@pytest.mark.parametrize("pattern", ["w:*", "*{a}", "{b}:*", "?{a}:*", "{}{a}:*"])
def test_cluster_rules_keep_sort_patterns_in_the_slot_of_the_key(pattern):
    r = redlet.Client(engine=redlet.Engine(cluster_rules=True))
    r.rpush("{a}", 1, 2)
    r.set("{a}:1", 5)
    assert r.sort("{a}", by="{a}:*", get="#") == [b"2", b"1"]
    with pytest.raises(redis.ResponseError, match="BY option of SORT denied in Cluster mode"):
        r.sort("{a}", by=pattern)


def test_deleting_a_key_that_a_scan_has_yet_to_reach_repeats_no_other(r):
    r.mset(dict.fromkeys(range(600), ""))
    cursor, seen = r.scan()
    gone = next(key for key in r.keys() if key not in seen)
    r.delete(gone)
    while cursor:
        cursor, more = r.scan(cursor)
        seen += more
    assert sorted(seen) == sorted(r.keys())


LENGTHS = [0, 7, 8, 255, 256, 512, 513]


def test_elements_of_any_length_survive_being_replaced_by_any_other(r):
    for before, after in itertools.product(LENGTHS, repeat=2):
        old, new = b"o" * before, b"n" * after
        r.hset("h", mapping={"large": "x" * 100, old: old, "last": "value"})
        r.rpush("l", *names(200), old, "last")
        r.sadd("s", "x" * 100, old, "last")
        r.zadd("z", {"x" * 100: 1, old: 2, "last": 3})
        r.execute_command("ARSET", "a", 0, "a long first one", old, "a long last one")
        r.hset("h", old, new), r.lset("l", 200, new), r.execute_command("ARSET", "a", 1, new)
        r.srem("s", old), r.sadd("s", new), r.zadd("z", {old: 4})
        assert r.hgetall("h") == {b"large": b"x" * 100, old: new, b"last": b"value"}
        assert r.lrange("l", 199, -1) == [b"m199", new, b"last"]
        assert r.smembers("s") == {b"x" * 100, new, b"last"}
        assert r.zrange("z", 1, -1, withscores=True) == [(b"last", 3), (old, 4)]
        assert r.execute_command("ARGETRANGE", "a", 1, 2) == [new, b"a long last one"]
        r.flushdb()


@pytest.mark.parametrize(
    ("command", "words", "on_redis"),
    [
        ("HSET", lambda n: [f"f:{n}", n], 56),
        ("SADD", lambda n: [f"f:{n}"], 48),
        ("ZADD", lambda n: [n, f"player:{n}"], 94),
        ("RPUSH", lambda n: [f"f:{n}"], 8),
    ],
)
def test_a_large_collection_counts_about_as_much_memory_as_on_redis(r, command, words, on_redis):
    for first in range(0, 3000, 100):
        r.execute_command(command, "key", *(word for n in range(first, first + 100) for word in words(n)))
    assert r.memory_usage("key", samples=0) / 3000 == pytest.approx(on_redis, rel=0.15)
