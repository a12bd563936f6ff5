"""What transcripts cannot hold: the clock, files, limits, and cases where Redis itself loses samples."""

import random
from pathlib import Path

import pytest
import redis

import redlet

SAVED_BY_REDIS = Path(__file__).with_name("series-8.8.rdb")
AGGREGATORS = "min max sum avg count first last range std.p std.s var.p var.s twa countnan countall"


@pytest.fixture
def engine():
    return redlet.Engine()


@pytest.fixture
def own(engine):
    return redlet.Client(engine=engine, decode_responses=True)


def samples(r, key, **options):
    return [tuple(sample) for sample in r.ts().range(key, "-", "+", **options)]


def with_rules(r):
    """The data of the file that Redis 8.8 saved after these commands."""
    for key, encoding in [("packed", "COMPRESSED"), ("plain", "UNCOMPRESSED")]:
        r.execute_command("TS.CREATE", key, "ENCODING", encoding, "CHUNK_SIZE", 48, "LABELS", "kind", "raw")
    for name in AGGREGATORS.split():
        r.ts().create(name, chunk_size=48, labels={"kind": "rolled"})
        r.ts().createrule("packed", name, name, 100, align_timestamp=3)
    r.ts().madd([(key, n * n, n / 7) for key in ("packed", "plain") for n in range(30)])


def continued(r):
    r.ts().madd([("packed", 890, 1), ("packed", 895, "nan"), ("packed", 1000, 2)])
    return repr(r.ts().mrange("-", "+", ["kind=(raw,rolled)"], latest=True))


def test_a_star_is_the_time_of_the_engines_clock(engine, own):
    engine.clock.freeze()
    start = own.ts().add("heat", "*", 1, retention_msecs=60_000)
    engine.clock.advance(45)
    assert own.ts().incrby("heat", 1) == start + 45_000
    engine.clock.advance(45)
    own.ts().madd([("heat", "*", 3)])
    assert samples(own, "heat") == [(start + 45_000, 2), (start + 90_000, 3)]


@pytest.mark.parametrize("saved_by", ["redis", "redlet"])
def test_rules_go_on_from_where_a_file_left_them(engine, own, tmp_path, saved_by):
    with_rules(own)
    engine.save(tmp_path / "dump.rdb")
    loaded = redlet.Engine.load(tmp_path / "dump.rdb" if saved_by == "redlet" else SAVED_BY_REDIS)
    r = redlet.Client(engine=loaded, decode_responses=True)
    assert continued(r) == continued(own)
    assert list(r.ts().info("packed").rules) == list(own.ts().info("packed").rules)[::-1]


def test_a_rule_follows_a_rename_that_comes_straight_after_loading():
    own = redlet.Client(engine=redlet.Engine.load(SAVED_BY_REDIS), decode_responses=True)
    own.rename("packed", "renamed")
    own.copy("renamed", "spare")
    own.rename("max", "most")
    own.ts().add("renamed", 1000, 0)
    assert own.ts().info("most").source_key == "renamed"
    assert samples(own, "most")[-1] == (803, 29 / 7)
    assert not own.ts().info("spare").rules


def test_a_payload_leaves_the_rules_behind(own):
    with_rules(own)
    raw = redlet.Client(engine=own.engine)
    raw.restore("copy", 0, raw.dump("packed"))
    assert not own.ts().info("copy").rules
    assert samples(own, "copy") == samples(own, "packed")
    assert sorted(own.ts().queryindex(["kind=raw"])) == ["copy", "packed", "plain"]


def test_a_snapshot_holds_the_label_index(engine, own):
    own.ts().create("hall", labels={"kind": "heat"})
    snapshot = engine.snapshot()
    own.delete("hall")
    own.ts().create("attic", labels={"kind": "heat"})
    engine.restore(snapshot)
    assert list(own.ts().queryindex(["kind=heat"])) == ["hall"]


@pytest.mark.parametrize("uncompressed", [False, True])
def test_any_order_of_additions_and_deletions_keeps_the_right_samples(own, uncompressed):
    rng, kept = random.Random(1), {}
    own.ts().create("s", chunk_size=48, duplicate_policy="last", uncompressed=uncompressed)
    for _ in range(1500):
        time = rng.randrange(300)
        if rng.random() < 0.95:
            kept[time] = rng.choice([1, rng.random()])
            own.ts().add("s", time, kept[time])
        else:
            doomed = {*kept} & {*range(time, time + 31)}
            assert own.ts().delete("s", time, time + 30) == len(doomed)
            kept = {time: value for time, value in kept.items() if time not in doomed}
    assert samples(own, "s") == sorted(kept.items())
    assert own.ts().info("s").total_samples == len(kept)


