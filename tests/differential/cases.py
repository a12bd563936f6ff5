"""Builds a case: a few connections taking turns at commands, transactions, scripts and waits."""

from typing import NamedTuple

from . import families
from .families.common import KEY_PREFIXES
from .families.scripts import RELAYS
from .families.server import RULE, USERS

WORKERS = ["", "", "b", "c"]
WAITERS = ["w", "x", "y"]
# Listeners may get any number of frames for a command. They never start a transaction or block.
NOTIFIED, SUBSCRIBER, GUEST = LISTENERS = ("n", "s", "u")
LISTENING = {"subscribe", "psubscribe", "ssubscribe", "unsubscribe", "punsubscribe", "sunsubscribe"}
LISTENING |= {"client|tracking", "client|caching", "client|trackinginfo", "client|getredir"}
EVENT_CLASSES = ["EA", "EA", "EAnm", "KEA", "EAnmoc", "Eg$", "Klshzt", "ASTIV"]
LENGTH = 80
KEYS = set(KEY_PREFIXES.values())
# Redis sends no reply at all to a failed login while other replies are waiting to be sent.
LOGINS = {"auth", "hello"}
ENDS_TRANSACTION = {"exec", "discard", "reset"}


class Step(NamedTuple):
    connection: str
    words: tuple


class Case(NamedTuple):
    steps: list
    compact: bool


def may_leave_listpacks(steps):
    """SORT unpacks a sorted set, and HINCRBYFLOAT writes a huge number out in hundreds of digits."""
    words = {word for step in steps for word in step.words}
    scans_sorted = "ZSCAN" in words and {"SORT", "SORT_RO"} & words
    return scans_sorted or ("HINCRBYFLOAT" in words and {"1.7e308", "-1.7e308", "1e400"} & words)


