"""Runs seeded cases on two servers and gathers the distinct differences."""

import re
import time
from collections import Counter, defaultdict

from . import limits
from .cases import EVENT_CLASSES, CaseBuilder
from .catalog import flags_by_command, name_of, read_catalog
from .compare import differences, transcript
from .draw import Draw
from .families import FILL
from .families.scripts import LIBRARIES
from .player import Play, Server
from .shrink import shrink
from .unrepeatable import relayed
from .wire import SILENT, is_error

# These undo what a case has built up.
RARE = {
    "flushall",
    "flushdb",
    "swapdb",
    "select",
    "reset",
    "function|flush",
    "script|flush",
    "xgroup|destroy",
}


class Tester:
    __test__ = False

    def __init__(self, real_port, other_port, only=(), skip=()):
        """`only` and `skip` name groups or commands, as COMMAND DOCS does."""
        self.real, self.other = Server(real_port), Server(other_port)
        everything = read_catalog(self.real.control)
        known = {word for c in everything.values() for word in (c.name, c.group, c.name.partition("|")[0])}
        if unknown := {*only, *skip} - known:
            raise ValueError(f"no such group or command: {', '.join(sorted(unknown))}")

        def among(command, names):
            return bool({command.name, command.group, command.name.partition("|")[0]} & {*names})

        if "json.get" in everything and "json" not in skip and "array" not in only:
            skip = [*skip, "array"]  # Redis 8.8.0 aborts when a JSON command names an array's key.
        sent = [c for c in everything.values() if limits.is_sent(c) and not among(c, skip)]
        present = flags_by_command(self.other.control)
        self.missing = [c.name for c in sent if c.name not in present and (not only or among(c, only))]
        self.catalog = {c.name: c for c in sent if c.name in present}
        self.blocking = {c.name for c in everything.values() if "blocking" in c.flags}
        self.focus = sorted({c.group for c in self.catalog.values() if not only or among(c, only)})
        if not self.focus:
            raise ValueError("none of those commands is one that the tester sends")
        self.names_by_group = defaultdict(list)
        for c in self.catalog.values():
            if not only or c.group not in self.focus or among(c, only):
                self.names_by_group[c.group] += [c.name] * (1 if c.name in RARE else 4)
        # The search module looks for each key that has gone, which Redis reports as a miss.
        self.event_classes = [
            each.replace("m", "") if "ft.search" in everything else each for each in EVENT_CLASSES
        ]
        self.payloads = self.sample_payloads()
        self.sent = 0
        self.unrepeated = []
        self.successes, self.errors, self.seen = Counter(), Counter(), Counter()
        self.causes = set()

    def sample_payloads(self):
        """Values of each type for RESTORE, and last of all a payload for FUNCTION RESTORE."""
        draw, payloads = Draw(0, self.catalog, []), []
        draw.compact = True
        self.real.wipe()
        for group in draw.typed_groups * 3:
            # A stream's payload has the times of its deliveries, which would change from run to run.
            for words in FILL[group](draw, "sample"):
                if group in self.names_by_group and words[0] != "XREADGROUP":
                    self.real.ask(*map(str, words))
            if self.real.ask("EXISTS", "sample"):
                payloads.append(self.real.control.call("DUMP", "sample").decode("latin-1"))
            self.real.ask("DEL", "sample")
        self.real.ask("FUNCTION", "LOAD", LIBRARIES[0])
        return [*payloads, self.real.control.call("FUNCTION", "DUMP").decode("latin-1")]

    def module_differences(self):
        """For a real server that has all the modules: what the two do not both say of them."""

        def facts(server):
            listed = [f"module {each['name']} {each['ver']}" for each in server.ask("HELLO")["modules"]]
            lines = re.findall(r"module:name=[^\\]*", server.ask("INFO", "modules"))
            return {*listed, *lines, *(f"category {name}" for name in server.ask("ACL", "CAT"))}

        return sorted(facts(self.real) ^ facts(self.other))

    def build_case(self, draw):
        return CaseBuilder(draw, self.names_by_group, self.focus, self.event_classes).build()

    def play(self, server, case):
        with Play(server, self.blocking) as play:
            return play.run(case.steps)

    def run(self, seed, count):
        """Yields a transcript for each new difference, until `count` commands have been compared."""
        number = 0
        while self.sent < count:
            number += 1
            self.case_name = f"seed {seed}, case {number}"
            draw = Draw(f"{seed}/{number}", self.catalog, self.payloads)
            self.case = case = self.build_case(draw)
            with Play(self.real, self.blocking) as play:
                play.run(case.steps)
                inspection = [step for step in self.real.inspection() if draw.knows(step.words)]
                wanted = play.run(inspection)
            if silent := next((each for each in wanted if SILENT in each.frames), None):
                raise ConnectionError(f"real Redis did not answer step {silent.index + 1}")
            self.tally(case, wanted)
            case.steps.extend(inspection)
            yield from self.explain(case, wanted, self.play(self.other, case))

    def tally(self, case, exchanges):
        self.sent += len(case.steps)
        for index, frames, _ in exchanges:
            if index < len(case.steps) and frames and frames != ["+QUEUED"]:
                counter = self.errors if is_error(frames[-1]) else self.successes
                counter[name_of(relayed(case.steps[index].words))] += 1

    def explain(self, case, wanted, gotten):
        for difference in differences(case, wanted, gotten):
            self.seen[difference.signature] += 1
            # The same outline can have several causes, so it gets a few more looks as it recurs.
            if self.seen[difference.signature] in (1, 2, 4, 16, 64):
                yield from self.shrunk(case, difference)
            command = self.catalog.get(difference.name)
            refused = is_error(difference.want) and is_error(difference.got)
            if not (refused or (command and "readonly" in command.flags)):
                return  # The data may have parted ways, so that later differences say nothing new.

    def shrunk(self, case, first):
        signature = first.signature

        def find(steps):
            trial = case._replace(steps=steps)
            wanted = self.play(self.real, trial)
            found = differences(trial, wanted, self.play(self.other, trial))
            difference = next((each for each in found if each.signature == signature), None)
            if difference:
                time.sleep(0.002)  # Lets a reply that depends on the clock show itself.
                if not any(differences(trial, wanted, self.play(self.real, trial))):
                    return trial, wanted, difference
            return None

        found = find(case.steps) and find(shrink(case.steps, find))
        if not found:
            self.unrepeated.append((self.case_name, first))
            self.seen[signature] -= 1
            return
        cause = (signature, *(name_of(relayed(step.words)) for step in found[0].steps[-2:]))
        if cause not in self.causes:
            self.causes.add(cause)
            yield f"# {self.case_name}\n{transcript(*found)}"

    def close(self):
        for server in (self.real, self.other):
            try:
                server.wipe()
            finally:
                server.close()
