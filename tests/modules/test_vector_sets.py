"""Vector sets that are too large for a transcript: the graph, the stored form, limits and damaged input."""

import array
import math
import random
from collections import Counter

import pytest
import redis
from differential.draw import Draw
from differential.families.vector_sets import attributes, expression, garbled
from rdb.contents import raw
from rdb.test_fuzz import NO_CHECKSUM, ROUNDS, damaged

import redlet

# Past 1,000 members a search goes through the graph.
SIZE, DIMENSIONS = 1200, 12


def vectors(seed, count):
    draw = random.Random(seed)
    return [[draw.gauss(0, 1) for _ in range(DIMENSIONS)] for _ in range(count)]


def blob(vector):
    return array.array("f", vector).tobytes()


def fill(client, members, *options):
    with client.pipeline(transaction=False) as pipeline:
        for name, vector in members.items():
            json = f'{{"n": {name}}}'
            pipeline.execute_command("VADD", "v", "FP32", blob(vector), name, "SETATTR", json, *options)
        pipeline.execute()


def recall(client, members, *options):
    """The share of the ten nearest of `members` that VSIM finds."""
    found = 0
    for query in vectors("queries", 20):

        def closeness(name, query=query):
            return sum(a * b for a, b in zip(query, members[name], strict=True)) / math.hypot(*members[name])

        nearest = sorted(members, key=closeness)[-10:]
        found += len(
            {*nearest} & {*map(int, client.execute_command("VSIM", "v", "FP32", blob(query), *options))}
        )
    return found / 200


@pytest.fixture
def client(connect):
    client = connect(protocol=3)
    raw(client)
    return client


def test_a_large_set_finds_the_nearest_as_members_come_change_and_go(client):
    members = dict(enumerate(vectors(1, SIZE + 200)))
    fill(client, members, "NOQUANT")
    assert recall(client, members, "TRUTH") == 1
    assert recall(client, members) >= 0.99
    changed = dict(enumerate(vectors(2, 100), start=500))
    fill(client, changed, "NOQUANT")
    members |= changed
    for name in range(0, 1400, 7):
        assert client.execute_command("VREM", "v", name)
        del members[name]
    assert recall(client, members) >= 0.99
    wanted = {name: vector for name, vector in members.items() if name % 10 == 3}
    assert recall(client, wanted, "FILTER", ".n % 10 == 3") >= 0.99
    assert client.execute_command("VRANGE", "v", "-", "+") == sorted(b"%d" % name for name in members)


