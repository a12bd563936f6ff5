"""Values that several families use, and the commands on keys of any type."""

KEY_PREFIXES = {
    "string": "str",
    "bitmap": "bits",
    "hyperloglog": "hll",
    "list": "list",
    "hash": "hash",
    "set": "set",
    "sorted-set": "zset",
    "geo": "geo",
    "stream": "stream",
    "array": "arr",
}
# The year 2100. Deadlines near it are absolute, and so are compared exactly.
FAR_SECONDS = 4_102_444_800
FAR_MS = FAR_SECONDS * 1000

EXTREMES = [2**63 - 1, -(2**63), 2**63 - 2, -(2**63) + 1, 2**62, -(2**62), 2**32, 2**31, -(2**31) - 1]
MALFORMED = [
    *["", "x", "nonsense", " 1", "1 ", "+1", "01", "-0", "1.5", "1e3", "0x10", "nan", "inf", "-inf", "1e400"],
    *["(", "(1", "[a", "-", "+", "*", "$", "a\r\nb", "\xff", -1, -1, 0, 0, 1, 2, -2, 2**63, 2**64, 2**64 - 1],
    *EXTREMES,
]


def mostly(usual, rare, one_in=8):
    return [usual] * (one_in - 1) + [rare]


def between(low, high):
    return lambda draw: draw.randint(low, high)


def long_text(draw):
    sizes = [23, 44, 45, 63, 64] if draw.compact else [45, 64, 65, 130, 300, 4200]
    return draw.choice("ab") * draw.choice(sizes)


def wide(scale):
    """Relative times that rarely repeat: GT and LT between equal ones would depend on the clock."""
    return lambda draw: draw.randint(100, 900_000) * 1000 * scale


INDEX = mostly(between(-4, 5), [between(-40, 40), between(-40, 40), EXTREMES])
COUNT = mostly([1, 1, 2, 2, 3, 5, 10, 1000], [0, 0, -1, -3, EXTREMES])
INTEGER = mostly(between(-5, 20), [127, 128, -4097, 32768, 2**23, 10**12, EXTREMES], 5)
FLOAT = mostly(
    [between(-3, 6), between(-3, 6), "1.5", "-2.25", "0.1", "3.0e2", lambda draw: draw.uniform(-10, 10)],
    ["inf", "-inf", "+inf", "-0", "1e17", "1e21", "1e-7", "1.7e308", "-1.7e308", "5e-324", ".5", 2**53 + 1],
)
NAME = mostly(
    [list("abcdef"), list("abc"), between(1, 5)],
    ["", "A", "ab", "-7", "007", "1.0", 70000, 2**63 - 1, 2**63, "\x00\xfe", "a b", long_text],
)
TEXT = [NAME, NAME, INTEGER, [FLOAT, "hello world", "ohmytext", long_text]]
PATTERN = mostly(
    ["*", "*", "?", "a*", "*1", "[a-c]*", "s*", "*[12]"],
    ["", "[^a]*", "\\a", "[", "[c-a]", "**?", "a\\", "[a\\]]", "[]", "[^]", "[a-", "A"],
    4,
)
DATABASE = mostly([0, 0, 1], [2, 15, 16, -1])
TYPE = ["string", "list", "hash", "set", "zset", "stream", "array", "STRING", "nothing"]
# Only SORT uses this key, so it is always a list and even ties have a repeatable order.
SURELY_A_LIST = "sortable"
SORTED = [SURELY_A_LIST, lambda draw: draw.key(draw.choice(["list", "set", "sorted-set"]))]
LOOKUP = ["str*", "str*", "hash*->a", "hash1->*", "hash*->", "nosort", "#", "*", "list*"]


def payload(draw):
    whole = draw.choice(draw.payloads)
    return whole if draw.chance(0.9) else draw.choice([whole[:-1], whole[1:], whole[:-1] + "?"])


VALUES = {
    "<string>": NAME,
    "<integer>": INDEX,
    "<double>": FLOAT,
    "<pattern>": PATTERN,
    "value": TEXT,
    "count": COUNT,
    "limit": COUNT,
    "offset": mostly([0, 0, 1, 2], INDEX, 4),
    "increment": INTEGER,
    "cursor": mostly(0, [1, 7, 2**64 - 1], 20),
    "timeout": mostly([0, 1000, "500.5"], ["-1", "1e30"], 20),
    "seconds": mostly(wide(1), [0, -1, 2**63 // 1000, 2**48 // 1000, EXTREMES]),
    "milliseconds": mostly(wide(1000), [0, -1, 2**48, EXTREMES]),
    "unix-time-seconds": mostly([FAR_SECONDS + n for n in (0, 1, 500)], [0, 1, -1, 2**46, EXTREMES]),
    "unix-time-milliseconds": mostly(
        [FAR_MS + n for n in (0, 1, 499, 500, 1000)], [0, 1, -1, 2**46 - 1, 2**46, 2**48 - 1, 2**48, EXTREMES]
    ),
    "db": DATABASE,
    "destination-db": DATABASE,
    "scan.type": TYPE,
    "scan.count": mostly(1000, COUNT),
    "sort.key": SORTED,
    "sort_ro.key": SORTED,
    "sort.destination": lambda draw: draw.key("list"),
    "by-pattern": LOOKUP,
    "get-pattern": LOOKUP,
    "restore.ttl": mostly([0, 0, wide(1000), FAR_MS], [-1, 2**63 - 1]),
    "restore.serialized-value": payload,
    "restore.seconds": [0, 1000, -1],
    "frequency": [0, 100, 255, 256],
    "numreplicas": 0,
    "numlocal": 0,
    "wait.timeout": [0, 10, -1],
    "waitaof.timeout": [0, 10, -1],
}
