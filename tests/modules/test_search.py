"""Search: what transcripts cannot state. Indexes over time, in files and snapshots, and at their limits."""

import random
import struct
import threading
from contextlib import suppress

import pytest
import redis
from differential.search.tester import case
from rdb.contents import raw
from rdb.test_fuzz import NO_CHECKSUM, damaged

import redlet

EVERY_OPTION = """ix PREFIX 1 d FILTER @n>0 LANGUAGE german SCORE 0.5 SCORE_FIELD s STOPWORDS 1 der SCHEMA
t AS text TEXT WEIGHT 2 PHONETIC dm:en SORTABLE c TAG SEPARATOR ; CASESENSITIVE INDEXMISSING n NUMERIC g GEO
shape GEOSHAPE FLAT v VECTOR HNSW 8 TYPE FLOAT16 DIM 2 DISTANCE_METRIC IP M 7
w VECTOR SVS-VAMANA 8 TYPE FLOAT32 DIM 2 DISTANCE_METRIC L2 COMPRESSION LVQ8"""


def caller(client):
    call = raw(client)
    return lambda line, *more: call(*line.split(), *more)


def paired(words):
    return dict(zip(words[::2], words[1::2], strict=True))


def keys(call, query="*"):
    return sorted(call("FT.SEARCH ix", query, "NOCONTENT", "LIMIT", 0, 1000, "DIALECT", 2)[1:])


@pytest.fixture
def engine():
    engine = redlet.Engine()
    engine.clock.freeze()
    return engine


@pytest.fixture
def call(engine):
    call = caller(redlet.Client(engine=engine, protocol=2))
    call("FT.CREATE ix PREFIX 1 d SCHEMA t TEXT n NUMERIC c TAG")
    call("HSET d1 t pear n 1 c x")
    call("HSET d2 t plum n 2 c x")
    return call


@pytest.mark.parametrize(
    ("commands", "found"),
    [
        ("RENAME d1 d2", [b"d2"]),
        ("RENAME d1 other", []),
        ("RENAME d1 other, RENAME other d3", [b"d3"]),
        ("FT.DROPINDEX ix, SET a b, FT.CREATE ix PREFIX 1 e SCHEMA t TEXT, HSET e1 t pear", [b"e1"]),
        ("MOVE d1 1, SELECT 1, DEL d1", []),
        ("SWAPDB 0 1", []),
        ("SWAPDB 0 1, SWAPDB 1 0", [b"d1"]),
        ("SADD s 1, SUNIONSTORE d1 s", []),
        ("HDEL d1 t", []),
        ("CONFIG SET maxmemory-policy allkeys-random maxmemory 1", []),
    ],
)
def test_an_index_follows_its_keys(call, commands, found):
    for command in commands.split(", "):
        call(command)
    assert keys(call, "pear") == found


def test_an_index_follows_restore_and_the_expiry_of_keys_and_fields(call, engine):
    call("RESTORE d3 5000", call("DUMP d1"))
    call("HEXPIRE d1 2 FIELDS 1 t")
    assert keys(call, "pear") == [b"d1", b"d3"]
    engine.clock.advance(3)
    assert (keys(call, "pear"), keys(call)) == ([b"d3"], [b"d1", b"d2", b"d3"])
    engine.clock.advance(3)
    assert keys(call, "pear") == []


def test_a_snapshot_holds_its_indexes(call, engine):
    snapshot = engine.snapshot()
    call("HSET d2 t pear")
    call("FT.CREATE later SCHEMA t TEXT")
    engine.restore(snapshot)
    assert (keys(call, "pear"), call("FT._LIST")) == ([b"d1"], [b"ix"])


def test_a_temporary_index_goes_with_its_documents_once_idle(call, engine):
    call("FT.CREATE brief PREFIX 1 d1 TEMPORARY 10 SCHEMA t TEXT")
    for _ in range(2):
        engine.clock.advance(9)
        assert call("FT.SEARCH brief pear LIMIT 0 0") == [1]
    engine.clock.advance(10)
    assert (call("EXISTS d1"), call("FT._LIST"), keys(call)) == (0, [b"ix"], [b"d2"])


def test_a_cursor_passes_over_what_has_gone_and_ends_when_idle(call, engine):
    call("HSET d3 n 3")
    start = "FT.AGGREGATE ix * LOAD 1 n WITHCURSOR COUNT 1 MAXIDLE 1000"
    first, cursor = call(start)
    call("DEL d2")
    assert (first, call("FT.CURSOR READ ix", cursor)) == ([1, [b"n", b"1"]], [[1, [b"n", b"3"]], cursor])
    engine.clock.advance(1)
    with pytest.raises(redis.ResponseError, match="Cursor not found"):
        call("FT.CURSOR READ ix", cursor)


