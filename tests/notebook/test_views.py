import re
from html.parser import HTMLParser

import pytest

import redlet
from redlet.notebook import changes, commands, keys, race


class Page(HTMLParser):
    """The tags and the table rows in an object's HTML."""

    def __init__(self, shown):
        super().__init__()
        self.tags, self.rows, self.tag = set(), [], None
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.tag = tag
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_data(self, data):
        if self.tag in ("td", "th"):
            self.rows[-1][-1] += data


def text_of(shown):
    return shown._repr_mimebundle_()["text/plain"]


@pytest.fixture
def r():
    r = redlet.Client()
    r.engine.clock.freeze()
    return r


def test_an_engine_is_a_table_of_its_keys(r):
    r.set("string", "two words", ex=90)
    r.rpush("list", "a", '{"b": 1}')
    r.hset("hash", "name", "Zoë")
    r.sadd("set", 2, 1)
    r.zadd("zset", {"a": 1.5})
    r.xadd("stream", {"f": "v"}, id="1-1")
    r.execute_command("ARSET", "array", 7, "x")
    assert Page(r.engine).rows == [
        ["key", "type", "size", "time to live", "preview"],
        ["array", "array", "1 item", "", "[7] x"],
        ["hash", "hash", "1 field", "", "name: Zoë"],
        ["list", "list", "2 items", "", """a, '{"b": 1}'"""],
        ["set", "set", "2 members", "", "1, 2"],
        ["stream", "stream", "1 entry", "", "1-1 {f: v}"],
        ["string", "string", "9 bytes", "1 min 30 s", '"two words"'],
        ["zset", "zset", "1 member", "", "a (1.5)"],
    ]


def test_the_plain_form_lines_up_and_names_databases(r):
    assert text_of(r.engine) == "0 keys"
    r.set("日本", 1)
    redlet.Client(engine=r.engine, db=3).sadd("s", "m")
    assert text_of(r.engine).splitlines() == [
        "2 keys (1 set, 1 string)",
        "db  key   type    size      preview",
        "0   日本  string  1 byte    1",
        "3   s     set     1 member  m",
    ]


def test_keys_can_be_narrowed(r):
    r.mset({"a:1": 1, "a:2": 2, "a:3": 3, "b": 4})
    assert [row[0] for row in Page(keys(r.engine, "a:*", limit=2)).rows[1:]] == ["a:1", "a:2"]
    assert repr(keys(r.engine, db=1)) == "0 keys"
    with pytest.raises(ValueError, match="negative"):
        keys(r.engine, limit=-1)


def test_looking_leaves_no_trace_and_shows_no_expired_key(r):
    r.set("gone", 1, px=1)
    r.set("k", 1)
    r.engine.clock.advance(10)
    with r.engine.record() as log:
        assert [row[0] for row in Page(r.engine).rows[1:]] == ["k"]
    assert len(log) == 0
    assert r.object("idletime", "k") == 10


def test_binary_and_markup_are_shown_as_text(r):
    nasty = b"<img src=x>\xff\x00\x1b\n" + "\u202e".encode()
    snapshot = r.engine.snapshot()
    with r.engine.record() as log:
        r.set(nasty, nasty)
        r.hset("</td><script>", "<b>", "&amp;")
    assert Page(r.engine).rows[1:] == [
        ["</td><script>", "hash", "1 field", "<b>: &amp;"],
        [spelled := '"<img src=x>\\xff\\x00\\x1b\\n\\xe2\\x80\\xae"', "string", "18 bytes", spelled],
    ]
    for shown in r.engine, snapshot, log:
        assert Page(shown).tags <= {"style", "div", "p", "table", "thead", "tbody", "tr", "th", "td"}
        assert text_of(shown).replace("\n", "").isprintable()


def test_much_data_makes_a_small_page(r):
    snapshot = r.engine.snapshot()
    with r.engine.record() as log:
        r.eval("for i = 1, 100000 do redis.call('set', 'k' .. i, i) redis.call('rpush', 'a', i) end", 0)
        r.set(b"b" * 10**6, b"\xff" * 10**6)
        r.xadd("c", dict.fromkeys(range(10_000), "v"))
    for shown in r.engine, snapshot, log:
        assert len(Page(shown).rows) == 31
        assert len(shown._repr_html_()) < 15_000
    assert text_of(r.engine).startswith("100,003 keys (100,001 string, 1 list, 1 stream)")
    assert Page(r.engine).rows[2][-1] == '"' + "\\xff" * 20 + '"…'
    assert "and 99,973 more" in text_of(snapshot)


