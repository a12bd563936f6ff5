"""Which engines have the modules, and how they show them."""

import subprocess
import sys

import pytest
import redis

import redlet

WITHOUT = [{"modules": False}, {"version": "7.4"}, {"version": "8.0", "modules": False}]
WITH = [{}, {"modules": True}, {"version": "8.0"}, {"version": "6.2", "modules": True}]


def client(**options):
    return redlet.Client(engine=redlet.Engine(**options), decode_responses=True, protocol=3)


@pytest.mark.parametrize("options", WITH, ids=str)
def test_an_engine_with_modules_lists_them_alike_everywhere(options):
    r = client(**options)
    listed = r.execute_command("HELLO")["modules"]
    assert {"name": "vectorset", "ver": 1, "path": "", "args": []} in listed
    assert r.module_list() == listed
    in_info = [(module["name"], module["ver"]) for module in r.info()["modules"]]
    assert in_info == [(module["name"], module["ver"]) for module in listed]
    assert r.execute_command("VCARD", "key") == 0


@pytest.mark.parametrize("options", WITHOUT, ids=str)
def test_an_engine_without_modules_has_no_trace_of_them(options):
    r = client(**options)
    assert r.module_list() == r.execute_command("HELLO")["modules"] == []
    assert r.info("modules") == r.config_get("vset-*", "bf-*", "ts-*", "search-*") == {}
    assert not [name for name in r.command_list() if "." in name or name.startswith("V")]
    assert r.acl_cat()[-1] == "scripting"
    with pytest.raises(redis.ResponseError, match="unknown command 'VCARD'"):
        r.execute_command("VCARD", "key")
    for rule in "+vcard", "+@json":
        with pytest.raises(redis.ResponseError, match="Unknown command or category"):
            r.execute_command("ACL SETUSER", "ann", rule)


def test_an_engine_without_modules_refuses_their_data(tmp_path):
    r = client()
    r.vset().vadd("key", [1], "member")
    r.engine.save(tmp_path / "dump.rdb")
    with pytest.raises(ValueError, match="module that this engine does not have"):
        redlet.Engine.load(tmp_path / "dump.rdb", modules=False)
    with pytest.raises(redis.ResponseError, match="Bad data format"):
        client(modules=False).restore("key", 0, r.dump("key"))


def test_a_release_lacks_the_module_commands_that_came_later():
    with pytest.raises(redis.ResponseError, match="unknown command 'VRANGE'"):
        client(version="8.2").execute_command("VRANGE", "key", "-", "+")
    assert client(version="8.4").execute_command("VRANGE", "key", "-", "+") == []


def test_command_docs_name_the_module():
    docs = client().execute_command("COMMAND DOCS", "vcard")["VCARD"]
    assert (docs["group"], docs["module"], docs["since"]) == ("module", "vectorset", "8.0.0")


def test_modules_is_true_or_false():
    with pytest.raises(TypeError, match="modules"):
        redlet.Engine(modules=["json"])


@pytest.mark.redlet(modules=False)
def test_the_marker_takes_modules(redlet_client):
    assert redlet_client.module_list() == []


@pytest.mark.parametrize(
    ("flags", "code"),
    [("", 0), ("--no-modules", 1), ("--redis-version 7.2", 1), ("--redis-version 7.2 --modules", 0)],
)
def test_the_command_line_takes_modules(flags, code):
    run = subprocess.run(
        [sys.executable, "-m", "redlet", *flags.split(), "VCARD", "key"], capture_output=True
    )
    assert run.returncode == code
    assert (b"unknown command" in run.stdout + run.stderr) == bool(code)
