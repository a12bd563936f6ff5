"""Time series. Chunks are small and times close, so that buckets, chunks and retention all come into play."""

from itertools import pairwise

from ..replies import after, any_between, is_many, pairs_in_any_order, with_only_kinds_of
from .common import between, mostly

TIME = mostly([between(0, 60), between(0, 200)], [0, 1000, 10**12], 60)
VALUE = mostly(
    [
        between(-3, 9),
        between(1, 4),
        "0.5",
        lambda draw: "nan" if has_nan(draw) else 5,
        lambda draw: round(draw.uniform(-10, 10), draw.randint(1, 17)),
    ],
    ["-0", "1e16", "1e-7", lambda draw: draw.random() * 10.0 ** draw.randint(-25, 25), 12345678901234560],
    20,
)
REDUCERS = [
    "min",
    "max",
    "sum",
    "avg",
    "count",
    "range",
    "std.p",
    "std.s",
    "var.p",
    "var.s",
    "countnan",
    "countall",
]
AGGREGATOR = [*REDUCERS, "first", "last", "last", "twa", "twa", "twa", "AVG"]
POLICY = ["block", "first", "last", "last", "LAST", "min", "max", "sum"]
# Only rules write to these. Among other samples, Redis would put theirs out of order, or reply twice.
ROLLUP = ["rollup1", "rollup2"]
PAYLOAD_START = "\x07\x81M \xc1"
DURATION = [1, 7, 10, 10, 25, 1000]
LABELS = {"kind": ["a", "a", "b"], "room": ["hall", "attic", "Hall"], "n": [1, 2]}
SELECTING = ["kind=a", "kind=(a,b)", "kind=(a,b)", "room=(hall,attic,Hall)", "n=1"]
MATCHER = mostly(
    [*SELECTING, "room=", "room!=", "room!=hall", "n!=(1,3)", "kind!=b"],
    lambda draw: "".join(draw.choices(["kind", "a", "=", "=", "!", "(", ")", ","], k=draw.randint(1, 6))),
)


def has_nan(draw):
    return draw.notes.setdefault("nan in series", draw.chance(0.6))


def some(draw, *options):
    """Each option comes after its probability."""
    return [draw.pick(word) for probability, *words in options if draw.chance(probability) for word in words]


def options(draw, chunk_sizes=(48, 48, 56, 128), ignoring=0.15):
    labels = [word for name, values in LABELS.items() if draw.chance(0.8) for word in (name, values)]
    return some(
        draw,
        [0.25, "RETENTION", [0, 30, 100]],
        [0.4, "ENCODING", ["COMPRESSED", "UNCOMPRESSED", "uncompressed"]],
        [0.8, "CHUNK_SIZE", chunk_sizes],
        [0.7, "DUPLICATE_POLICY", POLICY],
        [ignoring, "IGNORE", [0, 3, 20], [0, 1, "2.5"]],
        [0.85, "LABELS", *labels],
    )


def either(draw):
    return draw.pick(ROLLUP) if draw.chance(0.3) else draw.key("ts")


def with_new_destination(draw, words):
    made = [["DEL", *words[2:3]], ["TS.CREATE", *words[2:3], *options(draw, ignoring=0)]]
    return [*made * any(word in ROLLUP for word in words[2:3]), words]


def samples(draw, key, count):
    times = [int(draw.pick(TIME)) for _ in range(count)]
    times = sorted(times) if draw.chance(0.7) else times
    return [word for time in times for word in (key(), time, draw.pick(VALUE))]


def rule(draw):
    # While the open bucket has only NaN, Redis shows uninitialised memory as its average.
    aggregators = [name for name in AGGREGATOR if name.lower() != "avg" or not has_nan(draw)]
    words = some(draw, [1, "AGGREGATION", aggregators, DURATION], [0.3, [0, 3, 104]])
    draw.notes["weighted rule"] = draw.notes.get("weighted rule") or "twa" in words
    return words


