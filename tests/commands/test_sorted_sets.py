"""Sorted sets that are large, or whose replies are random."""

import random
from collections import Counter

import pytest


def test_a_large_set_keeps_its_order_through_changes(r):
    draw, model = random.Random(1), {}
    for _ in range(30):
        batch = {b"m%d" % draw.randrange(3000): float(draw.randrange(200)) for _ in range(200)}
        r.zadd("z", batch)
        model |= batch
        ordered = sorted(model.items(), key=lambda entry: entry[::-1])
        start = draw.randrange(len(ordered))
        assert r.zrank("z", ordered[start][0]) == start
        r.zremrangebyrank("z", start, start + 39)
        del ordered[start : start + 40]
        model = dict(ordered)
    assert [tuple(entry) for entry in r.zrange("z", 0, -1, withscores=True)] == ordered
    assert r.zcount("z", "(10", 20) == sum(10 < score <= 20 for score in model.values())


@pytest.mark.parametrize("size", [20, 200])
def test_random_members_are_distinct_unless_the_count_is_negative(r, size):
    members = {b"m%d" % number: number for number in range(size)}
    r.zadd("z", members)
    chosen = r.zrandmember("z", 15)
    assert len(set(chosen)) == 15
    assert set(chosen) <= set(members)
    times = Counter(r.zrandmember("z", -100 * size))
    assert times.total() == 100 * size
    assert set(times) == set(members)


def test_a_scan_sees_every_member_that_stays(r):
    r.zadd("z", {f"{kind}{number}": number for number in range(300) for kind in ("stays", "goes")})
    seen = {}
    for step, (member, score) in enumerate(r.zscan_iter("z", count=7)):
        seen[member] = score
        r.zrem("z", f"goes{step}")
    assert {b"stays%d" % number: number for number in range(300)}.items() <= seen.items()


def test_a_copy_does_not_change_with_its_original(r):
    for size in (3, 300):
        r.zadd(f"original{size}", {f"m{number}": number for number in range(size)})
        r.copy(f"original{size}", f"copy{size}")
        r.zincrby(f"original{size}", 0.5, "m1")
        r.zpopmin(f"original{size}")
        assert r.zmscore(f"copy{size}", ["m0", "m1"]) == [0, 1]
