"""Filters and sketches. They are small, so that they fill, grow and collide."""

from ..replies import any_between, is_many, pairs_in_any_order
from .common import NAME, between, mostly
from .time_series import some

ITEM = [between(1, 40), between(1, 12), NAME, lambda draw: f"a longer item, number {draw.randint(1, 99)}"]
RATE = mostly(["0.5", "0.2", "0.01", "0.001", lambda draw: draw.random()], ["1e-30", "0", "1"])
OBSERVATION = mostly(
    [between(1, 12), lambda draw: draw.gauss(5, 3), lambda draw: round(draw.expovariate(0.2), 1)],
    ["-0", "1e300", "-1e300", "inf"],
    200,
)
QUANTILE = [0, 1, "0.5", "0.25", "0.99", lambda draw: draw.random(), lambda draw: draw.randint(0, 20) / 20]
# Any other decay makes the counts random.
DECAYS = ["1", "1e-300"]
CUCKOO_OPTIONS = {"BUCKETSIZE": [1, 2, 3], "MAXITERATIONS": [1, 3, 50], "EXPANSION": [0, 1, 1, 2]}


def several(draw, source, sizes=(1, 2, 5, 20)):
    return [draw.pick(source) for _ in range(draw.choice(sizes))]


def counted(draw):
    return [word for item in several(draw, ITEM) for word in (item, draw.choice([0, 1, 1, 2, 7]))]


def of_key(group, arguments):
    return lambda draw: [draw.key(group), *arguments(draw)]


def bloom_shape(draw):
    growth = draw.choice([[], [], ["EXPANSION", draw.randint(0, 4)], ["NONSCALING"]])
    return [draw.pick(RATE), draw.choice([1, 3, 10, 50]), *growth]


def cuckoo_shape(draw):
    chosen = some(draw, *([0.5, name, values] for name, values in CUCKOO_OPTIONS.items()))
    return [draw.choice([6, 8, 20]), *chosen]


def top_shape(draw):
    return [draw.choice([1, 3, 8]), draw.choice([2, 9, 50]), draw.choice([1, 3]), draw.choice(DECAYS)]


def sketch_merge(draw):
    sources = [draw.key("cms") for _ in range(draw.repeats)]
    weights = ["WEIGHTS", *(draw.choice([1, 2, 3, 0, -1, 10**9]) for _ in sources)]
    return [draw.key("cms"), len(sources), *sources, *weights * draw.chance(0.5)]


def piece(draw):
    size = draw.choice([1, 2, 8])
    return [size + draw.choice([0, 1, 1, 3, 9, 50]), draw.randbytes(size).decode("latin-1")]


def is_large(words):
    return any_between(words[2:], 3000, 2**64)


def described(reply, *_):
    """A script that has this as a map keeps its fields in the order of their addresses."""
    return pairs_in_any_order(reply) if is_many(reply) and len(reply.items) > 2 else reply


