"""A value of each module type, with a command that changes it and one that shows the change."""

import shlex
from typing import NamedTuple


class Sample(NamedTuple):
    """In a command, KEY stands for the key."""

    type: str
    making: list
    write: str
    read: str
    before: object
    after: object
    category: str | None
    event: str | None = None
    copies: bool = False


SAMPLES = {
    "json": Sample(
        "ReJSON-RL",
        ["""JSON.SET KEY $ '{"name":"Wren","crew":["Ada",null,1.5],"trips":3}'"""],
        "JSON.ARRAPPEND KEY .crew true",
        "JSON.GET KEY .crew",
        b'["Ada",null,1.5]',
        b'["Ada",null,1.5,true]',
        "json",
        event="json.arrappend",
        copies=True,
    ),
    "bloom": Sample(
        "MBbloom--",
        ["BF.RESERVE KEY 0.001 2", "BF.MADD KEY ash elm fir"],
        "BF.ADD KEY yew",
        "BF.MEXISTS KEY ash fir yew",
        [1, 1, 0],
        [1, 1, 1],
        "bloom",
    ),
    "cuckoo": Sample(
        "MBbloomCF",
        ["CF.INSERT KEY ITEMS wren wren lark"],
        "CF.ADD KEY wren",
        "CF.COUNT KEY wren",
        2,
        3,
        "cuckoo",
    ),
    "count_min": Sample(
        "CMSk-TYPE",
        ["CMS.INITBYDIM KEY 50 3", "CMS.INCRBY KEY tea 4 milk 2"],
        "CMS.INCRBY KEY tea 1",
        "CMS.QUERY KEY tea milk",
        [4, 2],
        [5, 2],
        "cms",
    ),
    "top_k": Sample(
        "TopK-TYPE",
        ["TOPK.RESERVE KEY 2 50 4 0.9", "TOPK.ADD KEY a a b"],
        "TOPK.INCRBY KEY b 5",
        "TOPK.LIST KEY WITHCOUNT",
        [b"a", 2, b"b", 1],
        [b"b", 6, b"a", 2],
        "topk",
    ),
    "t_digest": Sample(
        "TDIS-TYPE",
        ["TDIGEST.CREATE KEY", "TDIGEST.ADD KEY 10 20 40.5"],
        "TDIGEST.ADD KEY 99",
        "TDIGEST.QUANTILE KEY 0 1",
        [b"10", b"40.5"],
        [b"10", b"99"],
        "tdigest",
    ),
    "time_series": Sample(
        "TSDB-TYPE",
        ["TS.CREATE KEY LABELS kind heat", "TS.MADD KEY 1 7 KEY 2 8"],
        "TS.ADD KEY 5 9",
        "TS.RANGE KEY 2 +",
        [[2, b"8"]],
        [[2, b"8"], [5, b"9"]],
        "timeseries",
        event="ts.add",
        copies=True,
    ),
    "vector_set": Sample(
        "vectorset",
        ["""VADD KEY VALUES 2 1 0 east SETATTR '{"n":1}'""", "VADD KEY VALUES 2 0 1 north"],
        "VADD KEY VALUES 2 1 1 between",
        "VSIM KEY ELE east",
        [b"east", b"north"],
        [b"east", b"between", b"north"],
        None,
    ),
    "suggestions": Sample(
        "trietype0",
        ["FT.SUGADD KEY harbour 2 PAYLOAD north", "FT.SUGADD KEY hull 1"],
        "FT.SUGADD KEY harp 9",
        "FT.SUGGET KEY har",
        [b"harbour"],
        [b"harp", b"harbour"],
        "search",
    ),
}


def words(command, key="key"):
    return [key if word == "KEY" else word for word in shlex.split(command)]


def run(client, command, key="key"):
    """The reply in RESP2, unless the client has a callback for the command."""
    return client.execute_command(*words(command, key))


def make(client, sample, key="key"):
    for command in sample.making:
        run(client, command, key)
