"""Vector sets. They stay under 16 dimensions, from where Redis's last bit depends on its processor."""

import json
import re
import struct

from ..replies import after, any_between, is_many, kind, pairs_in_any_order, shape, with_only_kinds_of
from .common import mostly

MEMBER = mostly(list("abcdefg"), ["", "ab", "\x00\xfe", "a" * 30])
BOUND = [lambda draw: draw.choice("[(") + draw.pick(MEMBER)] * 3
OPERAND = [
    ".n",
    ".n",
    ".n",
    ".tag",
    ".tags",
    ".on",
    ".gone",
    0,
    1,
    2,
    "2.5",
    "-1",
    "1e1",
    '"a"',
    "'ab'",
    '"2"',
]
OPERAND += ['""', "null", "[1, 2]", '["a", 3,]', "[]"]
OPERATOR = [
    "and",
    "or",
    "&&",
    "||",
    "==",
    "==",
    "!=",
    "<",
    "<=",
    ">",
    ">=",
    "in",
    "+",
    "-",
    "*",
    "/",
    "%",
    "**",
]
FIELDS = {
    "n": [0, 1, 2, 3, 2.5, -1, "2", None],
    "tag": ["a", "ab", "", 'a"b', "é\n", {"n": "}"}],
    "tags": [[], ["a", 1], [2, [1, []], None, True], [{}]],
    "on": [True, False],
}


def garbled(draw, text):
    """Mostly as it is; sometimes with a character more or less."""
    while draw.chance(0.12):
        at = draw.randrange(len(text) + 1)
        text = text[:at] + draw.choice(["", "", *"\"'\\[]{}(),.:-!e1 \0"]) + text[at + draw.randint(0, 1) :]
    return text


def attributes(draw):
    fields = {name: draw.choice(FIELDS[name]) for name in draw.sample(list(FIELDS), draw.choice([2, 4, 4]))}
    return "" if draw.chance(0.05) else garbled(draw, json.dumps(fields))


def expression(draw, depth=2):
    if depth == 0 or draw.chance(0.2):
        return draw.pick(OPERAND)
    parts = [expression(draw, depth - 1), draw.pick(OPERATOR), expression(draw, depth - 1)]
    return draw.choice(["{}", "{}", "({})", "!({})", "not {}"]).format(
        draw.choice([" ", " ", " ", ""]).join(parts)
    )


def form_of(draw, key):
    """The dimensions of a key's vectors, what comes before one in VADD, and what comes after."""
    forms = draw.notes.setdefault("vector forms", {})
    if key not in forms or draw.chance(0.02):
        size = draw.choice([1, 2, 3, 3, 5, 8, 13])
        before = ["REDUCE", draw.randint(1, size)] if draw.chance(0.2) else []
        form = size, before, draw.choice([[], [], ["Q8"], ["NOQUANT"], ["NOQUANT"], ["BIN"], ["M", 8]])
        forms.setdefault(key, form)
        return form
    return forms[key]


def vector(draw, size):
    whole = draw.chance(0.3)
    values = [draw.randint(-1, 2) if whole else draw.gauss(0, 3) for _ in range(size)]
    return (
        ["VALUES", size, *values]
        if draw.chance(0.6)
        else ["FP32", struct.pack(f"<{size}f", *values).decode("latin-1")]
    )


def some(draw, *options):
    """Each option comes after its probability."""
    chosen = [words for probability, *words in options if draw.chance(probability)]
    return [draw.pick(word) for words in draw.sample(chosen, len(chosen)) for word in words]


def addition(draw, key):
    size, before, settings = form_of(draw, key)
    options = some(
        draw, [0.8, "SETATTR", attributes] if draw.chance(0.9) else [1, "CAS"], [0.1, "EF", [50, 500]]
    )
    return [key, *before, *vector(draw, size), draw.pick(MEMBER), *settings, *options]


def search(draw):
    key = draw.key("vectorset")
    query = ["ELE", draw.pick(MEMBER)] if draw.chance(0.3) else vector(draw, form_of(draw, key)[0])
    options = some(
        draw,
        [0.6, "WITHSCORES"],
        [0.3, "WITHATTRIBS"],
        [0.3, "COUNT", [1, 2, 3, 100]],
        [0.2, "EPSILON", ["0.1", "0.5", "0.75", 1]],
        [0.1, "EF", [100, 1000]],
        [0.6, "FILTER", lambda draw: garbled(draw, expression(draw))],
        [0.1, "FILTER-EF", 1000],
        [0.5, "TRUTH"],
        [0.3, "NOTHREAD"],
    )
    return [key, *query, *options]


def similar(reply, words, _compact):
    """The graph gives equals in a random order, and any of those that tie for the last place."""
    options = {word.upper() for word in words[4:]}
    if "TRUTH" in options or not is_many(reply):
        return reply
    if "WITHSCORES" not in options:
        return [reply.kind, len(reply.items)]
    items = [leaf for item in reply.items for leaf in (item.items if is_many(item) else [item])]
    width = 2 + ("WITHATTRIBS" in options)
    rows = [items[at : at + width] for at in range(0, len(items), width)]
    if any(len(row) != width for row in rows):
        return reply
    return [reply.kind, [row[1] for row in rows], sorted(repr(row) for row in rows if row[1] != rows[-1][1])]


def description(reply, *_):
    """A script that has this as a map keeps its fields in the order of their addresses."""
    return pairs_in_any_order(with_only_kinds_of("+max-level", "+vset-uid")(reply))


def overflows(words):
    """Such a vector has no direction, and Redis then sorts by distances that are not numbers."""
    blobs = [blob.encode("latin-1") for blob in after(words, "FP32") if len(blob) % 4 == 0]
    values = [value for blob in blobs for (value,) in struct.iter_unpack("<f", blob)]
    return any(re.fullmatch(r"-?(inf|\d{16,})", word) for word in words) or not all(
        abs(v) < 1e15 for v in values
    )


KEY_PREFIXES = {"vectorset": "vec"}
VALUES = {
    "vectorset.element": MEMBER,
    "vectorset.json": attributes,
    "vrandmember.count": [0, 1, 2, 20, -1, -5],
    "vrange.start": ["-", *BOUND],
    "vrange.end": ["+", *BOUND],
}
COMMANDS = {"vadd": lambda draw: addition(draw, draw.key("vectorset")), "vsim": search}
FILL = {
    "vectorset": lambda draw, key: [["VADD", *addition(draw, key)] for _ in range(draw.choice([1, 5, 12]))]
}
READERS = {
    "vectorset": [["VRANGE", "-", "+"], ["VINFO"]]
    + [[name, member, *rest] for member in "abc" for name, *rest in (["VEMB", "RAW"], ["VGETATTR"])]
}
RULES = {
    "a vector set's graph has random levels": {
        "vsim": similar,
        "vlinks": kind,
        "vinfo": description,
        "vrandmember": shape,
    }
}
REFUSED = {
    # Redis does not count the attributes that come with CAS.
    "vadd": lambda w: overflows(w) or {"CAS", "SETATTR"} <= {*w},
    # With little effort, what is found depends on the graph.
    "vsim": lambda w: overflows(w) or any_between(after(w, "EF", "FILTER-EF"), 1, 99),
    # Redis would reply without end, or abort.
    "vrandmember": lambda w: any_between(w[2:3], -(2**63), -1000),
}