KEY_PREFIXES = {"bf": "bloom", "cf": "cuckoo", "cms": "counts", "topk": "top", "tdigest": "digest"}
VALUES = {
    **{f"{group}.{name}": ITEM for group in ("bf", "cf", "cms", "topk") for name in ("item", "items")},
    "bf.capacity": [1, 2, 10],
    "bf.error": RATE,
    "bf.expansion": [0, 1, 2, 3],
    "bf.iterator": [0, 0, 1, 1, 5, 9, 17, 1000],
    "cf.capacity": [3, 4, 10],
    "cf.iterator": [0, 0, 1, 1, 5, 9, 17, 1000],
    "cms.width": [5, 5, 20],
    "cms.depth": [2, 2, 3],
    "cms.error": ["0.4", "0.1", "0.01"],
    "cms.probability": ["0.25", "0.125", "0.01", RATE],
    "cms.increment": mostly(between(0, 9), [2**31, 2**32 - 2, 2**32]),
    "tdigest.compression": [1, 3, 10, 100],
    "tdigest.value": OBSERVATION,
    "tdigest.values": OBSERVATION,
    "tdigest.quantile": QUANTILE,
    "tdigest.low_cut_quantile": [0, "0.1", QUANTILE],
    "tdigest.high_cut_quantile": [1, "0.9", QUANTILE],
    "tdigest.rank": [between(0, 5), between(0, 100)],
    "tdigest.reverse_rank": [between(0, 5), between(0, 100)],
}
COMMANDS = {
    "bf.reserve": of_key("bf", bloom_shape),
    "bf.debug": of_key("bf", lambda _: []),
    "bf.loadchunk": of_key("bf", piece),
    "cf.reserve": of_key("cf", cuckoo_shape),
    "cf.debug": of_key("cf", lambda _: []),
    "cf.compact": of_key("cf", lambda _: []),
    "cf.loadchunk": of_key("cf", piece),
    "cms.merge": sketch_merge,
    "topk.reserve": of_key("topk", top_shape),
    "topk.incrby": of_key("topk", counted),
    "tdigest.add": of_key("tdigest", lambda draw: several(draw, OBSERVATION, (1, 2, 10, 60))),
}
FILL = {
    "bf": lambda draw, key: [["BF.RESERVE", key, *bloom_shape(draw)], ["BF.MADD", key, *several(draw, ITEM)]],
    "cf": lambda draw, key: [
        ["CF.RESERVE", key, *cuckoo_shape(draw)],
        ["CF.INSERT", key, "ITEMS", *several(draw, ITEM, (3, 10, 20))],
    ],
    "cms": lambda draw, key: [["CMS.INITBYDIM", key, 5, 2], ["CMS.INCRBY", key, *counted(draw)]],
    "topk": lambda draw, key: [["TOPK.RESERVE", key, *top_shape(draw)], ["TOPK.INCRBY", key, *counted(draw)]],
    "tdigest": lambda draw, key: [
        ["TDIGEST.CREATE", key, "COMPRESSION", draw.choice([2, 5, 20, 100])],
        ["TDIGEST.ADD", key, *several(draw, OBSERVATION, (1, 3, 30, 200))],
    ],
}
# On Redis DUMP merges what waits in a t-digest, as this does on both.
SURROUND = {
    "dump": lambda draw, words: [*[["TDIGEST.CDF", *words[1:2], 0]] * ("tdigest.cdf" in draw.catalog), words]
}
READERS = {
    "MBbloom--": [["BF.DEBUG"], ["BF.SCANDUMP", "0"], ["BF.SCANDUMP", "1"], ["BF.MEXISTS", *"123456789"]],
    "MBbloomCF": [["CF.DEBUG"], *(["CF.SCANDUMP", str(at)] for at in (0, 1, 9, 17, 33))],
    "CMSk-TYPE": [["CMS.INFO"], ["CMS.QUERY", *"123456789"]],
    "TopK-TYPE": [["TOPK.LIST", "WITHCOUNT"], ["TOPK.COUNT", *"123456789"]],
    "TDIS-TYPE": [["TDIGEST.INFO"], ["TDIGEST.QUANTILE", *(str(n / 8) for n in range(9))]],
}
RULES = {"a map in a script": {"bf.info cf.info cms.info topk.info tdigest.info": described}}
REFUSED = {
    # These would reserve gigabytes.
    "bf.reserve bf.insert cf.insert cf.insertnx cms.initbydim": is_large,
    "tdigest.create tdigest.merge": is_large,
    "topk.reserve": lambda w: is_large(w) or len(w) == 3 or (len(w) == 6 and w[5] not in [*DECAYS, "0", "x"]),
    # Redis reads past the last word.
    "cf.reserve": lambda w: is_large(w) or w[-1].upper() in CUCKOO_OPTIONS,
    # Redis writes past the end of a filter, which has at least four bytes.
    "cf.loadchunk": lambda w: any_between(w[2:3], 6, 999),
    # After a bad increment that is not the last, Redis never finishes its reply.
    "topk.incrby": lambda w: not all(word in ("0", "1", "2", "7") for word in w[3:-1:2]),
}