class CaseBuilder:
    def __init__(self, draw, names_by_group, focus, event_classes):
        """`focus` has the groups to choose from, and `names_by_group` the commands to draw for each."""
        self.draw, self.names_by_group = draw, names_by_group
        weights = [len(names_by_group[group]) + 5 for group in focus]
        draw.groups = draw.choices(focus, weights, k=draw.choice([1, 1, 2, 3]))
        self.event_classes, self.steps = event_classes, []

    def build(self):
        draw = self.draw
        self.set_up()
        episodes = [self.commands, self.transaction, self.script, self.guest, self.full_memory, self.refill]
        weights = [60, 12, 12, 1.5, 0.5, 4]
        end = len(self.steps) + LENGTH
        while len(self.steps) < end:
            draw.choices(episodes, weights)[0](draw.choice(WORKERS))
        for listener in sorted({step.connection for step in self.steps} & {NOTIFIED, SUBSCRIBER}):
            self.add(listener, ["PING"])
        return Case(self.steps, draw.compact and not may_leave_listpacks(self.steps))

    def add(self, connection, *commands):
        self.steps += [Step(connection, tuple(map(str, words))) for words in commands]

    def has(self, name):
        return name in self.draw.catalog

    def set_up(self):
        draw = self.draw
        if not draw.compact:
            chosen = [name for name in families.SETTINGS if draw.chance(0.6)]
            self.add("", *(["CONFIG", "SET", name, draw.pick(families.SETTINGS[name])] for name in chosen))
        for connection in ["", "b", "w", SUBSCRIBER]:
            if draw.chance(0.4):
                self.add(connection, ["HELLO", 3])
        if "connection" in draw.groups and self.has("client|tracking"):
            mode = draw.choice(
                [[], [], ["OPTIN"], ["OPTOUT"], ["BCAST"], ["BCAST", "PREFIX", "s"], ["NOLOOP"]]
            )
            self.add(SUBSCRIBER, ["HELLO", 3], ["CLIENT", "TRACKING", "ON", *mode])
        if draw.chance(0.5):
            self.add("", ["CONFIG", "SET", "notify-keyspace-events", draw.choice(self.event_classes)])
            self.add(NOTIFIED, ["PSUBSCRIBE", "__*"])
        if self.has("select") and draw.chance(0.2):
            self.leave_first_database()
        typed = [group for group in KEY_PREFIXES if group in self.names_by_group]
        for group in draw.groups:
            self.fill(group, 1)
            self.fill(group, 2)
        for group in draw.sample(typed, min(len(typed), 5 if "generic" in draw.groups else 2)):
            self.fill(group, 1)

    def leave_first_database(self):
        """Parts of Redis look there whichever is selected, so it may be left with keys of the same names."""
        for group in self.draw.groups if self.draw.chance(0.5) else []:
            self.fill(group, 1)
        for connection in sorted({*WORKERS, *WAITERS}):
            self.add(connection, ["SELECT", 1])

    def fill(self, group, number):
        if group in families.FILL:
            key = f"{KEY_PREFIXES.get(group)}{number}"
            self.draw.filled += [key] * (group in KEY_PREFIXES)
            commands = families.FILL[group](self.draw, key)
            self.add("", *(words for words in commands if self.draw.knows(words)))

    def refill(self, _connection):
        self.fill(self.draw.choice(self.draw.groups), self.draw.randint(1, 3))

    def name(self, but=()):
        draw = self.draw
        for _ in range(100):
            group = "generic" if draw.chance(0.08) else draw.choice(draw.groups)
            name = draw.choice(self.names_by_group.get(group) or ["ping"])
            if name not in but:
                return name
        return "ping"

    def drawn(self, name, wrap=lambda words: words):
        """A command with whatever must surround it."""
        words = self.draw.command(name)
        surround = families.SURROUND.get(name)
        commands = surround(self.draw, words) if surround else [words]
        return [wrap(each) if each[0] == words[0] else each for each in commands]

    def commands(self, connection):
        draw = self.draw
        for _ in range(draw.randint(1, 6)):
            name = self.name()
            if name in LISTENING:
                self.add(SUBSCRIBER, draw.command(name))
                if draw.chance(0.3):
                    self.add(SUBSCRIBER, draw.choice([["GET", draw.key()], ["PING", "x"], ["RESET"]]))
            elif "blocking" in draw.catalog[name].flags:
                words = draw.command(name)
                if draw.chance(0.4):
                    self.add(connection, ["DEL", "missing", *(w for w in words if w[:-1] in KEYS)])
                self.add(draw.choice(WAITERS), words)
            else:
                self.add(connection, *self.drawn(name))
                # A transaction left open would part later commands from those that must precede them.
                if name == "multi":
                    self.add(connection, [draw.choice(["EXEC", "DISCARD"])])

    def transaction(self, connection):
        draw = self.draw
        if draw.chance(0.5):
            self.add(connection, ["WATCH", *(draw.key() for _ in range(draw.randint(1, 2)))])
            self.add(draw.choice(WORKERS), *self.drawn(self.name(but=LISTENING | {"multi"})))
        self.add(connection, ["MULTI"])
        for _ in range(draw.choice([0, 1, 2, 2, 4])):
            self.add(connection, *self.drawn(self.name(but=LISTENING | ENDS_TRANSACTION | LOGINS)))
        self.add(connection, ["EXEC" if draw.chance(0.93) else "DISCARD"])

    def script(self, connection):
        if self.has("eval"):
            relay = self.draw.choice(RELAYS[:3] if self.draw.chance(0.85) else RELAYS)
            self.add(connection, *self.drawn(self.name(), lambda words: ["EVAL", relay, 0, *words]))

    def unsurrounded(self):
        """A command that is repeatable even where other commands are refused, and that never waits."""
        draw = self.draw
        blocking = {name for name, command in draw.catalog.items() if "blocking" in command.flags}
        return draw.command(self.name(but={*blocking, *families.SURROUND, "multi", "config|set"}))

    def guest(self, connection):
        if self.has("acl|setuser"):
            draw = self.draw
            rules = [draw.pick(RULE) for _ in range(draw.randint(1, 3))]
            base = draw.choice([["+@all"], ["~*", "&*"], ["+@all", "~*1"]])
            self.add(connection, ["ACL", "SETUSER", USERS[0], "reset", "on", "nopass", *base, *rules])
            self.add(GUEST, ["RESET"], ["AUTH", USERS[0], "any"], *(self.unsurrounded() for _ in range(5)))
            self.add(GUEST, ["RESET"])

    def full_memory(self, connection):
        self.add(connection, ["CONFIG", "SET", "maxmemory", 1])
        self.add(GUEST, *(self.unsurrounded() for _ in range(5)), ["RESET"])
        self.add(connection, ["CONFIG", "SET", "maxmemory", 0])