def test_old_versions_count_in_scores_until_a_collection(call, engine):
    def score():
        return float(call("FT.SEARCH ix pear WITHSCORES NOCONTENT")[2])

    fresh = score()
    for _ in range(100):
        call("HSET d1 n 1")
    assert score() < fresh
    engine.clock.advance(30)
    assert (score(), keys(call, "@n:[1 1] @c:{x} pea*")) == (fresh, [b"d1"])
    collected = paired(paired(call("FT.INFO ix"))[b"gc_stats"])
    assert (collected[b"total_cycles"], float(collected[b"bytes_collected"]) > 0) == (b"1", True)


def test_an_index_counts_toward_maxmemory_and_eviction_frees_it(engine):
    r = redlet.Client(engine=engine)
    for n in range(100):
        r.hset(f"d{n}", "v", bytes(4000))
    before = r.info("memory")["used_memory"]
    r.execute_command("FT.CREATE ix SCHEMA v VECTOR FLAT 6 TYPE FLOAT32 DIM 1000 DISTANCE_METRIC L2")
    assert r.info("memory")["used_memory"] - before > 400_000
    r.config_set("maxmemory-policy", "allkeys-random", "maxmemory", before)
    assert 30 < r.dbsize() < 60


@pytest.fixture(scope="module")
def large():
    """Sorting all of it, or measuring it, takes many times 1 ms."""
    engine = redlet.Engine()
    call = caller(redlet.Client(engine=engine))
    call("FT.CREATE ix SCHEMA t TEXT v VECTOR FLAT 6 TYPE FLOAT64 DIM 15 DISTANCE_METRIC L2")
    call("EVAL", "for n = 1, 100000 do redis.call('hset', n, 't', 'pear', 'v', ARGV[1]) end", 0, bytes(120))
    return engine


@pytest.mark.parametrize(
    "command",
    [
        "FT.SEARCH ix pear SORTBY t RETURN 0",
        "FT.SEARCH ix *=>[KNN\t100000@v$v] RETURN 0",
        "FT.AGGREGATE ix * GROUPBY 1 @t",
    ],
)
def test_a_query_that_runs_out_of_time_warns_or_fails(large, command):
    call = caller(redlet.Client(engine=large, protocol=3))

    def outcome(policy, milliseconds):
        call("CONFIG SET search-on-timeout", policy)
        return call(*command.split(" "), *options, milliseconds)

    options = ["DIALECT", 2, "PARAMS", 2, "v", bytes(120), "TIMEOUT"]
    assert outcome("fail", 0)[b"warning"] == []
    assert outcome("return", 1)[b"warning"] == [b"Timeout limit was reached"]
    with pytest.raises(redis.ResponseError, match="SEARCH_TIMEOUT"):
        outcome("fail", 1)


def test_a_file_carries_definitions_aliases_synonyms_dictionaries_and_suggestions(engine, tmp_path):
    call = caller(redlet.Client(engine=engine, protocol=2))
    for command in [
        f"FT.CREATE {EVERY_OPTION}",
        "FT.ALIASADD other ix",
        "FT.SYNUPDATE ix g kind junge",
        "FT.DICTADD words a b",
        "FT.SUGADD s hello 2 PAYLOAD p",
        "HSET d1 t Kind n 1",
    ]:
        call(command)
    engine.save(tmp_path / "dump.rdb")
    loaded = caller(redlet.Client(engine=redlet.Engine.load(tmp_path / "dump.rdb"), protocol=2))
    assert loaded("FT.INFO other")[:10] == call("FT.INFO ix")[:10]
    assert keys(loaded, "junge") == [b"d1"]
    assert (loaded("FT.DICTDUMP words"), loaded("FT.SUGGET s h WITHPAYLOADS")) == (
        [b"a", b"b"],
        [b"hello", b"p"],
    )


def test_a_damaged_definition_is_refused_or_usable(engine, tmp_path):
    path, rng, refused = tmp_path / "dump.rdb", random.Random(1), 0
    call = caller(redlet.Client(engine=engine, protocol=2))
    call(f"FT.CREATE {EVERY_OPTION}")
    call("HSET d1 t Kind n 1 v abcd")
    engine.save(path)
    body = path.read_bytes()[:-8]
    for _ in range(300):
        path.write_bytes(damaged(rng, body) + NO_CHECKSUM)
        try:
            loaded = caller(redlet.Client(engine=redlet.Engine.load(path), protocol=2))
        except ValueError:
            refused += 1
            continue
        for name in loaded("FT._LIST"):
            assert loaded("FT.SEARCH", name, "*")[0] <= 1
    assert 0 < refused < 300


