"""Module commands that name no key answer for every shard. The keys b, c and a are on three."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

import redlet


@pytest.fixture
def shards():
    return redlet.Cluster(replicas=1)


def send(node, line):
    with redlet.Client(engine=node, protocol=2, decode_responses=True) as r:
        return r.execute_command(*line.split())


def write(cluster, line):
    return send(cluster.shard_for(line.split()[1]).primary, line)


def series(cluster):
    [found] = {tuple(sorted(send(shard.primary, "TS.QUERYINDEX room=hall"))) for shard in cluster.shards}
    return "".join(found)


def test_series_are_found_on_all_shards_whatever_happens_to_them(shards):
    for key in "abc":
        write(shards, f"TS.CREATE {key} LABELS room hall")
    assert series(shards) == "abc"
    snapshot = shards.snapshot()
    write(shards, "DEL a")
    with shards.migrating("c", to=shards.shards[0]):
        assert series(shards) == "bc"
    assert series(shards) == "bc"
    with shards.shard_for("b").lagging():
        write(shards, "DEL b")
        assert series(shards) == "c"
        shards.shard_for("b").failover()
    assert series(shards) == "bc"
    shards.restore(snapshot)
    assert series(shards) == "abc"


def test_a_script_cannot_reach_across_shards(shards):
    with pytest.raises(redis.ResponseError, match="across the shards"):
        send(shards.nodes[0], "EVAL return(redis.call('TS.QUERYINDEX','a=b')) 0")


def found(node, query):
    return "".join(sorted(send(node, f"FT.SEARCH index {query} NOCONTENT")[1:]))


def test_an_index_covers_all_shards_and_outlives_a_failover(shards):
    first, _, last = shards.shards
    write(shards, "HSET a text apple")
    send(first.primary, "FT.CREATE index SCHEMA text TEXT")
    write(shards, "HSET b text apple"), write(shards, "HSET c text pear")
    assert found(last.primary, "apple") == "ab"
    write(shards, "HSET c text apple"), write(shards, "DEL a")
    assert found(first.replicas[0], "apple") == "bc"
    first.failover()
    snapshot = shards.snapshot()
    send(last.primary, "FT.DROPINDEX index DD")
    assert [send(node, "DBSIZE") for node in shards.nodes] == [0] * 6
    assert send(first.primary, "FT._LIST") == []
    shards.restore(snapshot)
    assert found(last.primary, "apple") == "bc"


def test_a_search_waits_for_a_script_on_another_shard():
    cluster = redlet.Cluster(config={"busy-reply-threshold": 60_000})
    first, owner = cluster.shard_for("b").primary, redlet.Client(engine=cluster.shard_for("c").primary)
    send(first, "FT.CREATE index SCHEMA text TEXT")
    owner.hset("c", "text", "apple")
    script = """
    redis.call('del', KEYS[1])
    for _ = 1, 3e6 do end
    redis.call('hset', KEYS[1], 'text', 'apple')
    """

    def search():
        seen = {found(first, "apple")}
        while not scripts.done():
            seen.add(found(first, "apple"))
        return seen

    with ThreadPoolExecutor(3) as threads:
        scripts = threads.submit(lambda: [owner.eval(script, 1, "c") for _ in range(10)])
        searches = [threads.submit(search) for _ in range(2)]
    assert scripts.result() == [None] * 10
    assert [each.result() for each in searches] == [{"c"}, {"c"}]
