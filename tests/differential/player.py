"""Plays a case on one server, in an order that does not depend on timing."""

from typing import NamedTuple

from . import families
from .cases import LISTENERS, LOGINS, Step
from .catalog import name_of, plain
from .families.server import USERS
from .wire import Connection, Many

# An unknown command gets its error in any state of a connection, and so marks the end of what came before.
MARKER = ("end-of-replies",)
INSPECTOR = "i"
STILL_BLOCKED = "still blocked"
DEFAULTS = {name: str(values[-1]) for name, values in families.SETTINGS.items()}
DEFAULTS |= {"notify-keyspace-events": "", "maxmemory": "0"}
READERS = {
    "string": [["GET"]],
    "list": [["LRANGE", "0", "-1"]],
    "hash": [["HGETALL"], ["HPEXPIRETIME", "FIELDS", "6", *"abc123"]],
    "set": [["SMEMBERS"]],
    "zset": [["ZRANGE", "0", "-1", "WITHSCORES"]],
    "stream": [["XINFO STREAM", "FULL", "COUNT", "0"]],
    "array": [["ARSCAN", "0", str(2**64 - 2)], ["ARNEXT"]],
    **families.READERS,
}


class Exchange(NamedTuple):
    """What came back for the step at `index`. The reply to a blocking command is `late`."""

    index: int
    frames: list
    late: bool = False


class Server:
    def __init__(self, port):
        self.port = port
        self.control = Connection(port)
        self.control.call("HELLO", "3")

    def ask(self, *command):
        return plain(self.control.call(*command))

    def wipe(self):
        commands = [
            ["CONFIG", "SET", *(word for setting in DEFAULTS.items() for word in setting)],
            *(["FLUSHALL"], ["SCRIPT", "FLUSH"], ["FUNCTION", "FLUSH"], ["ACL", "DELUSER", *USERS]),
        ]
        self.control.send(*commands)
        for _ in commands:
            self.control.read()
        if self.control.ended:
            raise ConnectionError(f"the server on port {self.port} is gone: {self.control.ended}")

    def inspection(self):
        """Steps that read all the data that this server now holds."""
        commands = []
        for db in ["0", "1", "2", "15"]:
            self.ask("SELECT", db)
            keys = sorted(self.ask("KEYS", "*"))
            commands += [["SELECT", db], ["KEYS", "*"]]
            self.control.send(*(["TYPE", key] for key in keys))
            for key in keys:
                readers = [*READERS[plain(self.control.read())], ["PEXPIRETIME"], ["OBJECT ENCODING"]]
                commands += [[*name.split(), key, *rest] for name, *rest in readers]
        return [Step(INSPECTOR, tuple(words)) for words in commands]

    def close(self):
        self.control.close()


class Play:
    """One case's connections to one server."""

    def __init__(self, server, blocking):
        server.wipe()
        self.server, self.blocking = server, blocking
        self.connections, self.waiting, self.in_transaction = {}, {}, set()
        self.exchanges = []
        self.played = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for connection in self.connections.values():
            connection.close()

    def run(self, steps):
        """Consecutive steps of one connection go as one pipeline, which keeps a run light."""
        batch = []
        for step in steps:
            name = step.connection
            waits = self.may_block(step)
            alone = waits or name in LISTENERS or name_of(step.words) in LOGINS
            if batch and (alone or name != batch[0].connection):
                self.pipeline(batch)
                batch = []
            if name not in self.connections:
                self.connections[name] = Connection(self.server.port)
            for waiter in [waiter for waiter in self.waiting if name in (waiter, INSPECTOR)]:
                self.release(waiter)
            if waits:
                self.start_waiting(step)
            # CLIENT CACHING holds for one command, which must not be the marker.
            elif name in LISTENERS and name_of(step.words) != "client|caching":
                self.listen(step)
            else:
                batch.append(step)
        if batch:
            self.pipeline(batch)
        for name in list(self.waiting):
            self.release(name)
        return self.exchanges

    def may_block(self, step):
        name, bare = name_of(step.words), len(step.words) == 1
        if name == "multi" and bare:
            self.in_transaction.add(step.connection)
        elif name == "exec" or (name in ("discard", "reset") and bare):
            self.in_transaction.discard(step.connection)
        return name in self.blocking and step.connection not in self.in_transaction

    def record(self, frames):
        self.exchanges.append(Exchange(self.played, frames))
        self.played += 1

    def pipeline(self, steps):
        connection = self.connections[steps[0].connection]
        connection.send(*(step.words for step in steps))
        for _ in steps:
            frames = [connection.read()]
            while isinstance(frames[-1], Many) and frames[-1].kind == ">":
                frames.append(connection.read())
            self.record(frames)

    def listen(self, step):
        connection = self.connections[step.connection]
        connection.send(step.words, MARKER)
        frames = [connection.read()]
        while not (connection.ended or (isinstance(frames[-1], str) and MARKER[0] in frames[-1])):
            frames.append(connection.read())
        self.record(frames if connection.ended else frames[:-1])

    def start_waiting(self, step):
        # Both go in one packet, so once the first is answered the second has been run too.
        connection = self.connections[step.connection]
        connection.send(["CLIENT", "ID"], step.words)
        self.waiting[step.connection] = (self.played, connection.read())
        self.record([])

    def release(self, name):
        index, client_id = self.waiting.pop(name)
        was_blocked = self.server.control.call("CLIENT", "UNBLOCK", str(client_id)) == 1
        frames = [STILL_BLOCKED] * was_blocked + [self.connections[name].read()]
        self.exchanges.append(Exchange(index, frames, late=True))
