"""Lists, hashes and sets."""

from .common import COUNT, FLOAT, NAME, SURELY_A_LIST, TEXT, between, mostly

SIGNED_COUNT = [COUNT, between(-6, 6)]


def size(draw):
    return draw.choice([1, 2, 4, 6, 12] if draw.compact else [1, 2, 4, 6, 12, 140])


def members(draw):
    count = size(draw)
    source = between(1, count * 2) if count > 12 or draw.chance(0.3) else NAME
    return [draw.pick(source) for _ in range(count)]


def whatever_the_order(draw, words):
    """With few integers allowed, a stored set's encoding depends on the order of a hash table."""
    return [words] if draw.compact else [["CONFIG", "SET", "set-max-intset-entries", 512], words]


def pop_from_a_copy(draw, words):
    """SPOP leaves a random remainder, so it works on a copy of which only the size is read."""
    if len(words) < 2:
        return [words]
    pop = ["SPOP", "popped", *words[2:]]
    return [["COPY", words[1], "popped"], pop, ["SCARD", "popped"], ["DEL", "popped"]]


VALUES = {
    "lrem.count": between(-2, 2),
    "rank": mostly([1, 2, -1, -2], [0, 2**63 - 1, -(2**63), -(2**63) + 1]),
    "num-matches": [0, COUNT],
    "lpos.len": [0, COUNT],
    "hincrbyfloat.increment": FLOAT,
    "hrandfield.count": SIGNED_COUNT,
    "srandmember.count": SIGNED_COUNT,
    "hscan.count": mostly(1000, COUNT),
    "sscan.count": mostly(1000, COUNT),
}
SURROUND = {"spop": pop_from_a_copy} | dict.fromkeys(
    ["sunionstore", "sinterstore", "sdiffstore"], whatever_the_order
)
FILL = {
    "generic": lambda draw, _key: [["RPUSH", SURELY_A_LIST, *members(draw)]],
    "list": lambda draw, key: [["RPUSH", key, *members(draw)]],
    "set": lambda draw, key: [["SADD", key, *members(draw)]],
    "hash": lambda draw, key: [["HSET", key, *(w for f in members(draw) for w in (f, draw.pick(TEXT)))]],
}
SETTINGS = {
    "list-max-listpack-size": [1, 2, 4, 128, -1, -2],
    "hash-max-listpack-entries": [0, 3, 512],
    # No less than an integer's length: Redis measures the options after HSETEX's fields as values.
    "hash-max-listpack-value": [0, 20, 64],
    "set-max-intset-entries": [0, 3, 512],
    "set-max-listpack-entries": [0, 4, 128],
    "set-max-listpack-value": [0, 4, 64],
}