def test_the_nearest_are_found_in_clusters_that_were_added_one_after_another():
    draw, client = random.Random(1), redlet.Client()
    centres = [[draw.gauss(0, 1) for _ in range(64)] for _ in range(80)]
    fill(client, {n: [draw.gauss(part, 0.15) for part in centres[n // 100]] for n in range(8000)})
    for centre in centres:
        search = "VSIM", "v", "FP32", blob(centre)
        assert client.execute_command(*search) == client.execute_command(*search, "TRUTH")


def test_a_filtered_search_gives_up_when_its_effort_is_spent(client):
    fill(client, dict(enumerate(vectors(1, 100))))
    search = ["VSIM", "v", "ELE", 0, "COUNT", 100, "FILTER", ".n >= 0", "FILTER-EF"]
    assert len(client.execute_command(*search, 1)) == 1
    assert 1 < len(client.execute_command(*search, 2)) < 100
    assert len(client.execute_command(*search, 1000)) == 100


def test_links_go_both_ways_and_are_scored(client):
    fill(client, dict(enumerate(vectors(1, 100))), "M", 4, "NOQUANT")
    bottom = {
        b"%d" % name: client.execute_command("VLINKS", "v", name, "WITHSCORES")[-1] for name in range(100)
    }
    assert all(bottom.values())
    assert all(bottom[other][name] == score for name in bottom for other, score in bottom[name].items())
    scores = client.execute_command("VSIM", "v", "ELE", 0, "WITHSCORES", "COUNT", 100, "TRUTH")
    assert bottom[b"0"] == pytest.approx({name: scores[name] for name in bottom[b"0"]}, abs=1e-6)


@pytest.mark.parametrize(
    ("kind", "dimensions", "score"),
    [
        ("NOQUANT", 45, 0.7338148057460785),
        ("Q8", 45, 0.7328737676143646),
        ("BIN", 100, 0.6399999856948853),
        ("REDUCE 20", 34, 0.7764784693717957),
    ],
)
def test_long_vectors_score_as_on_redis_with_avx_512(kind, dimensions, score):
    call = raw(redlet.Client(protocol=3))
    before, after = (kind.split(), []) if " " in kind else ([], [kind])
    for name in 1, 2:
        values = [(name * at * at + at) % 17 / 7 - 0.9 for at in range(dimensions)]
        call("VADD", "v", *before, "VALUES", dimensions, *values, name, *after)
    assert call("VSIM", "v", "ELE", 1, "WITHSCORES")[b"2"] == score


@pytest.mark.parametrize("options", [["NOQUANT"], ["Q8", "M", 4], ["BIN"]], ids=lambda options: options[0])
def test_a_large_set_goes_to_real_redis_and_back_with_its_graph(options, real_redis_url):
    def held(call):
        for name in range(1, SIZE, 13):
            yield call("VEMB", "v", name, "RAW"), call("VGETATTR", "v", name)
            yield [sorted(links) for links in call("VLINKS", "v", name)]

    with redis.Redis.from_url(real_redis_url, protocol=3) as real:
        sides = [real, redlet.Client(protocol=3)]
        for maker, taker in sides, sides[::-1]:
            maker.flushall()
            fill(maker, dict(enumerate(vectors(1, SIZE))), *options)
            for name in range(0, SIZE, 13):
                maker.execute_command("VREM", "v", name)
            taker.restore("v", 0, maker.dump("v"), replace=True)
            assert [*held(raw(taker))] == [*held(raw(maker))]
            fill(taker, dict(enumerate(vectors(2, 50))), *options)
            maker.restore("v", 0, taker.dump("v"), replace=True)


def test_reading_a_small_sets_graph_changes_nothing():
    client = redlet.Client()
    fill(client, dict(enumerate(vectors(1, 50))))
    before = client.memory_usage("v")
    client.execute_command("VLINKS", "v", 0)
    assert client.memory_usage("v") == before


def test_sizes_past_the_limits_are_refused():
    call = redlet.Client().execute_command
    assert call("VADD", "v", "FP32", bytes(4 * 65_536), "a")
    with pytest.raises(redis.ResponseError, match="invalid vector specification"):
        call("VADD", "w", "FP32", bytes(4 * 65_537), "a")
    with pytest.raises(redis.ResponseError, match="limit of 67108864 cells"):
        call("VADD", "w", "REDUCE", 1025, "FP32", bytes(4 * 65_536), "a")
    with pytest.raises(redis.ResponseError, match="limit of 33554432 elements"):
        call("VRANDMEMBER", "v", -(2**63))
    assert call("KEYS", "*") == [b"v"]


def test_filters_and_attributes_may_nest_to_any_depth():
    call, depth = redlet.Client().execute_command, 100_000
    nested = "[" * depth + "]" * depth
    call("VADD", "v", "VALUES", 1, 1, "a", "SETATTR", f'{{"skipped": {nested}, "list": [{nested}, 7]}}')
    assert call("VSIM", "v", "ELE", "a", "FILTER", "(0 + " * depth + "7" + ")" * depth + " in .list") == [
        b"a"
    ]


def test_damaged_filters_and_attributes_are_refused_or_passed_over():
    draw, call, outcomes = Draw(1, {}, []), redlet.Client().execute_command, Counter()
    for _ in range(ROUNDS):
        call("VADD", "v", "VALUES", 1, 1, "a", "SETATTR", damaged(draw, f"{attributes(draw)}    ".encode()))
        try:
            outcomes[len(call("VSIM", "v", "ELE", "a", "FILTER", garbled(draw, expression(draw, 3))))] += 1
        except redis.ResponseError as error:
            outcomes[str(error).partition(":")[0]] += 1
    assert set(outcomes) == {0, 1, "syntax error in FILTER expression near"}


def test_damaged_payloads_are_refused_or_give_a_usable_set():
    draw, call, outcomes, payloads = random.Random(1), raw(redlet.Client(protocol=3)), Counter(), []
    for before, after in ([], ["NOQUANT"]), ([], ["BIN"]), (["REDUCE", 2], []):
        for name, vector in enumerate(vectors(1, 20)):
            call("VADD", "v", *before, "VALUES", 3, *vector[:3], name, "M", 4, "SETATTR", "{}", *after)
        payloads.append((call("DUMP", "v")[:-10], before, after))
        call("DEL", "v")
    for _ in range(ROUNDS):
        payload, before, after = draw.choice(payloads)
        try:
            call("RESTORE", "v", 0, damaged(draw, payload) + b"\x0e\x00" + NO_CHECKSUM, "REPLACE")
            first, *_, last = call("VRANGE", "v", "-", "+")
            assert call("VSIM", "v", "ELE", first, "FILTER", 1, "FILTER-EF", 5) is not None
            assert call("VREM", "v", last)
            call("VADD", "v", *before, "VALUES", 3, 1, 2, 3, first, "M", 4, *after)
        except redis.ResponseError as error:
            outcomes["refused" if "Bad data format" in str(error) else "of another form"] += 1
        else:
            outcomes["used"] += 1
            call("RESTORE", "v", 0, call("DUMP", "v"), "REPLACE")
    assert min(outcomes["refused"], outcomes["used"]) > ROUNDS / 20


def test_each_engine_numbers_its_own_sets():
    for _ in range(2):
        r = redlet.Client(protocol=3)
        for key in "ab":
            r.execute_command("VADD", key, "VALUES", 1, 1, "member")
        r.restore("c", 0, r.dump("a"))
        assert [r.execute_command("VINFO", key)[b"vset-uid"] for key in "cbac"] == [2, 1, 0, 2]
