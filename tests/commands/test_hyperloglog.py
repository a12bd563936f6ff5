"""HyperLogLogs too large for a transcript. The counts and digests are those of real Redis."""

import pytest


@pytest.mark.parametrize(
    ("size", "count", "digest"),
    [
        (1000, 1001, b"c16e8f6ebbe0c74e"),
        (5000, 4985, b"7523b6a5eeb06080"),
        (100000, 99565, b"eafd18a9dc5f55de"),
    ],
)
def test_the_count_and_the_bytes_are_those_of_redis(r, size, count, digest):
    r.pfadd("h", *range(size))
    assert r.pfcount("h") == count
    assert r.execute_command("DIGEST", "h") == digest
