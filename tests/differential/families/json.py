"""JSON documents. They have few names, so that random paths often match."""

import json
import re

from ..replies import in_any_order, is_many, kind, leaves
from ..wire import Many
from .common import EXTREMES, between, mostly

KEY_PREFIXES = {"json": "doc"}
READERS = {"ReJSON-RL": [["JSON.GET"]]}

NAME = mostly(
    list("aabbc"), ["ab", "1", "10", "a b", " a", "", "$", "a-long-member-name", "\xc3\xa9", 'q\\"']
)
INTEGER = mostly(
    between(-1, 3), [127, 128, -129, 256, 40000, 70000, 3 * 10**9, 2**53 + 1, 2**63, 2**64 - 1, EXTREMES], 4
)
FLOAT = [
    ["1.0", "1.5", "0.1", "2.5", "0.0", "-0.0", "0.333251953125", "0.3333333432674408", "131072.0"],
    ["1e2", "1e10", "1E-7", "1e21", "1.7e308", "5e-324", 2**64, lambda draw: draw.uniform(-10, 10)],
]
STRING = [
    "a",
    "b",
    "ab",
    "",
    "1",
    "longer than what is held in place",
    "\xc3\x89",
    '\\n\\"\\\\\\u0001\\u00e9',
]
BROKEN = ["[1,]", '{"a"}', "{a:1}", '"\\ud800"', "1e999", "tru", "[1] 2", "\n [", '"\t"', "01", "[" * 130]
MATCHED = ["a", "^a$", "(?i)A", "[a-b]+", "(", "", "\\\\w", "a|1", "^.$"]
PATH_PIECES = [*".[]()*?@$:,'\"\\ -01a=<>!~&|", "..", "[?(", ")]", "&&", "||", "==", "true", "1.5"]


def some(draw, source, counts):
    return [draw.pick(source) for _ in range(draw.choice(counts))]


def number(draw):
    return draw.pick([INTEGER, INTEGER, FLOAT])


def scalar(draw):
    return draw.pick([number, number, f'"{draw.pick(STRING)}"', ["true", "false", "true", "null"]])


def array(draw, depth):
    element = draw.choice([INTEGER, FLOAT, *[lambda draw: value(draw, depth - 1)] * 3])
    return f"[{','.join(some(draw, element, [0, 1, 2, 3, 3, 5]))}]"


def an_object(draw, depth):
    names = some(draw, NAME, [0, 1, 3, 4, 6])
    if draw.chance(0.03):
        names += "defghijklmnopqrst"
    return "{" + ",".join(f'"{name}":{value(draw, depth - 1 if name < "d" else 0)}' for name in names) + "}"


def value(draw, depth=2):
    return scalar(draw) if depth <= 0 or draw.chance(0.4) else draw.choice([array, an_object])(draw, depth)


def document(draw):
    return draw.choice([an_object, an_object, array])(draw, 3)


def term(draw):
    if draw.chance(0.4):
        return draw.pick(
            [between(0, 3), between(0, 3), "1.5", "1.0", '"a"', "' b'", "true", "null", 2**64 - 1]
        )
    return draw.pick("@@@$"[draw.randrange(4)]) + "".join(some(draw, step, [0, 0, 1, 1, 1, 2]))


def condition(draw):
    if draw.chance(0.15):
        return f"({condition(draw)}{draw.choice(['&&', ' || '])}{condition(draw)})"
    if draw.chance(0.12):
        return f"{term(draw)}=~" + draw.pick([f'"{draw.pick(MATCHED)}"'] * 3 + [term])
    operator = draw.choice(["==", "==", " == ", "!=", "<", "<=", ">", ">=", None])
    return f"{term(draw)}{operator}{term(draw)}" if operator else term(draw)


def step(draw):
    def index():
        return draw.pick(mostly(between(-2, 2), [5, -9, 2**70, EXTREMES], 15))

    def name():
        chosen = draw.pick(NAME)
        return f".{chosen}" if re.fullmatch(r"[a-z\d$-]+", chosen) and draw.chance(0.9) else f'["{chosen}"]'

    forms = {
        name: 40,
        lambda: f"[{index()}]": 12,
        lambda: draw.choice([".*", "[*]"]): 14,
        lambda: ".." + draw.pick(["*", "*", "a", "b", "[0]", "[1]", "[?(@>1)]"]): 14,
        lambda: f"[{index()},{index()}]": 3,
        lambda: f"""["{draw.pick(NAME)}", '{draw.choice("abc")}']""": 3,
        lambda: f"[{draw.pick(['', index()])}:{draw.pick(['', index()])}{draw.pick(['', '', ':', ':2'])}]": 4,
        lambda: f"[?({condition(draw)})]": 9,
    }
    return draw.choices(list(forms), forms.values())[0]()


def path(draw):
    steps = "".join(some(draw, step, [0, 1, 1, 1, 1, 1, 2, 2, 2, 3]))
    text = "$" + steps if draw.chance(0.7) else (steps if draw.chance(0.7) else steps[1:]) or "."
    while draw.chance(0.05):
        at = draw.randint(0, len(text))
        text = text[:at] + draw.pick([PATH_PIECES, PATH_PIECES, ""]) + text[at + draw.randint(0, 1) :]
    return text


def key(draw):
    return draw.key("json")


