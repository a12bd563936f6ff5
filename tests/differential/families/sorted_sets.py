"""Sorted sets and the geo commands that are built on them."""

from .collections import SIGNED_COUNT, members
from .common import COUNT, FLOAT, INDEX, NAME, mostly

LOW_SCORE = ["-inf", FLOAT, lambda draw: "(" + draw.pick(FLOAT)]
HIGH_SCORE = ["+inf", *LOW_SCORE[1:]]
LOW_NAME = ["-", lambda draw: draw.choice("[(") + draw.pick(NAME)]
HIGH_NAME = ["+", *LOW_NAME[1:]]
LONGITUDE = mostly(lambda draw: round(draw.uniform(12, 15), 5), [0, 180, -180, 179.99, -179.99, 181, 13])
LATITUDE = mostly(lambda draw: round(draw.uniform(37, 39), 5), [0, 85.05112878, -85.05112878, 85, 86, 38])
DISTANCE = mostly([100, 200, 500, 150_000, 600_000], [0, -1, 0.5, 20_000, "inf"])


def in_name_order(draw, words):
    """A range by name is defined only where all scores are equal, so they are made so first."""
    by_name = "LEX" in words[0] or "BYLEX" in map(str.upper, words)
    source = words[2:3] if words[0] == "ZRANGESTORE" else words[1:2]
    if not (by_name and source):
        return [words]
    return [["ZUNIONSTORE", *source, "1", *source, "WEIGHTS", "0"], words]


def ranged(*key_groups):
    def write(draw):
        by, low, high = draw.choice(
            [([], INDEX, INDEX), (["BYSCORE"], LOW_SCORE, HIGH_SCORE), (["BYLEX"], LOW_NAME, HIGH_NAME)]
        )
        bounds, options = [draw.pick(low), draw.pick(high)], by.copy()
        if draw.chance(0.4):
            bounds.reverse()
            options.append("REV")
        if draw.chance(0.4 if by else 0.05):
            options += ["LIMIT", draw.pick([0, 1, INDEX]), draw.pick([COUNT, -1])]
        if draw.chance(0.4 if len(key_groups) == 1 and by != ["BYLEX"] else 0.03):
            options.append("WITHSCORES")
        return [*map(draw.key, key_groups), *bounds, *options]

    return write


def fill_geo(draw, key):
    places = ((draw.pick(LONGITUDE[0]), draw.pick(LATITUDE[0]), name) for name in "abcdef123")
    return [["GEOADD", key, *(word for place in places for word in place)]]


BY_NAME = ["zlexcount", "zrangebylex", "zrevrangebylex", "zremrangebylex"]
COMBINING = ["zunion", "zinter", "zdiff", "zunionstore", "zinterstore", "zdiffstore", "zintercard"]
VALUES = {
    "sorted-set.min": LOW_SCORE,
    "sorted-set.max": HIGH_SCORE,
    **{f"{name}.min": LOW_NAME for name in BY_NAME},
    **{f"{name}.max": HIGH_NAME for name in BY_NAME},
    **{f"{name}.key": lambda draw: draw.key(draw.pick(mostly("sorted-set", "set", 4))) for name in COMBINING},
    "zincrby.increment": FLOAT,
    "weight": FLOAT,
    "zrandmember.count": SIGNED_COUNT,
    "zscan.count": mostly(1000, COUNT),
    "longitude": LONGITUDE,
    "latitude": LATITUDE,
    "radius": DISTANCE,
    "width": DISTANCE,
    "height": DISTANCE,
}
COMMANDS = {"zrange": ranged("sorted-set"), "zrangestore": ranged("sorted-set", "sorted-set")}
SURROUND = dict.fromkeys([*BY_NAME, "zrange", "zrangestore"], in_name_order)
FILL = {
    "sorted-set": lambda draw, key: [
        ["ZADD", key, *(w for m in members(draw) for w in (draw.pick(FLOAT), m))]
    ],
    "geo": fill_geo,
}
SETTINGS = {"zset-max-listpack-entries": [0, 3, 128], "zset-max-listpack-value": [0, 4, 64]}
