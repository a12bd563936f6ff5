"""Draws one command, valid or nearly so, from its grammar and the families' values."""

import random

from . import families, limits
from .catalog import name_of
from .families.common import KEY_PREFIXES, MALFORMED

COUNTERS = {"numkeys", "numfields", "numids"}


class Draw(random.Random):
    """The random choices of one case.

    In a `compact` case no hash or set outgrows its listpack, so even their order is repeatable.
    """

    def __init__(self, seed, catalog, payloads):
        super().__init__(seed)
        self.catalog = catalog
        self.payloads = payloads
        self.compact = self.chance(0.5)
        self.groups, self.filled = [], []
        self.repeats = 1
        self.serial = 0
        # For a family to remember what it has chosen.
        self.notes = {}
        groups = {command.group for command in catalog.values()}
        self.typed_groups = [group for group in KEY_PREFIXES if group in groups]

    def chance(self, probability):
        return self.random() < probability

    def knows(self, words):
        return name_of(words) in self.catalog

    def pick(self, source):
        """One value of a source: a list of sources, a function of this Draw, or the value itself."""
        while not isinstance(source, str | int | float):
            source = source(self) if callable(source) else source[int(self.random() * len(source))]
        return str(source)

    def key(self, group=None):
        """Mostly a key that holds the group's type; sometimes another type's, or none."""
        if self.chance(0.03):
            return self.pick(["missing", "missing", "", "{tag} \xff\x00key"])
        if group not in KEY_PREFIXES or self.chance(0.05):
            if self.filled and self.chance(0.75):
                return self.choice(self.filled)
            group = self.choice(self.typed_groups or ["string"])
        return KEY_PREFIXES[group] + self.pick(["1", "1", "1", "1", "2", "2", "2", "3"])

    def command(self, name):
        """The words of a command that is safe to send; about one in seven has been damaged."""
        command = self.catalog[name]
        while True:
            self.repeats = self.choice([1, 1, 1, 2, 2, 3, 5])
            write = families.COMMANDS.get(name)
            words = [str(word) for word in write(self)] if write else self.arguments(name)
            while self.chance(0.14):
                self._damage(command, words)
            words = [*name.upper().split("|"), *words]
            if limits.allows(name, words):
                return words

    def arguments(self, name):
        """Arguments that follow the command's grammar."""
        command = self.catalog[name]
        return self._sequence(command, command.arguments)

    def _sequence(self, command, arguments):
        parts = []
        for argument in arguments:
            optional = "optional" in argument.get("flags", ())
            if not optional or self.chance(0.35 if len(arguments) > 3 else 0.55):
                parts.append(self._repeated(command, argument))
                if optional and self.chance(0.03):
                    parts.append(self._repeated(command, argument))
        options = [at for at, part in enumerate(parts) if part and part[0] in command.tokens]
        if len(options) > 1 and self.chance(0.1):
            a, b = self.sample(options, 2)
            parts[a], parts[b] = parts[b], parts[a]
        return [word for part in parts for word in part]

    def _repeated(self, command, argument):
        flags, token = argument.get("flags", ()), argument.get("token")
        words = []
        for turn in range(self.repeats if "multiple" in flags else 1):
            if token and (turn == 0 or "multiple_token" in flags):
                words.append(token.lower() if self.chance(0.03) else token)
            words += self._single(command, argument)
        return words

    def _single(self, command, argument):
        kind, name = argument["type"], argument["name"]
        if kind == "pure-token":
            return []
        if kind == "block":
            return self._sequence(command, argument["arguments"])
        if kind == "oneof":
            return self._repeated(command, self.choice(argument["arguments"]))
        if name in COUNTERS:
            return [str(self.repeats)]
        for place in (f"{command.name}.{name}", f"{command.group}.{name}", name, f"<{kind}>"):
            if place in families.VALUES:
                return [self.pick(families.VALUES[place])]
        return [self.key(command.group)]

    def _damage(self, command, words):
        at = self.randrange(len(words) + 1)
        how = self.random()
        if how < 0.2 or not words:
            words.insert(at, self.pick([command.tokens or MALFORMED, command.tokens or "1", MALFORMED]))
        elif how < 0.7:
            words[at - 1] = self.pick(MALFORMED)
        elif how < 0.82:
            del words[at - 1]
        elif how < 0.88:
            del words[at:]
        elif how < 0.94:
            words.insert(at, words[at - 1])
        else:
            other = self.randrange(len(words))
            words[at - 1], words[other] = words[other], words[at - 1]
