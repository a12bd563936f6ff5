"""Seeded inputs for Lua's conversions and libraries. Text is Latin-1, so any byte can appear."""

import json
import math
import struct

WORDS = ["", "a", "id", "name", "1", "1.5", " 7 ", "0x10", "1e3", "nan", "two words", "x" * 40, "y" * 300]
FIELDS = ["err", "ok", "double", "big_number", "map", "set", "verbatim_string", "format", "string"]
JSON_PIECES = [
    *'{}[],:"\\ \n-+.e0x\0',
    *["true", "null", "nan", "inf", "\\u00e9", "\\ud83d", "\\ude00", "\\n", "01", "1e999"],
]
STRUCT_ITEMS = [
    *"bBhHlLTiIfdxsc<>! ",
    *["i1", "i3", "I7", "i8", "I9", "i16", "c0", "c2", "c5", "!2", "!4", "!16"],
]


def number(rng):
    kind = rng.randrange(8)
    if kind == 0:
        return struct.unpack("d", rng.randbytes(8))[0]
    if kind == 1:
        return rng.choice([-1, 1]) * 2.0 ** rng.randrange(66) + rng.choice([-1, 0, 0, 1, 0.5])
    if kind == 2:
        return rng.randrange(-999, 999) * 10.0 ** rng.randrange(-25, 25)
    if kind == 3:
        return round(rng.uniform(-1e6, 1e6), rng.randrange(10))
    if kind == 4:
        return rng.choice([math.inf, -math.inf, math.nan, -0.0, 5e-324, 0.1, 1 / 3, 99999999999999.5])
    return float(rng.randrange(-40, 300))


def text(rng):
    if rng.random() < 0.6:
        return rng.choice(WORDS)
    return "".join(rng.choice('ab/"\\ \r\n\t\0\x01\x7f\xe9\xff-') for _ in range(rng.randrange(8)))


def number_source(rng):
    return f"tonumber('{number(rng)!r}')"


def text_source(rng):
    return "'" + "".join(f"\\{ord(letter):03}" for letter in text(rng)) + "'"


def scalar_source(rng):
    kind = rng.randrange(5)
    if kind == 0:
        return rng.choice(["true", "false", "nil", "cjson.null"])
    return number_source(rng) if kind < 3 else text_source(rng)


def value_source(rng, depth=3):
    """A Lua expression: a scalar, an array, a table of fields, or a mixture."""
    if depth == 0 or rng.random() < 0.3:
        return scalar_source(rng)
    keys = [
        lambda: "",
        lambda: f"[{text_source(rng)}] = ",
        lambda: f"{rng.choice(FIELDS)} = ",
        lambda: f"[{rng.choice([0, -1, 1, 2, 3, 5, 12, 1.5, 2**31, 'true'])}] = ",
    ]
    keys = rng.sample(keys, rng.choice([1, 1, 1, 2]))
    items = (rng.choice(keys)() + value_source(rng, depth - 1) for _ in range(rng.randrange(6)))
    return "{" + ", ".join(items) + "}"


def document(rng, depth=3):
    """A Python value that JSON, MessagePack and Lua all hold without loss."""
    kind = rng.randrange(6 if depth else 4)
    if kind == 0:
        return rng.random() < 0.5
    if kind == 1:
        return rng.randrange(-(10 ** rng.randrange(14)), 10 ** rng.randrange(14))
    if kind == 2:
        return round(rng.uniform(-1e4, 1e4), rng.randrange(9))
    if kind == 3:
        return text(rng) + rng.choice(["", "", "\u20ac", "\U0001f600"])
    items = [document(rng, depth - 1) for _ in range(rng.randrange(1, 6))]
    return items if kind == 4 else {text(rng): item for item in items}


def damaged(rng, data, pieces):
    """`data` with up to three cuts, insertions or replacements."""
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(data) + 1)
        piece = rng.choice(pieces) if rng.random() < 0.7 else ""
        data = data[:at] + piece + data[at + rng.choice([0, 0, 1, 2, 50]) :]
    return data


def json_text(rng):
    return damaged(rng, json.dumps(document(rng), indent=rng.choice([None, 1])), JSON_PIECES)


def msgpack_data(rng):
    """Bytes that mostly begin values, with lengths small enough to be met."""
    markers = [0, 1, 2, 0x81, 0x82, 0x90, 0x91, 0x93, 0xA0, 0xA1, 0xA3, 0xFF]
    pick = [lambda: rng.choice(markers)] * 6 + [lambda: rng.randrange(0xC0, 0xE0), lambda: rng.randrange(256)]
    return "".join(chr(rng.choice(pick)()) for _ in range(rng.randrange(24)))


def struct_format(rng):
    items = "".join(rng.choices(STRUCT_ITEMS, k=rng.randrange(6)))
    return damaged(rng, items, "y3@") if rng.random() < 0.1 else items
