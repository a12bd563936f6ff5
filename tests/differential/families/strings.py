"""Strings, bitmaps and HyperLogLogs."""

from .common import EXTREMES, FLOAT, INTEGER, TEXT, between, mostly

# The first two are the digests of "a" and "1".
DIGEST = ["e6c632b61e964e1f", "65cd25028f98f158", "E6C632B61E964E1F", "0" * 16, "abc", "z" * 16]
BIT_OFFSET = mostly(between(0, 70), [between(0, 3000), -1, 2**32, 2**63 - 1])
BIT_TYPE = mostly(["u8", "i8", "u4", "i5", "u1", "i16", "u63", "i64"], ["u64", "i0", "i65", "I8", "8"], 25)
FIELD_OFFSET = mostly([between(0, 40), "#0", "#1", "#3"], ["#-1", "#", -1, 2**32, f"#{2**62}"], 25)
BIT = mostly([0, 1, 1], [2, -1], 20)


def fill_hyperloglog(draw, key):
    return [["PFADD", key, *(draw.randrange(5000) for _ in range(draw.choice([0, 3, 3, 20, 300])))]]


VALUES = {
    "string.value": [TEXT, INTEGER],
    "ifeq-value": ["a", "1", TEXT],
    "ifne-value": ["a", "1", TEXT],
    "ifdeq-digest": DIGEST,
    "ifdne-digest": DIGEST,
    "decrement": INTEGER,
    "incrbyfloat.increment": FLOAT,
    "increx.integer": INTEGER,
    "lowerbound": mostly(between(-10, 5), [FLOAT, EXTREMES], 4),
    "upperbound": mostly(between(0, 25), [FLOAT, EXTREMES], 4),
    "setrange.offset": mostly(between(0, 12), [50, 5000, -1, 2**32, 2**63 - 1]),
    "bitmap.offset": BIT_OFFSET,
    "bitfield.offset": FIELD_OFFSET,
    "bitfield_ro.offset": FIELD_OFFSET,
    "bitfield.value": [INTEGER, between(-300, 300)],
    "bitfield.increment": [INTEGER, between(-300, 300)],
    "encoding": BIT_TYPE,
    "bit": BIT,
    "setbit.value": BIT,
    "hyperloglog.element": [TEXT, between(0, 10**6)],
    "pfdebug.subcommand": mostly(["ENCODING", "DECODE", "TODENSE"], ["GETREG", "nonsense"], 30),
}
FILL = {
    "string": lambda draw, key: [["SET", key, draw.pick([TEXT, INTEGER, "a", "1"])]],
    "bitmap": lambda draw, key: [
        ["SET", key, "".join(draw.choices("\x00\xff\xff\x0f\x80a", k=draw.choice([1, 3, 9, 50])))]
    ],
    "hyperloglog": fill_hyperloglog,
}
SETTINGS = {"hll-sparse-max-bytes": [0, 30, 200, 3000]}
