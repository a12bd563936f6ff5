import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

import redlet


@pytest.fixture
def shell(tmp_path):
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell.instance(config=config, ipython_dir=str(tmp_path), user_ns={})
    shell.run_line_magic("load_ext", "redlet")
    yield shell
    shell.cleanup()
    InteractiveShell.clear_instance()


@pytest.fixture
def cell(shell):
    """Runs a cell magic, and returns one form of what it displays."""

    def cell(text, form="text/plain"):
        first, _, body = text.partition("\n")
        name, _, line = first.removeprefix("%%").partition(" ")
        with capture_output() as captured:
            shell.run_cell_magic(name, line, body)
        return "".join(output.data[form] for output in captured.outputs)

    return cell


def test_replies_look_as_in_redis_cli_and_the_client_is_made_on_first_use(shell, cell):
    assert "redlet_client" not in shell.user_ns
    assert cell("%%redis\n127.0.0.1:6379> rpush l a 'b c'  # two\r\n\r\nLRANGE l 0 -1\nINCR l") == (
        "redis> rpush l a 'b c'\n(integer) 2\n"
        'redis> LRANGE l 0 -1\n1) "a"\n2) "b c"\n'
        "redis> INCR l\n(error) WRONGTYPE Operation against a key holding the wrong kind of value"
    )
    assert shell.user_ns["redlet_client"].lrange("l", 0, -1) == [b"a", b"b c"]


def test_a_transaction_carries_over_and_leaves_the_client_alone(shell, cell):
    cell("%%redis\nMULTI\nINCR n")
    assert shell.user_ns["redlet_client"].incrby("n", 10) == 10
    assert cell("%%redis\nEXEC") == "redis(TX)> EXEC\n1) (integer) 11"


def test_a_named_connection_trips_a_watch(cell):
    cell("%%redis\nWATCH stock")
    assert cell("%%redis other\nSET stock 0") == "other> SET stock 0\nOK"
    assert cell("%%redis\nMULTI\nDECR stock\nEXEC").endswith("EXEC\n(nil)")


def test_it_follows_the_notebooks_client(shell, cell):
    assert cell("%%redis\nHSET k f old\nHGETALL k").endswith('1) "f"\n2) "old"')
    cell("%%redis\nMULTI")
    engine = redlet.Engine(config={"requirepass": "secret"})
    client = shell.user_ns["redlet_client"] = redlet.Client(
        engine=engine, db=4, password="secret", protocol=3
    )
    client.hset("k", "f", "v")
    assert cell("%%redis\nHGETALL k") == 'redis[4]> HGETALL k\n1# "f" => "v"'


def test_a_blocked_command_is_answered_under_the_cell_that_wakes_it(cell):
    assert "waiting" in cell("%%redis worker\nBLPOP jobs 0")
    with pytest.raises(UsageError, match=r"CLIENT UNBLOCK \d"):
        cell("%%redis worker\nPING")
    assert cell("%%redis\nRPUSH jobs one").endswith('(integer) 1\n\nworker receives:\n1) "jobs"\n2) "one"')
    assert cell("%%redis worker\nBLPOP jobs 0.01").endswith("(nil)")


def test_a_message_shows_under_the_cell_that_publishes_it(cell):
    cell("%%redis reader\nSUBSCRIBE news")
    assert cell("%%redis\nPUBLISH news extra").endswith(
        'reader receives:\n1) "message"\n2) "news"\n3) "extra"'
    )


def test_a_script_comes_with_its_commands_and_the_keys_it_changed(cell):
    cell("%%redis\nMSET {shop}:stock 5 untouched 1")
    script = "redis.call('get', 'untouched') return redis.call('decrby', KEYS[1], ARGV[1])"
    assert cell(f"%%lua {{shop}}:stock , 2\n{script}").splitlines() == [
        "(integer) 3",
        "",
        "The script ran 2 commands",
        "#  command",
        "1  get untouched",
        "2  decrby {shop}:stock 2",
        "",
        "It made 1 change",
        "change   key           type    before  after",
        "changed  {shop}:stock  string  5       3",
    ]


def test_a_failing_script_shows_its_line_and_the_writes_that_stay(cell):
    shown = cell("%%lua k\nredis.call('set', KEYS[1], 'kept')\nreturn keys[1]")
    assert "Line 2 of the script:\n    return keys[1]" in shown
    assert "Hint: names are case-sensitive" in shown
    assert shown.endswith("added   k    string  kept")


@pytest.mark.parametrize("calls", [30, 31, 32, 5000])
def test_a_busy_script_shows_its_last_commands(cell, calls):
    shown = cell(f"%%lua\nfor i = 1, {calls} do redis.call('set', 'n', i) end")
    assert f"The script ran {calls:,} commands" in shown
    assert shown.count(" set n ") == 30
    assert f"{calls:,}  set n {calls}\n" in shown


def test_output_is_bounded_and_every_command_still_runs(shell, cell):
    cell("%%redis\nSETRANGE big 5000000 x")
    shown = cell("%%redis\n50 GET big\n20000 INCR n", "text/html")
    assert len(shown) < 300_000
    assert "cut short" in shown
    assert "more replies" in shown
    assert shell.user_ns["redlet_client"].get("n") == b"20000"


def test_text_stays_text(cell):
    page = cell("%%redis <i>\nECHO <b>\n<u>\nEVAL \"return {ok='<s>\\x1b[2J'}\" 0", "text/html")
    assert not {"<i>", "<b>", "<u>", "<s>", "\x1b"} & {
        page[at : at + size] for at in range(len(page)) for size in (1, 3)
    }
    assert "&lt;s&gt;\\x1b[2J" in page


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("%%redis\nSET ran 1\nSET k “v”", "line 2: “ is a typographic quote"),
        ("%%redis SET ran 1\nPING", "only a connection's name"),
        ("%%lua key,arg\nredis.call('set', 'ran', 1)", "a space on each side of the comma"),
        ("%%lua key , 'arg\nredis.call('set', 'ran', 1)", "unbalanced quote"),
    ],
)
def test_a_cell_that_cannot_be_read_runs_nothing(shell, cell, text, cause):
    client = shell.user_ns["redlet_client"] = redlet.Client()
    with pytest.raises(UsageError, match=cause):
        cell(text)
    assert client.dbsize() == 0


def test_another_kind_of_client_is_refused(shell, cell):
    shell.user_ns["redlet_client"] = "redis://production"
    with pytest.raises(UsageError, match=r"must be a redlet\.Client"):
        cell("%%redis\nFLUSHALL")


def test_it_meets_faults_as_any_client_does(shell, cell):
    cell("%%redis\nSELECT 2\nSET k v")
    engine = shell.user_ns["redlet_client"].engine
    with engine.offline(), pytest.raises(UsageError, match="offline"):
        cell("%%redis\nPING")
    with engine.fail("GET"), pytest.raises(UsageError, match="connection was lost"):
        cell("%%redis\nGET k")
    assert cell("%%redis\nGET k") == 'redis[2]> GET k\n"v"'