def test_a_smaller_chunk_size_loses_no_sample(own):
    own.ts().add("s", 52, 1)
    own.ts().alter("s", chunk_size=48)
    own.ts().add("s", 46, 2)
    assert samples(own, "s") == [(46, 2), (52, 1)]


def test_empty_buckets_without_end_are_refused_unless_count_ends_them(own):
    own.ts().add("s", 0, 1)
    own.ts().add("s", 2**62, 1)
    options = {"aggregation_type": "sum", "bucket_size_msec": 1, "empty": True}
    with pytest.raises(redis.ResponseError, match="limit"):
        samples(own, "s", **options)
    assert samples(own, "s", count=3, **options) == [(0, 1), (1, 0), (2, 0)]


def test_the_race_finder_sees_a_query_by_labels_race_with_a_creation():
    def make(r):
        r.ts().create("hall", labels={"kind": "heat"})

    def look(r):
        r.set("found", len(r.ts().mget(["kind=heat"])))

    with pytest.raises(redlet.RaceFound):
        redlet.explore(make, look, check=lambda r: r.get("found") == b"1")


def labelled(node, room):
    with redlet.Client(engine=node, decode_responses=True) as r:
        return sorted(r.ts().queryindex([f"room={room}"]))


def test_the_label_index_is_right_on_a_replica_and_after_a_failover():
    group = redlet.ReplicaSet()
    r, [replica] = redlet.Client(engine=group.primary), group.replicas
    assert labelled(replica, "hall") == []
    for key in "abc":
        r.ts().create(key, labels={"room": "hall"})
    r.ts().add("d", 1, 1, labels={"room": "hall"})
    assert labelled(replica, "hall") == ["a", "b", "c", "d"]
    r.ts().alter("a", labels={"room": "attic"})
    r.rename("d", "e")
    with group.lagging():
        r.delete("b")
        r.ts().add("b", 1, 1, labels={"room": "attic"})
    assert (labelled(replica, "hall"), labelled(replica, "attic")) == (["c", "e"], ["a", "b"])
    group.failover()
    redlet.Client(engine=group.primary).ts().alter("c", labels={"room": "attic"})
    for node in group.primary, *group.replicas:
        assert (labelled(node, "hall"), labelled(node, "attic")) == (["e"], ["a", "b", "c"])


def test_a_replica_keeps_a_rule_that_was_given_to_a_copy_at_once():
    group = redlet.ReplicaSet()
    r, replica = redlet.Client(engine=group.primary), redlet.Client(engine=group.replicas[0])
    r.ts().create("first"), r.ts().create("sums")
    assert labelled(replica.engine, "hall") == []
    r.pipeline().copy("first", "heat").ts().createrule("heat", "sums", "sum", 10).execute()
    r.ts().add("heat", 1, 5)
    assert tuple(replica.ts().get("sums", latest=True)) == (0, 5)


def test_a_query_across_shards_sees_the_open_bucket():
    r = redlet.Client(engine=redlet.Cluster(shards=2).shard_for("{a}").primary, protocol=2)
    r.ts().create("{a}heat"), r.ts().create("{a}sums", labels={"room": "hall"})
    r.ts().createrule("{a}heat", "{a}sums", "sum", 10)
    for time in 1, 2:
        r.ts().add("{a}heat", time, 5)
        assert r.ts().mget(["room=hall"], latest=True) == [{"{a}sums": [{}, 0, 5 * time]}]


def test_full_chunks_are_dumped_changed_and_continued_as_they_were_written(r):
    kept = {n * 1000 + n % 3: 20 + n % 17 / 4 for n in range(600)}
    r.ts().create("s", chunk_size=256, duplicate_policy="last")
    r.ts().madd([("s", *sample) for sample in kept.items()])
    r.restore("copy", 0, r.dump("s"))
    assert samples(r, "copy") == samples(r, "s") == [*kept.items()]
    cut = [*kept][100]
    r.ts().delete("s", cut + 1, "+")
    r.ts().madd([("s", 500, 1), ("s", cut, 2), ("s", cut + 7, 3)])
    kept = {time: value for time, value in kept.items() if time < cut}
    assert samples(r, "s") == sorted((kept | {500: 1, cut: 2, cut + 7: 3}).items())