def test_a_snapshot_shows_each_kind_of_change(r):
    r.mset({"changed": 1, "removed": 2, "retimed": 3, "retyped": 4, "same": 5})
    r.set("expired", 6, ex=5)
    r.hset("field", "f", "v")
    snapshot = r.engine.snapshot()
    r.mset({"changed": 9, "same": 5, "added": 7})
    r.delete("removed", "retyped")
    r.rpush("retyped", 4)
    r.engine.clock.advance(10)
    r.expire("retimed", 60)
    r.execute_command("HEXPIRE", "field", 60, "FIELDS", 1, "f")
    assert Page(snapshot).rows == [
        ["change", "key", "type", "before", "after"],
        ["added", "added", "string", "", "7"],
        ["changed", "changed", "string", "1", "9"],
        ["expired", "expired", "string", "6  [TTL 5 s]", ""],
        ["new field TTL", "field", "hash", "f: v", "f: v"],
        ["removed", "removed", "string", "2", ""],
        ["new TTL", "retimed", "string", "3", "3  [TTL 1 min]"],
        ["changed", "retyped", "string → list", "4", "4"],
    ]
    assert len(Page(changes(snapshot, "re*")).rows) == 4
    r.engine.restore(snapshot)
    assert text_of(snapshot) == "Since the snapshot: 0 changes"


def test_the_order_inside_a_set_or_a_hash_is_no_change(r):
    r.sadd("s", "a", "b")
    r.hset("h", mapping={"a": 1, "b": 2})
    r.rpush("l", "a", "b")
    snapshot = r.engine.snapshot()
    r.flushall()
    r.rpush("l", "b", "a")
    r.hset("h", mapping={"b": 2, "a": 1})
    r.sadd("s", "b", "a")
    assert Page(snapshot).rows[1:] == [["changed", "l", "list", "a, b", "b, a"]]


def test_a_change_deep_in_a_value_is_what_gets_shown(r):
    r.hset("hash", mapping=dict.fromkeys(range(1000), "old"))
    r.rpush("list", *range(100))
    r.sadd("set", *range(100))
    r.set("string", "é" * 100 + "old")
    r.zadd("zset", {f"m{n}": n for n in range(100)})
    r.xadd("stream", {"f": "v" * 60, "g": "w" * 60}, id="1-1")
    r.xgroup_create("stream", "g", "0")
    snapshot = r.engine.snapshot()
    r.hset("hash", 900, "new")
    r.lset("list", 98, "new")
    r.sadd("set", 100)
    r.set("string", "é" * 100 + "new")
    r.zincrby("zset", 0.5, "m90")
    r.xreadgroup("g", "c", {"stream": ">"})
    assert [row[3:] for row in Page(snapshot).rows[1:]] == [
        ["… 900: old", "… 900: new"],
        ["… 98, 99", "… new, 99"],
        ["…  [100 members]", "… 100  [101 members]"],
        [
            "… group g (read to 0-0, consumers 0, pending 0)",
            "… group g (read to 1-1, consumers 1, pending 1)",
        ],
        ["… ééééééold", "… éééééénew"],
        ["… m90 (90)", "… m90 (90.5)"],
    ]


def test_a_log_shows_a_scripts_commands_under_it(r):
    with r.engine.record() as log:
        r.set("k", "a b")
        r.eval("redis.call('del','k')", 0)
    assert [row[2] for row in Page(log).rows] == [
        "command",
        'SET k "a b"',
        "EVAL \"redis.call('del','k')\" 0",
        "  ↳ del k",
    ]
    assert re.match(r"3 commands, the last 1 shown\n.*\n3 ", repr(commands(log, limit=1)))


def test_an_element_added_just_past_the_preview_is_shown(r):
    r.rpush("list", "a" * 30, "b" * 30)
    snapshot = r.engine.snapshot()
    r.rpush("list", "new")
    assert Page(snapshot).rows[1][3:] == ["…  [2 items]", "… new  [3 items]"]


def increment(r):
    r.set("<n>", int(r.get("<n>") or 0) + 1)


def test_a_race_has_a_column_for_each_task():
    with pytest.raises(redlet.RaceFound) as caught:
        redlet.explore(increment, increment, check=lambda r: r.get("<n>") == b"2")
    headings, *rows = Page(caught.value).rows
    assert headings == ["#", *caught.value.tasks, "sent by"]
    assert ["".join(row[1:3]) for row in rows] == ["GET <n> → (nil)"] * 2 + ["SET <n> 1 → OK"] * 2
    assert {bool(row[1]) for row in rows[:2]} == {True, False}
    assert all('r.set("<n>"' in row[3] for row in rows)
    assert text_of(caught.value).endswith(f"schedule={caught.value.schedule!r}")
    assert [row[0] for row in Page(race(caught.value, limit=2)).rows] == ["#", "1", "…", "4"]


def test_a_clean_search_shows_its_verdict():
    report = redlet.explore(lambda r: r.incr("a"), lambda r: r.incr("b"))
    assert text_of(report) == report.reason


@pytest.mark.parametrize(
    ("view", "wanted"),
    [(keys, "an engine"), (changes, "snapshot"), (commands, "record"), (race, "explore")],
)
def test_a_view_of_the_wrong_object_says_what_it_takes(view, wanted):
    with pytest.raises(TypeError, match=f"{wanted}.*not Client"):
        view(redlet.Client())


def test_a_database_that_does_not_exist_is_not_shown_as_empty():
    with pytest.raises(ValueError, match="from 0 to 15, not 16"):
        keys(redlet.Engine(), db=16)