def fill(draw, key):
    compacted = with_new_destination(draw, ["TS.CREATERULE", key, draw.pick(ROLLUP), *rule(draw)])
    added = ["TS.MADD", *samples(draw, lambda: key, draw.choice([1, 4, 12, 40]))]
    return [["TS.CREATE", key, *options(draw)], *compacted * draw.chance(0.6), added]


def span(draw):
    start = draw.choice([0, draw.randint(0, 60), draw.randint(0, 200)])
    return [
        "-" if draw.chance(0.3) else start,
        "+" if draw.chance(0.3) else start + draw.choice([0, 9, 40, 200]),
    ]


def query(draw):
    listed = [AGGREGATOR, AGGREGATOR, lambda draw: ",".join(draw.pick(AGGREGATOR) for _ in range(3))]
    aggregation = some(
        draw,
        [0.3, "ALIGN", ["-", "+", "start", "end", 0, 3, 104]],
        [1, "AGGREGATION", listed, DURATION],
        [0.2, "BUCKETTIMESTAMP", ["-", "+", "~", "start", "mid", "end"]],
    )
    ends = span(draw)
    # Empty buckets are made only where there are few.
    aggregation += ["EMPTY"] * (ends[1] != "+" and draw.chance(0.5))
    filters = some(
        draw,
        [0.3, "LATEST"],
        [0.1, "FILTER_BY_TS", *[between(0, 60)] * 25],
        [0.15, "FILTER_BY_VALUE", ["-inf", 0, 2], ["+inf", 3, 5]],
        [0.25, "COUNT", [1, 2, 5]],
    )
    return [*ends, *filters, *aggregation * draw.chance(0.7)]


def matchers(draw):
    return some(draw, [0.95, SELECTING], [0.3, MATCHER], [0.1, MATCHER])


def filtered(draw):
    shown = draw.choice(
        [[], ["WITHLABELS"], ["SELECTED_LABELS", *draw.sample([*LABELS, "KIND", "ki", "__source__"], 2)]]
    )
    return [*shown, "FILTER", *matchers(draw)]


def several_ranges(draw):
    return [*query(draw), *filtered(draw), *some(draw, [0.5, "GROUPBY", list(LABELS), "REDUCE", REDUCERS])]


def increase(draw):
    amount = draw.pick([1, 2, "0.1", "-2.5", 0])
    return [
        draw.key("ts"),
        amount,
        "TIMESTAMP",
        draw.pick([TIME, between(190, 260)]),
        *options(draw) * draw.chance(0.3),
    ]


def addition(draw):
    sample = samples(draw, lambda: draw.key("ts"), 1)
    return [*sample, *some(draw, [0.3, "ON_DUPLICATE", POLICY]), *options(draw) * draw.chance(0.3)]


def described(reply, *_):
    """Memory is an estimate, and a script that has a map keeps it in the order of its keys' addresses."""
    if not is_many(reply):
        return reply
    items = [in_order(item) if name == "+Chunks" else item for name, item in pairwise([None, *reply.items])]
    return pairs_in_any_order(with_only_kinds_of("+memoryUsage")(reply._replace(items=items)))


def in_order(chunks):
    return [pairs_in_any_order(chunk) for chunk in chunks.items]


def replaces_another_type(words):
    return sum(key.startswith("series") for key in words[1:3]) == 1


def is_misnamed(words):
    """A series with labels, which `replaces_another_type` would not know by its name."""
    return "LABELS" in map(str.upper, words[2:]) and not words[1].startswith(("series", "rollup"))


def restored(draw, words):
    """Redis's label index goes wrong when RESTORE replaces a key with a series, or a series with anything.

    A key that then has another type than its name says would slip past `replaces_another_type`.
    """
    is_series = any(word.startswith(("series", PAYLOAD_START)) for word in words)
    is_stray = any(word.startswith(PAYLOAD_START) for word in words) != "".join(words[1:2]).startswith(
        "series"
    )
    deleted = [["DEL", *words[1:2]]]
    return [*deleted * is_series, words, *deleted * is_stray]


