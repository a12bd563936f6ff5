"""Generated programs have the same kinds of outcome with `Client`, under `patch` and over a socket.

Outcomes depend on timing. So a kind counts as a difference only if one side nearly always has it, and the
other never has it in many tries.
"""

import json
import os
import random
import subprocess
import sys
from contextlib import ExitStack

import pytest
from client.behaviour import programs

SEED = int(os.environ.get("BEHAVIOUR_SEED", "1"))
COUNT = int(os.environ.get("BEHAVIOUR_PROGRAMS", "4"))
TRIES = 12
# A server that answers at once, as on a busy machine it may, leaves greenlets no turn in which to race.
RACES = {"update lost", "WatchError", "pool ran out"}
# When a pool runs out, these say only whose partner was the one to be refused.
PARTNERED = {"handed over", "not handed over", "polled in vain"}


class Player:
    def __init__(self, stack, way, library):
        command = [sys.executable, "-W", "ignore", programs.__file__, str(way), library]
        self.process = stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        )
        stack.callback(self.process.kill)

    def kinds(self, program):
        print(json.dumps(program), file=self.process.stdin, flush=True)
        kinds = set(json.loads(self.process.stdout.readline()))
        return kinds - PARTNERED if "pool ran out" in kinds else kinds


def differences(program, one, other, first_of_other):
    first = one.kinds(program)
    only_one, only_other = first - first_of_other - RACES, first_of_other - first
    for _ in range(TRIES):
        if not (only_one or only_other):
            break
        ours, theirs = one.kinds(program), other.kinds(program)
        only_one &= ours - theirs
        only_other &= theirs - ours
    return [f"only here: {kind}" for kind in only_one] + [
        f"only over a socket: {kind}" for kind in only_other
    ]


@pytest.mark.timeout(120 + 10 * COUNT)
@pytest.mark.parametrize(
    "library", ["", "gevent", "eventlet"], ids=["threads and tasks", "gevent", "eventlet"]
)
def test_programs_have_the_same_kinds_of_outcome(server_port, library):
    rng, found, seen = random.Random(f"{SEED} {library}"), [], set()
    with ExitStack() as stack:
        reference = Player(stack, server_port, library)
        players = {way: Player(stack, way, library) for way in ("Client", "patched")}
        for _ in range(COUNT * (1 if library else 3)):
            program = programs.draw(rng, library)
            seen |= (expected := reference.kinds(program))
            for way, player in players.items():
                found += [(way, program, what) for what in differences(program, player, reference, expected)]
    assert found == []
    assert seen
    assert not seen & {"reply given twice", "count lost", "script half run"}
