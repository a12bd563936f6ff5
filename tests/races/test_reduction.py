"""The search must reach exactly the outcomes that trying every order reaches.

The scenarios are generated. Every order is tried without any of explore's code: a task is a generator of
commands, and each order is played from the start on a plain engine.
"""

import os
import random

import pytest

import redlet
from redlet import _native

SCENARIOS = int(os.environ.get("RACE_SCENARIOS", "6"))
MODEL = redlet.Connection(engine=redlet.Engine(), socket_timeout=None)
KEYS = ["a", "b", "c"]
MOVE_IF_SET = "if redis.call('exists', KEYS[1]) == 1 then return redis.call('append', KEYS[2], 'm') end"

# X and Y stand for keys, and V for a value that names the task.
FAMILIES = {
    "strings": [
        *("GET X", "SET X V", "SET X V NX", "APPEND X V", "DEL X", "MGET X Y", "RENAME X Y", "COPY X Y"),
        *("GETDEL X", "MSETNX X V Y V", "script"),
    ],
    "keyless": ["SET X V", "DEL X", "GET X", "DBSIZE", "FLUSHALL", "MOVE X 1", "SWAPDB 0 1", "SETNX X V"],
    "watches": ["watch", "watch", "GET X", "SET X V", "DEL X", "SETNX X V", "FLUSHDB"],
    "time": [
        *("SET X V EX 3", "GET X", "EXPIRE X 3", "TTL X", "PERSIST X", "DEL X", "SETNX X V", "DBSIZE"),
        *("advance", "advance", "watch"),
    ],
    "blocking": ["BLPOP X 0", "BLPOP X Y 0", "RPUSH X V", "RPUSH X V V", "BLMOVE X Y LEFT LEFT 0", "LLEN X"],
    "timeouts": ["BLPOP X 3", "BLPOP X Y 5", "RPUSH X V", "advance", "advance", "LPOP X"],
    "sets": ["SADD X V 1 2", "SPOP X", "SCARD X", "SMOVE X Y 1", "SREM X 1", "SUNIONSTORE X X Y"],
    "streams": [
        *("XADD s * f V", "XREADGROUP GROUP g V COUNT 1 STREAMS s >", "XPENDING s g", "XLEN s"),
        *("XREADGROUP GROUP g V BLOCK 0 STREAMS s >", "XACK s g 1-1", "XAUTOCLAIM s g V 0 0 JUSTID"),
        *(
            "XGROUP CREATECONSUMER s g V",
            "XGROUP SETID s g 0",
            "XGROUP DELCONSUMER s g v0",
            "XTRIM s MAXLEN 0",
        ),
    ],
    "scripts": ["script", "cached", "cached", "SCRIPT FLUSH", "SET X V", "GET X"],
}


def generate(family, seed):
    rng = random.Random(f"{family} {seed}")

    def steps(task):
        names = dict(zip("XY", rng.sample(KEYS[: rng.choice([2, 2, 3])], 2), strict=True), V=f"v{task}")
        match rng.choice(FAMILIES[family]):
            case "watch":
                return [[["WATCH", names["X"]]], [["MULTI"], ["APPEND", names["Y"], names["V"]], ["EXEC"]]]
            case "script":
                return [[["EVAL", MOVE_IF_SET, 2, names["X"], names["Y"]]]]
            case "cached":
                return [[["EVALSHA", redlet.Client().script_load(MOVE_IF_SET), 2, names["X"], names["Y"]]]]
            case line:
                return [[[names.get(word, word) for word in line.split()]]]

    def program(task, length):
        made = []
        while len(made) < length:
            made += steps(task)
        # A step marked True is left out if the reply before it was empty, so that tasks branch.
        return [(rng.random() < 0.25, step) for step in made[:length]]

    lengths = rng.choice([(3, 3), (4, 3), (2, 2, 2), (3, 2, 1), (2, 1, 1, 1)])
    return [program(task, length) for task, length in enumerate(lengths)]


def steps_of(program, replies):
    for conditional, step in program:
        if not (conditional and replies and replies[-1] in ("(nil)", "(integer) 0")):
            yield step


