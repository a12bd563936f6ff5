"""The sparse array type."""

from .common import PATTERN, TEXT, between, mostly

POSITION = mostly(between(0, 14), [between(0, 200), 4095, 4096, 9000, 2**50, 2**64 - 2, 2**64 - 1, -1])

VALUES = {
    "array.index": POSITION,
    "array.start": [0, POSITION],
    "array.end": [20, POSITION],
    "argrep.start": ["-", POSITION],
    "argrep.end": ["+", POSITION],
    "argrep.pattern": [
        PATTERN,
        ["^a", "[0-9]+$", "a|b", "(a", ".", "l{2}", r"\d\.", "(?i)^[[:upper:]]", "[z-a]"],
    ],
    "arring.size": mostly(between(1, 8), [0, -1, 5000]),
}
SETTINGS = {"array-slice-size": [256, 4096], "array-sparse-kmax": [0, 6, 10]}
FILL = {
    "array": lambda draw, key: [
        [*draw.choice([["ARINSERT", key], ["ARSET", key, draw.randint(0, 6)]])]
        + [draw.pick(TEXT) for _ in range(draw.choice([1, 4, 13]))]
    ]
}
