"""Streams and their consumer groups."""

from .common import COUNT, FAR_MS, NAME, between, mostly

LAST = 2**64 - 1
GROUP = mostly("g1", ["g2", "g2", "nogroup"], 4)
CONSUMER = ["c1", "c1", "c2", "c3"]
IDLE = mostly(0, [500_000, 10**9, -1], 4)


def next_id(draw):
    draw.serial += 1
    return f"{draw.serial + 8}-{draw.pick([0, 0, 1, '*'])}"


ID = mostly(
    lambda draw: f"{draw.randint(1, 9 + draw.serial)}-0",
    [between(0, 12), "0-0", "0-1", "3-1", f"{FAR_MS}-0", f"{LAST}-{LAST}", f"5-{LAST}"],
    5,
)
START = ["-", "-", ID, lambda draw: "(" + draw.pick(ID)]
END = ["+", "+", *START[2:]]


def add(draw):
    """The grammar would choose * half of the time, and after one * no small ID can be added."""
    while True:
        words = draw.arguments("xadd")
        if "*" not in words or draw.chance(0.4 if {"IDMP", "IDMPAUTO"} & set(words) else 0.1):
            return words


def after_a_future_id(draw, words):
    """An automatic ID is repeatable only while the stream's last ID is ahead of the clock."""
    if len(words) < 2 or (words[0] == "XADD" and "*" not in words[2:]):
        return [words]
    return [["XADD", words[1], f"{FAR_MS}-*", "f", "v"], words]


def with_threshold(write):
    def written(draw):
        words = write(draw)
        for at, word in enumerate(words):
            if word == "<threshold>":
                by_id = "MINID" in map(str.upper, words[at - 2 : at])
                words[at] = draw.pick(ID if by_id else [between(0, 9), 100])
        return words

    return written


def fill(draw, key):
    commands = [["XADD", key, f"{n}-0", draw.pick(NAME), n] for n in range(1, draw.choice([2, 5, 9]))]
    for group in ["g1", "g2"][: draw.choice([1, 1, 2])]:
        commands.append(["XGROUP", "CREATE", key, group, draw.pick([0, 0, 0, 2, "$"])])
        commands.append(
            ["XREADGROUP", "GROUP", group, "c1", "COUNT", draw.randint(1, 5), "STREAMS", key, ">"]
        )
    return commands


VALUES = {
    "stream.group": GROUP,
    "stream.consumer": CONSUMER,
    "stream.id": ID,
    "stream.start": START,
    "stream.end": END,
    "stream.threshold": "<threshold>",
    "stream.milliseconds": mostly([0, 500_000], -1, 20),
    "xadd.id": mostly(next_id, ID),
    "xread.id": [ID, ID, 0, "$", "+"],
    "xreadgroup.id": [">", ">", ">", 0, ID],
    "xgroup|create.group": ["g1", "g2", "g3"],
    "xclaim.ms": [0, 700_000, -5],
    "xclaim.unix-time-milliseconds": [1000, FAR_MS, -1],
    "xclaim.count": [0, COUNT],
    "xnack.count": [0, COUNT],
    "min-idle-time": IDLE,
    "lastid": ID,
    "last-id": [ID, next_id],
    # Redis forgets the record of an old ID on a timer.
    "stream-id": mostly(f"{FAR_MS}-0", "500-0"),
    "max-deleted-id": ID,
    "entriesread": between(-2, 10),
    "entries-added": between(-1, 30),
    "pid": mostly(["p1", "p2"], ""),
    "iid": mostly(["i1", "i2", "i3"], ""),
    "idmp-duration": mostly([100, 500, 86_400], [0, 86_401]),
    "idmp-maxsize": mostly([1, 2, 100], [0, 10_001]),
}
COMMANDS = {"xadd": with_threshold(add), "xtrim": with_threshold(lambda draw: draw.arguments("xtrim"))}
SURROUND = {"xadd": after_a_future_id, "xidmprecord": after_a_future_id}
FILL = {"stream": fill}
SETTINGS = {"stream-node-max-entries": [0, 1, 2, 3, 100], "stream-node-max-bytes": [0, 60, 4096]}
