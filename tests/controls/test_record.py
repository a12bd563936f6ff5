import hashlib

import redlet


def test_a_log_holds_what_ran_inside_transactions_and_scripts(redlet_engine):
    r = redlet.Client(engine=redlet_engine, db=2)
    source = b"return redis.call('get', KEYS[1])"
    client_id = r.client_id()
    with redlet_engine.record() as log:
        r.pipeline().set("k", 1).eval(source, 1, "k").execute()
    r.get("too late")
    assert [(entry.args, entry.script) for entry in log] == [
        ((b"MULTI",), None),
        ((b"SET", b"k", b"1"), None),
        ((b"EVAL", source, b"1", b"k"), None),
        ((b"get", b"k"), hashlib.sha1(source).hexdigest()),
        ((b"EXEC",), None),
    ]
    assert {(entry.db, entry.client_id) for entry in log} == {(2, client_id)}


def test_a_log_reads_like_typed_commands_and_hides_passwords(redlet_engine, redlet_client):
    client_id = redlet_client.client_id()
    with redlet_engine.record() as log:
        assert repr(log) == "(no commands)"
        redlet_client.set("two words", b"\xff" + b"x" * 100)
        redlet_client.config_set("masterauth", "secret")
    assert repr(log).splitlines() == [
        f'client {client_id} db 0: SET "two words" "\\xff{"x" * 59}"…',
        f"client {client_id} db 0: CONFIG SET masterauth (redacted)",
    ]


def test_a_bounded_log_keeps_the_last_commands(redlet_engine, redlet_client):
    with redlet_engine.record(last=2) as log:
        for key in "abcde":
            redlet_client.get(key)
    assert [entry.args[1] for entry in log] == [b"d", b"e"]
    assert repr(log).startswith("(3 earlier commands)")
