"""Connections, pub/sub, ACL and the server's own commands."""

from .common import DATABASE, PATTERN, mostly

# Cases log in as the first, and the ACL commands that are drawn from the grammar change the second.
USERS = ["guest", "other"]
CHANNEL = mostly(["a", "a", "ab", "news1"], ["", "*"])
CATEGORY = mostly(
    [
        "read",
        "write",
        "string",
        "list",
        "hash",
        "set",
        "sortedset",
        "stream",
        "keyspace",
        "fast",
        "slow",
        "dangerous",
        "scripting",
        "pubsub",
    ],
    ["all", "nonsense", "READ"],
)
COMMAND = [
    "get",
    "set",
    "del",
    "lpush",
    "zadd",
    "eval",
    "xinfo",
    "xinfo|stream",
    "object|encoding",
    "nonsense",
]
RULE = mostly(
    [
        ["~*", "~str*", "~*1", "%R~*", "%W~*2", "%RW~list*", "allkeys", "resetkeys"],
        ["&*", "&a*", "allchannels", "resetchannels", "on", "nopass", "(+@read ~*2)", "(+@all %W~*)"],
        lambda draw: draw.choice("++-") + "@" + draw.pick(CATEGORY),
        lambda draw: draw.choice("+-") + draw.pick(COMMAND),
    ],
    [
        "off",
        ">pw",
        "<pw",
        "#bad",
        "reset",
        "resetpass",
        "clearselectors",
        "%X~a",
        "(",
        "+select|1",
        "nonsense",
    ],
)
SETTING = ["hash-max-listpack-entries", "zset-max-ziplist-value", "maxmemory", "set-max-*", "nonsense"]
NO_CLIENT = [2**40, 2**41]


def other_command(draw):
    groups = [*draw.groups, "generic", "sorted-set", "stream", "scripting"]
    return draw.command(draw.choice([c.name for c in draw.catalog.values() if c.group in groups]))


def change_setting(draw):
    from . import SETTINGS

    if draw.compact or draw.chance(0.3):
        return draw.choice([["maxmemory", 0], ["maxmemory", "x"], ["nonsense", 1], ["databases", 2]])
    names = draw.choices(list(SETTINGS), k=draw.choice([1, 1, 2]))
    return [word for name in names for word in (name, draw.pick(SETTINGS[name]))]


VALUES = {
    "channel": CHANNEL,
    "shardchannel": CHANNEL,
    "pubsub.pattern": ["a*", "*1", "?", PATTERN],
    "select.index": DATABASE,
    "index1": DATABASE,
    "index2": DATABASE,
    "protover": mostly([2, 3], [1, 4]),
    "connection.username": ["default", "nobody"],
    "server.username": mostly(USERS[1], "nobody"),
    "acl|setuser.username": USERS[1],
    "rule": RULE,
    "category": CATEGORY,
    "bits": [1, 5, 128, 4096, 4097, 0],
    "command-name": COMMAND,
    "parameter": SETTING,
    "client-id": NO_CLIENT,
    "addr": "nowhere:1",
    "laddr": "nowhere:1",
    "old-format": "nowhere:1",
    "prefix": ["str", "s", "list", ""],
    "section": ["server", "keyspace", "nonsense"],
    "lolwut.version": [1, 5],
}
COMMANDS = {
    "config|set": change_setting,
    "command|getkeys": other_command,
    "command|getkeysandflags": other_command,
    "command|docs": lambda draw: [draw.pick(COMMAND)],
    "command|info": lambda draw: [draw.pick(COMMAND) for _ in range(draw.repeats)],
    "acl|dryrun": lambda draw: [USERS[1], *other_command(draw)],
}
FILL = {"server": lambda draw, _key: [["ACL", "SETUSER", USERS[1], draw.pick(RULE), draw.pick(RULE)]]}