VALUE = mostly([value, value, number], BROKEN, 30)
INDEX = mostly(between(-4, 4), EXTREMES, 20)
OPERAND = mostly([between(-1, 3), number], VALUE, 20)
INPUT_FORMAT = [["FORMAT", "JSON"], ["FORMAT", "STRING"], ["FORMAT", "EXPAND"]]
LAYOUT = [["INDENT", "\t"], ["newline", "\n"], ["SPACE", " "], ["NOESCAPE"]]
REPLY_FORMAT = [["FORMAT", name] for name in ["EXPAND", "EXPAND", "EXPAND1", "EXPAND1", "STRING", "STRINGS"]]
FLOATS = [["FPHA", name] for name in ["FP16", "BF16", "fp32", "FP64"]]


def maybe(probability, *choices):
    return lambda draw: [draw.pick(word) for word in draw.choice(choices)] if draw.chance(probability) else []


def words(*parts):
    """A tuple holds a source of several words; anything else is the source of one."""
    return lambda draw: [
        word for part in parts for word in (part[0](draw) if isinstance(part, tuple) else [draw.pick(part)])
    ]


def assignment(draw):
    return [key(draw), "$", document(draw)] if draw.chance(0.3) else [key(draw), path(draw), draw.pick(VALUE)]


OPTIONAL_PATH = (maybe(0.9, [path]),)
VALUES_TO_ADD = (lambda draw: some(draw, VALUE, [1, 1, 1, 2, 3]),)
COMMANDS = {
    **{
        f"json.{name}": words(key, OPTIONAL_PATH)
        for name in ["arrlen", "clear", "del", "forget", "objkeys", "objlen", "resp", "strlen", "type"]
    },
    **{f"json.num{name}by": words(key, path, OPERAND) for name in ["incr", "mult", "pow"]},
    "json.arrappend": words(key, path, VALUES_TO_ADD),
    "json.arrindex": words(key, path, [scalar, VALUE], (maybe(0.5, [INDEX], [INDEX, INDEX]),)),
    "json.arrinsert": words(key, path, INDEX, VALUES_TO_ADD),
    "json.arrpop": words(key, (maybe(0.2, *REPLY_FORMAT),), (maybe(0.9, [path], [path, INDEX]),)),
    "json.arrtrim": words(key, path, INDEX, INDEX),
    "json.debug": words(mostly("MEMORY", ["HELP", "DEFRAG_INFO"]), key, OPTIONAL_PATH),
    "json.get": words(
        key,
        *[(maybe(0.15, *LAYOUT),)] * 3,
        (maybe(0.15, *REPLY_FORMAT),),
        OPTIONAL_PATH,
        (maybe(0.15, [path], [path, path]),),
    ),
    "json.merge": words((assignment,), (maybe(0.05, *INPUT_FORMAT),)),
    "json.mget": words(key, (maybe(0.7, [key], [key, key]),), path),
    "json.mset": lambda draw: [word for _ in range(draw.repeats) for word in assignment(draw)],
    "json.set": words(
        (assignment,), (maybe(0.2, ["NX"], ["XX"]),), (maybe(0.2, *FLOATS),), (maybe(0.05, *INPUT_FORMAT),)
    ),
    "json.strappend": words(key, OPTIONAL_PATH, mostly(lambda draw: f'"{draw.pick(STRING)}"', VALUE)),
    "json.toggle": words(key, path),
}
FILL = {"json": lambda draw, key: [["JSON.SET", key, "$", document(draw)]]}


def with_maps_in_any_order(reply, *_):
    if not is_many(reply):
        return reply
    inner = Many(reply.kind, [with_maps_in_any_order(item) for item in reply.items])
    return in_any_order(inner) if reply.kind == "%" else inner


def with_paths_in_any_order(reply, words, _compact):
    """Several paths give an object with a member for each. Only its characters are compared."""
    if not isinstance(reply, bytes):
        return with_maps_in_any_order(reply)
    names = {json.dumps(word, ensure_ascii=False).encode("latin-1") + b":" for word in words[2:]}
    return sorted(reply) if reply[:1] == b"{" and sum(name in reply for name in names) > 1 else reply


def without_sizes(reply, *_):
    return leaves(reply, lambda leaf: kind(leaf) if isinstance(leaf, int) and leaf > 0 else leaf)


RULES = {
    "the order of JSON's hash tables": {
        "json.get": with_paths_in_any_order,
        "json.arrpop": with_maps_in_any_order,
    },
    "JSON's memory": {"json.debug": without_sizes},
}


# Redis 8.8.0 aborts when anything but a number goes into a packed array that has no other element.
def is_number(word):
    return bool(re.fullmatch(r"\s*-?\d[\d.eE+-]*\s*", word))


def ends_in_name(path):
    return bool(re.search(r"""(^[$.]|[\w$]|["']\])$""", path))


def may_replace_sole_element(path, value):
    return not (is_number(value) or ends_in_name(path) or re.search(r"\[[1-9]\]$", path))


def after_a_number(first_value):
    def commands(_draw, words):
        is_safe = len(words) <= first_value or is_number(words[first_value])
        return [words] if is_safe else [["JSON.ARRAPPEND", *words[1:3], "0"], words]

    return commands


SURROUND = {"json.arrappend": after_a_number(3), "json.arrinsert": after_a_number(4)}
REFUSED = {
    "json.set json.mset": lambda w: any(map(may_replace_sole_element, w[2::3], w[3::3])),
    "json.arrtrim": lambda w: str(-(2**63)) in w,
    # Where the result is not a number, Redis answers with an error but leaves null in an array of integers.
    "json.nummultby": lambda w: len(w) == 4 and "e308" in w[3] and not ends_in_name(w[2]),
    "json.numpowby": lambda w: (
        len(w) == 4 and not (re.fullmatch(r"-?[1-9]\d?|0", w[3]) or ends_in_name(w[2]))
    ),
}
