"""What is never sent, and why. Tests elsewhere cover these commands."""

import re

from . import families
from .families.common import SURELY_A_LIST
from .families.server import USERS
from .replies import after, any_between

NEVER_SENT = {
    "it connects to another server": "migrate replicaof slaveof failover",
    "it makes the connection a replica's": "sync psync replconf",
    "it reads or writes a file": "save bgsave bgrewriteaof config|rewrite acl|load acl|save "
    "module|load module|loadex module|unload",
    "it can stop or stall the server": "shutdown debug client|pause script|debug pfselftest",
    "it breaks the pairing of commands with replies": "quit monitor client|reply",
    "it belongs to clustering": "trimslots restore-asking",
    "it samples the server's own load": "hotkeys|start hotkeys|stop hotkeys|get hotkeys|reset",
    **families.NEVER_SENT,
}
NEVER_SENT_GROUPS = {"cluster", "sentinel"}
# Any other command that the server flags as `admin` is left out, including those of a newer release.
HARMLESS_ADMIN = re.compile(
    r"acl\|(deluser|dryrun|getuser|list|log|setuser|users)|client\|(kill|list|no-evict|unblock|unpause)"
    r"|config\|(get|resetstat|set)|(latency|slowlog)\|.*|module\|list|lastsave|pfdebug|role"
)

SOON = 100_000


def is_sent(command):
    listed = any(command.name in names.split() for names in NEVER_SENT.values())
    harmful = "admin" in command.flags and not HARMLESS_ADMIN.fullmatch(command.name)
    is_untaught = command.module and command.group not in families.FILL
    return not (listed or harmful or is_untaught or command.group in NEVER_SENT_GROUPS)


def ends_soon(words):
    """A time this short could run out during the case, on one server and not on the other."""
    return any_between(words, 1, SOON - 1)


def retries_at_once(words):
    """Redis runs such a reader again each millisecond, so whether it has recreated its consumer is chance."""
    return bool(after(words, "BLOCK")) and any_between(after(words, "CLAIM"), -(2**63), 0)


def is_large_offset(words):
    return any_between(words, 200_000, 2**32 - 1)


def is_short_timeout(word):
    return bool(re.fullmatch(r"[+ ]?(0?\.\d+|[12](\.\d*)?|\de-\d+)", word))


def is_answered_twice(words):
    """With GET, Redis sends both the old value and an error about a malformed digest."""
    return "GET" in map(str.upper, words) and any(len(word) != 16 for word in after(words, "IFDEQ", "IFDNE"))


def keeps_unordered_elements(words):
    options = {word.upper() for word in words}
    if "BY" not in options or words[1] == SURELY_A_LIST:
        return False
    if "ALPHA" in options and {"STORE", "LIMIT"} & options:
        return True
    return (
        "LIMIT" in options
        and not words[1].startswith("zset")
        and any("*" not in w for w in after(words, "BY"))
    )


def names_a_client(words):
    return any_between(words, 1, 2**31 - 1)


REFUSED = {
    # These would allocate up to 512 MB, or reply without end.
    "setrange setbit": lambda w: is_large_offset(w[2:3]),
    "bitfield": lambda w: is_large_offset(w[2:]) and is_large_offset(after(w[1:], *bit_types(w))),
    "srandmember hrandfield zrandmember": lambda w: any_between(w[2:3], -(2**63) + 1, -1000),
    "argetrange arring arlastitems": lambda w: any_between(w[2:4], 20_000, 2**40),
    "lolwut": lambda w: any_between(w, 100, 2**64),
    # These would depend on how fast the servers run.
    "expire pexpire setex psetex hexpire hpexpire restore": lambda w: ends_soon(w[2:3]),
    "getex hsetex hgetex increx": lambda w: ends_soon(after(w, "EX", "PX")),
    "msetex": lambda w: ends_soon(after(w, "EX", "PX", "EXAT", "PXAT")),
    "set": lambda w: ends_soon(after(w, "EX", "PX")) or is_answered_twice(w),
    "xread xreadgroup": lambda w: ends_soon(after(w, "BLOCK", "CLAIM")) or retries_at_once(w),
    "xclaim xautoclaim": lambda w: ends_soon(w[4:5] + after(w, "IDLE")),
    "xpending": lambda w: ends_soon(after(w, "IDLE")),
    "blpop brpop blmove brpoplpush bzpopmin bzpopmax": lambda w: is_short_timeout(w[-1]),
    "blmpop bzmpop": lambda w: any(map(is_short_timeout, w[1:2])),
    "wait waitaof": lambda w: any_between(w[1:-1], 1, 2**63),
    # These would keep some of the ties that BY leaves in the order of a hash table.
    "sort sort_ro": keeps_unordered_elements,
    # Redis copies a line break into this error, which splits the reply in two.
    "function|list": lambda w: any("\n" in word for word in w),
    # redlet's sizes end at 2**63 - 1.
    "config|set": lambda w: any_between(w, 2**63, 2**64),
    # These would list the server's own port and folder, and the commands of clustering and modules.
    "config|get": lambda w: "*" in w,
    "command|info": lambda w: len(w) == 2,
    # These would cut off the tester's own connections, or outlast the case.
    "acl|setuser": lambda w: w[2:3] not in ([], [USERS[1]]),
    "acl|deluser": lambda w: "default" in w,
    "client|kill": lambda w: (
        names_a_client(w) or (len(w) > 3 and not {"ID", "ADDR"} & {*map(str.upper, w[2::2])})
    ),
    "client|unblock client|tracking": names_a_client,
    **families.REFUSED,
}
REFUSED_BY_NAME = {name: rule for names, rule in REFUSED.items() for name in names.split()}


def bit_types(words):
    return [word.upper() for word in words if re.fullmatch(r"[iuIU]\d+", word)]


def allows(name, words):
    rule = REFUSED_BY_NAME.get(name)
    return not (rule and rule(list(words)))