def test_a_hybrid_query_merges_by_reciprocal_rank(call):
    call("FT.ALTER ix SCHEMA ADD v VECTOR FLAT 6 TYPE FLOAT32 DIM 1 DISTANCE_METRIC L2")
    for key, number in [("d1", 5), ("d2", 1)]:
        call("HSET", key, "v", struct.pack("<f", number))
    reply = call("FT.HYBRID ix SEARCH pear VSIM @v $v COMBINE RRF 2 CONSTANT 0 PARAMS 2 v", bytes(4))
    assert reply[1:4] == [
        2,
        b"results",
        [[b"__key", b"d1", b"__score", b"1.5"], [b"__key", b"d2", b"__score", b"1"]],
    ]


def test_a_hybrid_query_with_cursors_gives_each_side_unmerged(call):
    call("FT.ALTER ix SCHEMA ADD v VECTOR FLAT 6 TYPE FLOAT32 DIM 1 DISTANCE_METRIC L2")
    call("HSET d2 v", bytes(4))
    reply = call("FT.HYBRID ix SEARCH pear VSIM @v $v WITHCURSOR PARAMS 2 v", bytes(4))
    read = [call("FT.CURSOR READ ix", cursor) for cursor in reply[1:4:2]]
    assert read == [[[1, [b"__key", b"d1"]], 0], [[1, [b"__key", b"d2"]], 0]]


def test_a_profile_counts_what_each_iterator_and_processor_gave(call):
    def outline(part):
        part = paired(part)
        children = [outline(child) for child in part.get(b"Child iterators", [])]
        return (
            part[b"Type"],
            part.get(b"Number of reading operations", part.get(b"Results processed")),
            *children,
        )

    reply = call("FT.PROFILE ix AGGREGATE QUERY pear|plum LOAD 1 n FILTER @n>1 GROUPBY 1 @n")
    [profile] = map(paired, paired(reply[1])[b"Shards"])
    assert reply[0] == [1, [b"n", b"2"]]
    assert outline(profile[b"Iterators profile"]) == (b"UNION", 2, (b"TEXT", 1), (b"TEXT", 1))
    assert list(map(outline, profile[b"Result processors profile"])) == [
        (b"Index", 2),
        (b"Threadsafe-Loader", 2),
        (b"Filter - Predicate >", 1),
        (b"Grouper", 1),
    ]


@pytest.mark.parametrize(
    "command",
    [
        "FT.CREATE other LANGUAGE chinese SCHEMA t TEXT",
        "FT.SEARCH ix pear LANGUAGE hindi",
        "FT.AGGREGATE ix * GROUPBY 0 REDUCE HLL 1 @n",
        "FT.SEARCH ix pear HIGHLIGHT WITHCURSOR",
    ],
)
def test_what_is_not_supported_says_so(call, command):
    with pytest.raises(redis.ResponseError, match="redlet does not support"):
        call(command)


def test_the_deepest_query_runs_on_a_small_stack_and_a_deeper_one_is_refused(call):
    def outcomes(depth):
        nested = "~(" * (depth // 2) + "pear" + ")" * (depth // 2), "abs(" * depth + "1" + ")" * depth
        for command in [("FT.SEARCH ix", nested[0]), ("FT.AGGREGATE ix * APPLY", nested[1])]:
            try:
                results.append(call(*command)[0])
            except redis.ResponseError as error:
                results.append(str(error))

    results, usual = [], threading.stack_size(128 << 10)
    for depth in 250, 100_000:
        thread = threading.Thread(target=outcomes, args=[depth])
        thread.start()
        thread.join()
    threading.stack_size(usual)
    assert results[:2] == [2, 1]
    assert ("stack overflow" in results[2], "nested deeper" in results[3]) == (True, True)


@pytest.mark.parametrize("seed", range(10))
def test_damaged_commands_get_a_reply_or_an_error_and_never_a_panic(seed):
    call, rng, answered = raw(redlet.Client(protocol=2)), random.Random(seed), 0
    setup, queries = case(seed, ["search", "explain", "aggregate", "apply", "hybrid", "highlight"])
    for command in setup:
        call(*(word.encode("latin-1") for word in command))
    for _, command in queries * 3:
        words = [word.encode("latin-1") for word in command]
        at = rng.choice([2, rng.randrange(2, len(words))])
        words[at] = rng.choice([bytes(damaged(rng, words[at] or b"x")), b"0", b"9223372036854775807", b"nan"])
        with suppress(redis.ResponseError):
            answered += call(*words) is not None
    assert answered > 20


def test_help_gives_a_setting_with_its_other_name(call, engine):
    facts = [b"Description", b"The setting that CONFIG calls search-min-prefix", b"Value", b"2"]
    assert call("FT.CONFIG HELP minprefix") == [[b"MINPREFIX", *facts]]
    assert caller(redlet.Client(engine=engine, protocol=3))("FT.CONFIG HELP minprefix") == {
        b"MINPREFIX": paired(facts)
    }
    assert len(call("FT.CONFIG HELP *")) == len(call("FT.CONFIG GET *"))
