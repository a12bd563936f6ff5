"""What transcripts cannot hold: chance, large sizes, and values that Redis itself would lose."""

import random

import pytest
import redis

import redlet


def test_top_k_finds_the_heavy_hitters_among_many_light_ones(r):
    rng = random.Random(1)
    visits = [f"page{n}" for n in range(2000)] + ["home"] * 500 + ["shop"] * 300 + ["faq"] * 200
    rng.shuffle(visits)
    r.topk().reserve("top", 3, 50, 4, 0.9)
    r.topk().add("top", *visits)
    assert r.execute_command("TOPK.LIST", "top") in (["home", "shop", "faq"], [b"home", b"shop", b"faq"])


def test_a_heavy_rival_wears_a_counter_down_at_the_rate_of_the_decay(r):
    """From a count of 3 at a decay of a half, the three steps take 8, 4 and 2 tries on average."""
    left = []
    for key in range(300):
        r.topk().reserve(key, 1, 1, 1, 0.5)
        r.topk().incrby(key, ["holder", "rival"], [3, 1000])
        left += r.execute_command("TOPK.COUNT", key, "rival")
    assert 1001 - sum(left) / len(left) == pytest.approx(14, abs=2.5)


def test_a_large_filter_is_copied_in_pieces_of_16_megabytes(r):
    r.bf().reserve("big", 0.01, 13_000_000)
    r.bf().madd("big", *range(100))
    position, sizes = 0, []
    while (reply := r.bf().scandump("big", position))[0]:
        position, piece = reply
        sizes.append(len(piece))
        r.bf().loadchunk("copy", position, piece)
    assert sizes[:2] == [73, 2**24]
    assert r.bf().mexists("copy", 0, 99, 100) == [1, 1, 0]


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("BF.RESERVE k 1e-9 1000000000", "Insufficient memory"),
        ("CMS.INITBYDIM k 100000000 6", "Insufficient memory"),
        ("TOPK.RESERVE k 1 100000000 3 0.9", "Insufficient memory"),
        ("TOPK.RESERVE k 4194305", "Insufficient memory"),
        ("TDIGEST.CREATE k COMPRESSION 100000000", "allocation failed"),
    ],
)
def test_a_size_past_the_limit_is_refused(command, error):
    r = redlet.Client()
    with pytest.raises(redis.ResponseError, match=error):
        r.execute_command(*command.split())
    assert r.dbsize() == 0


def test_a_filter_that_cannot_grow_any_more_keeps_what_it_has():
    r = redlet.Client()
    r.cf().reserve("nest", 2**17, expansion=32768, bucket_size=1)
    r.cf().insert("nest", ["wren", "wren"])
    with pytest.raises(redis.ResponseError, match="Insufficient memory"):
        r.cf().add("nest", "wren")
    assert r.cf().count("nest", "wren") == 2


def test_a_bad_increment_ends_the_reply_of_top_k():
    r = redlet.Client()
    r.topk().reserve("top", 3, 8, 2, 0.9)
    first, second = r.execute_command("TOPK.INCRBY", "top", "a", 1, "b", "x", "c", 1)
    assert first is None
    assert "increment must be" in str(second)
    assert r.topk().query("top", "a", "b", "c") == [1, 0, 0]


def test_the_lone_value_of_a_digest_survives_a_dump():
    r = redlet.Client()
    r.tdigest().create("lag")
    r.tdigest().add("lag", [5])
    r.restore("copy", 0, r.dump("lag"))
    r.tdigest().add("copy", [7])
    assert r.tdigest().trimmed_mean("copy", 0, 1) == 6


def test_a_large_digest_of_equal_values_is_compressed():
    r = redlet.Client()
    r.tdigest().create("lag", 100_000)
    r.tdigest().add("lag", [1] * 100_000 + [2])
    assert r.tdigest().quantile("lag", 0.5, 1) == [1, 2]
