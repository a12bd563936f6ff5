"""The tester for two clusters whose slots are dealt alike. Each case goes to the primary of one shard."""

from contextlib import closing
from itertools import count

from redis.crc import key_slot

from .cases import KEYS, Step
from .player import READERS, Server
from .tester import Tester
from .wire import Connection

# They count the real replicas that happen to have caught up.
LEFT_OUT = ["wait", "waitaof"]
# Their dumps show what a command that changes nothing may leave, and what Redis does not replicate either.
READS = {
    "+zset": READERS["zset"],
    "+hash": [["HLEN"], ["HMGET", *"abc123"], READERS["hash"][1]],
    "+stream": [["XRANGE", "-", "+"], ["XINFO GROUPS"]],
}


def read_shards(port):
    """Each shard's slots, and the ports of its primary and replicas."""
    with closing(Connection(port)) as connection:
        ranges = sorted(each.items for each in connection.call("CLUSTER", "SLOTS").items)
    shards = [(range(first, last + 1), [node.items[1] for node in nodes]) for first, last, *nodes in ranges]
    Connection.names.update({f"127.0.0.1:{ports[0]}": f"shard-{n}" for n, (_, ports) in enumerate(shards)})
    return shards


def tags_in(slots):
    return (f"{{{number}}}" for number in count() if key_slot(str(number).encode()) in slots)


def contents(port, databases):
    """All that a node holds, which may be a replica."""
    with closing(Connection(port)) as node:
        node.call("READONLY")
        data = {"functions": node.call("FUNCTION", "DUMP")}
        for db in databases:
            node.call("SELECT", db)
            for key in (key.decode("latin-1") for key in node.call("KEYS", "*").items):
                reads = [*READS.get(node.call("TYPE", key), [["DUMP"]]), ["PEXPIRETIME"]]
                data[f"{key} in {db}"] = [node.call(*name.split(), key, *rest) for name, *rest in reads]
        return data


def unlike(replica, primary, databases=("0",)):
    below, above = contents(replica, databases), contents(primary, databases)
    return sorted(key for key in below | above if below.get(key) != above.get(key))


class ClusterTester(Tester):
    def __init__(self, real_port, other_port, only=(), skip=()):
        real, other = read_shards(real_port), read_shards(other_port)
        self.slots = [slots for slots, _ in real]
        if self.slots != [slots for slots, _ in other]:
            raise ValueError("the two clusters have dealt their slots differently")
        first = next(n for n, slots in enumerate(self.slots) if key_slot(b"sample") in slots)
        super().__init__(real[first][1][0], other[first][1][0], only, [*skip, *LEFT_OUT])
        self.pairs = [
            (self.real, self.other) if n == first else (Server(real[n][1][0]), Server(other[n][1][0]))
            for n in range(len(real))
        ]
        self.replicas = {ports[0]: ports[1:] for _, ports in other}

    def build_case(self, draw):
        """Most keys share a slot. Some are in another slot of that shard, and some in another shard."""
        shard = draw.randrange(len(self.slots))
        self.real, self.other = self.pairs[shard]
        own = tags_in(self.slots[shard])
        tags, renamed = [next(own), next(own), next(tags_in(self.slots[shard - 1]))], {}

        def rename(word):
            if not (word == "missing" or (word[:-1] in KEYS and word[-1].isdigit())):
                return word
            return renamed.setdefault(word, draw.choices(tags, [92, 5, 3])[0] + word)

        case = super().build_case(draw)
        return case._replace(steps=[Step(s.connection, tuple(map(rename, s.words))) for s in case.steps])

    def explain(self, case, wanted, gotten):
        for replica in self.replicas[self.other.port]:
            # A key may run out between two looks.
            if unlike(replica, self.other.port) and (keys := unlike(replica, self.other.port)):
                yield f"# {self.case_name}: a replica differs from its primary in {', '.join(keys)}"
        yield from super().explain(case, wanted, gotten)

    def close(self):
        Connection.names.clear()
        for pair in self.pairs:
            self.real, self.other = pair
            super().close()