def prepare(r, family):
    r.engine.clock.freeze()
    if family == "streams":
        r.xadd("s", {"f": "v"}, id="1-1")
        # IDs after this one do not depend on the time.
        r.execute_command("XSETID", "s", "99999999999999-0")
        r.xgroup_create("s", "g", 0)
    elif family in ("blocking", "timeouts"):
        r.rpush("a", "first")
    elif family == "sets":
        r.sadd("a", 1, 2, 3, 4)
    else:
        r.set("a", "first", ex=3 if family == "time" else None)


def contents(r):
    return tuple((r.dump(key), r.ttl(key)) for key in KEYS), r.exists("s") and repr(r.xpending("s", "g"))


def play(programs, family, order):
    """Returns the tasks that can go on after `order`, and the outcome so far."""
    r = redlet.Client(engine=redlet.Engine(seed=0))
    prepare(r, family)
    links = [_native.Link(r.engine) for _ in programs]
    replies = [[] for _ in programs]
    runners = [steps_of(*pair) for pair in zip(programs, replies, strict=True)]
    upcoming = [next(runner, None) for runner in runners]
    waiting = set()
    for task in order:
        if task is None:
            r.engine.clock.advance(1)
        elif upcoming[task] == [["advance"]]:
            r.engine.clock.advance(2)
            upcoming[task] = next(runners[task], None)
        else:
            links[task].feed(b"".join(MODEL.pack_commands(upcoming[task])))
            waiting.add(task)
        for other in sorted(waiting):
            links[other].poll()
            if links[other].has_news():
                waiting.remove(other)
                replies[other].append(last_reply(links[other].take))
                upcoming[other] = next(runners[other], None)
    ready = [task for task, step in enumerate(upcoming) if step and task not in waiting]
    if not ready and waiting and family == "timeouts":
        ready = [None]
    return ready, "blocked" if waiting else (tuple(map(tuple, replies)), contents(r))


def last_reply(read):
    return _native.read_answers(read(1 << 16))[-1].numbered().decode()


def by_every_order(programs, family, order=()):
    ready, outcome = play(programs, family, order)
    return set().union(*(by_every_order(programs, family, (*order, task)) for task in ready)) or {outcome}


def by_exploring(programs, family):
    outcomes, replies = set(), [[] for _ in programs]

    def setup(r):
        prepare(r, family)
        for own in replies:
            own.clear()

    def task_of(program, own):
        def task(r):
            link = r.engine._open_socket(MODEL, False)
            for step in steps_of(program, own):
                if step == [["advance"]]:
                    r.engine.clock.advance(2)
                else:
                    link.sendall(b"".join(MODEL.pack_commands(step)))
                    own.append(last_reply(link.recv))

        return task

    def check(r):
        outcomes.add((tuple(map(tuple, replies)), contents(r)))

    try:
        assert redlet.explore(
            *map(task_of, programs, replies), setup=setup, check=check, max_pause=0
        ).complete
    except redlet.RaceFound as error:
        assert "blocked for ever" in error.reason, error
        return {"blocked"}
    return outcomes


@pytest.mark.filterwarnings("ignore:no task sent a command")
@pytest.mark.parametrize("family", FAMILIES)
def test_the_search_reaches_the_outcomes_of_every_order(family):
    most_outcomes = 0
    for seed in range(SCENARIOS):
        programs = generate(family, seed)
        expected = by_every_order(programs, family)
        # The search stops at the first order that blocks.
        assert by_exploring(programs, family) == ({"blocked"} if "blocked" in expected else expected), (
            programs
        )
        most_outcomes = max(most_outcomes, len(expected))
    assert most_outcomes > 2


def test_tasks_on_separate_keys_need_one_schedule():
    def counting(key):
        return lambda r: [r.incr(key) for _ in range(10)]

    report = redlet.explore(*map(counting, KEYS), check=lambda r: r.mget(KEYS) == [b"10"] * 3)
    assert (report.schedules, report.complete) == (1, True)


def test_writes_to_one_key_need_every_order():
    def append(r):
        r.rpush("list", 1)
        r.rpush("list", 2)

    assert redlet.explore(*[lambda r: append(r) for _ in range(3)]).schedules == 90
    assert redlet.explore(append, append, append).schedules == 90 / 6


def test_equal_reads_in_a_row_get_every_order():
    seen, outcomes = [], set()

    def read(r):
        seen[:] = [r.get("k") for _ in range(8)]

    redlet.explore(read, lambda r: r.set("k", 1), check=lambda r: outcomes.add(seen.count(None)))
    assert outcomes == set(range(9))
