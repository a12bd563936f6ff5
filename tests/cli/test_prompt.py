"""The prompt, on a pseudo-terminal."""

import os
import stat

import pexpect
import pytest
import redis

CTRL_C, CTRL_D, UP = "\x03", "\x04", "\x1b[A"


class Terminal:
    def __init__(self, command, history):
        settings = {"TERM": "xterm", "REDLET_HISTFILE": str(history), "PROMPT_TOOLKIT_NO_CPR": "1"}
        self.child = pexpect.spawn(
            command[0], command[1:], env=os.environ | settings, encoding="utf-8", timeout=30
        )
        self.child.delaybeforesend = None

    def shows(self, *texts):
        for text in texts:
            self.child.expect_exact(text)

    def type(self, keys, *then):
        self.child.send(keys)
        self.shows(*then)

    def client(self):
        self.child.expect(r"(redis://[\d.:]+)\s")
        return redis.Redis.from_url(self.child.match[1], protocol=2)

    def exit_code(self):
        self.child.expect(pexpect.EOF)
        return self.child.wait()


@pytest.fixture
def start(redlet_command, tmp_path):
    terminals = []

    def start(*options, history=tmp_path / "history"):
        terminals.append(Terminal([*redlet_command, *options], history))
        return terminals[-1]

    yield start
    for terminal in terminals:
        terminal.child.close(force=True)


@pytest.fixture
def terminal(start):
    terminal = start()
    terminal.shows("redlet>")
    return terminal


def test_the_prompt_shows_the_database_and_an_open_transaction(terminal):
    terminal.type("select 2\r", "OK", "redlet[2]>")
    terminal.type("multi\r", "OK", "redlet[2](TX)>")
    terminal.type("incr n\r", "QUEUED", "redlet[2](TX)>")
    terminal.type("half a line", "line")
    terminal.type(CTRL_C, "\n", "redlet[2](TX)>")
    terminal.type("exec\r", "1) (integer) 1", "redlet[2]>")
    terminal.type(CTRL_D)
    assert terminal.exit_code() == 0


def test_hints_and_completion(terminal):
    terminal.type('set "my key" found\r', "OK", "redlet>")
    terminal.type("getran\t", "key start end")
    terminal.type(" my\t", 'key"')
    terminal.type(" 0 -1\r", '"found"')


def test_a_pasted_transcript_runs_line_by_line(terminal):
    terminal.type(
        "\x1b[200~redis> INCR n\r\n(integer) 7\r\nredis> INCRBY n 41\r\n\x1b[201~\r", "(integer) 42"
    )


def test_bad_input_is_explained_and_the_prompt_goes_on(terminal):
    terminal.type('set k "v\r', "(error) unbalanced quote", "redlet>")
    terminal.type("exists k\r", "(integer) 0")


def test_history_outlives_the_prompt_and_keeps_no_password(start, terminal, tmp_path):
    terminal.type("incrby n 41\r", "(integer) 41", "redlet>")
    terminal.type("AUTH hunter2\r", "(error)", "redlet>")
    terminal.type("config set requirepass hunter2\r", "OK", "redlet>")
    terminal.type(CTRL_D)
    assert terminal.exit_code() == 0
    assert "hunter2" not in (tmp_path / "history").read_text()
    assert stat.S_IMODE((tmp_path / "history").stat().st_mode) == 0o600
    again = start()
    again.shows("redlet>")
    again.type(UP, "incrby n 41")
    again.type("\r", "(integer) 41")


def test_it_works_where_history_cannot_be_saved(start, tmp_path):
    terminal = start(history=tmp_path / "missing" / "history")
    terminal.shows("redlet>")
    terminal.type("ping\r", "PONG")


def test_ctrl_c_ends_a_script_and_keeps_the_data(start):
    terminal = start("--listen", "0", "-n", "1", "--config", "busy-reply-threshold=10")
    with terminal.client() as other:
        terminal.shows("redlet[1]>")
        terminal.type("eval \"redis.call('set', 'k', 'kept') while true do end\" 0\r")
        with pytest.raises(redis.ResponseError, match="BUSY"):
            while True:
                other.get("k")
    terminal.type(CTRL_C, "(interrupted)", "redlet[1]>")
    terminal.type("get k\r", '"kept"')


def test_a_blocked_command_is_woken_by_another_program_or_by_ctrl_c(start):
    terminal = start("--listen", "0")
    with terminal.client() as other:
        terminal.shows("redlet>")
        terminal.type("2 blpop queue 0\r")
        other.rpush("queue", "first")
        terminal.shows('2) "first"')
        while not other.info("clients")["blocked_clients"]:
            pass
        terminal.type(CTRL_C, "(interrupted)", "redlet>")
        other.rpush("queue", "second")
        terminal.type("lpop queue\r", '"second"')


def test_messages_are_printed_as_they_come_until_ctrl_c(start):
    terminal = start("--listen", "0")
    with terminal.client() as other:
        terminal.shows("redlet>")
        terminal.type("subscribe news\r", "redlet(subscribed mode)>")
        assert other.publish("news", "extra") == 1
        terminal.shows('3) "extra"', "redlet(subscribed mode)>")
        terminal.type(CTRL_C, "redlet>")
        assert other.publish("news", "unheard") == 0
        terminal.type("monitor\r", "redlet(monitor mode)>")
        other.set("k", "v")
        terminal.shows('"SET" "k" "v"')