def deletion(draw, words):
    """Redis loses samples when it splits a chunk that has only one, as a deletion may leave it.

    It also gives nonsense for a weighted average whose open bucket a deletion enters and does not empty.
    """
    if draw.notes.get("weighted rule") and words[3:] and words[1] not in ROLLUP:
        words = [*words[:3], "+", *words[4:]]
    return [*(["TS.ALTER", key, "CHUNK_SIZE", 4096] for key in [*words[1:2], *ROLLUP]), words]


def is_out_of_bounds(words):
    """Redis would read past the last word, fill gaps without end, or overflow in its buckets."""
    return words[-1] == "REDUCE" or has_endless_gaps(words) or any_between(words[4:], 2**62, 2**63)


def has_endless_gaps(words):
    return "EMPTY" in map(str.upper, words) and ("+" in words[1:4] or any_between(words[1:4], 2000, 2**64))


KEY_PREFIXES = {"ts": "series"}
COMMANDS = {
    "ts.create": lambda draw: [draw.key("ts"), *options(draw)],
    "ts.alter": lambda draw: [draw.key("ts"), *options(draw, chunk_sizes=[4096, 4800])],
    "ts.add": addition,
    "ts.madd": lambda draw: samples(draw, lambda: draw.key("ts"), draw.choice([1, 3, 10])),
    "ts.incrby": increase,
    "ts.decrby": increase,
    "ts.del": lambda draw: [either(draw), *span(draw)],
    "ts.createrule": lambda draw: [draw.key("ts"), draw.pick(ROLLUP), *rule(draw)],
    "ts.deleterule": lambda draw: [draw.key("ts"), draw.pick(ROLLUP)],
    "ts.get": lambda draw: [either(draw), *some(draw, [0.5, "LATEST"])],
    "ts.info": lambda draw: [either(draw), *some(draw, [0.5, "DEBUG"])],
    "ts.range": lambda draw: [either(draw), *query(draw)],
    "ts.revrange": lambda draw: [either(draw), *query(draw)],
    "ts.queryindex": matchers,
    "ts.mget": lambda draw: [*some(draw, [0.5, "LATEST"]), *filtered(draw)],
    "ts.mrange": several_ranges,
    "ts.mrevrange": several_ranges,
}
SURROUND = {"ts.createrule": with_new_destination, "restore": restored, "ts.del": deletion}
FILL = {"ts": fill}
READERS = {"TSDB-TYPE": [["TS.INFO", "DEBUG"], ["TS.RANGE", "-", "+", "LATEST"]]}
RULES = {"a series' description": {"ts.info": described}}
REFUSED = {
    # These would read the clock.
    "ts.add ts.madd": lambda w: "*" in w or is_misnamed(w),
    "ts.incrby ts.decrby": lambda w: (
        is_misnamed(w) or not any_between(after(w, "TIMESTAMP")[:1], 0, 2**63 - 1)
    ),
    # Redis reads past the last word when the keyword is out of place, and overflows in huge buckets.
    "ts.createrule": lambda w: (
        "AGGREGATION" in [*w[:3], *w[4:]]
        or any(k.startswith("series") for k in w[2:3])
        or any_between(w[5:], 2**62, 2**63)
    ),
    # Redis forgets the labels of a series that replaces another type, and keeps those of one so replaced.
    "rename": replaces_another_type,
    "ts.create": is_misnamed,
    "copy": lambda w: "REPLACE" in map(str.upper, w) and replaces_another_type(w),
    # A smaller size would have Redis split a chunk that may have only one sample.
    "ts.alter": lambda w: any(
        any_between(after(w, "CHUNK_SIZE"), *sizes) for sizes in [(1, 4095), (4801, 2**20)]
    ),
    "ts.range ts.revrange ts.mrange ts.mrevrange": is_out_of_bounds,
}
