"""engine.save and Engine.load."""

import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import redis
from rdb import sample
from rdb.contents import contents
from rdb.real_server import started_on

import redlet
from redlet import _files

HERE = Path(__file__).parent
NO_CHECKSUM = b"\xff" + bytes(8)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")


def held_by(engine):
    return contents(redlet.Client(engine=engine, protocol=3))


def filled(release=(8, 8), **options):
    engine = redlet.Engine(**options)
    sample.fill(redlet.Client(engine=engine), release)
    return engine


def many_keys():
    client = redlet.Client()
    client.mset({f"key:{n}": "x" * 100 for n in range(20_000)})
    return client.engine


def real_redis_started_on(path, real_redis_url):
    with redis.Redis.from_url(real_redis_url) as running:
        return started_on(running.info("server")["executable"], path, "--sanitize-dump-payload", "yes")


@pytest.mark.parametrize("name", sorted(path.stem for path in HERE.glob("*.rdb")))
def test_a_kept_dump_loads_with_equal_contents(name):
    writer, version = name.split("-")
    release = tuple(map(int, version.split("."))) if writer == "redis" else (8, 8)
    loaded, wanted = held_by(redlet.Engine.load(HERE / f"{name}.rdb")), held_by(filled(release))
    if release < (7, 0):
        # Redis 6.2 did not store a stream's counters, so they are worked out from what is there.
        for stream in (side[0, key][0] for side in (loaded, wanted) for key in (b"stream", b"stream:empty")):
            del stream[b"entries-added"], stream[b"max-deleted-entry-id"]
            for group in stream[b"groups"]:
                del group[b"entries-read"], group[b"lag"]
    assert loaded == wanted


@pytest.mark.parametrize("path", sorted(HERE.glob("*.rdb")), ids=lambda path: path.stem)
def test_a_kept_dump_loads_as_it_does_in_real_redis(path, real_redis_url, tmp_path):
    copy = tmp_path / "d.rdb"
    copy.write_bytes(path.read_bytes())
    with real_redis_started_on(copy, real_redis_url) as real:
        assert held_by(redlet.Engine.load(path)) == contents(real)


@pytest.mark.parametrize("release", [(6, 2), (7, 0), (7, 2), (7, 4), (8, 6), (8, 8)])
def test_real_redis_loads_what_each_version_saves(release, real_redis_url, tmp_path):
    path = tmp_path / "d.rdb"
    filled(release, version="{}.{}".format(*release)).save(path)
    with real_redis_started_on(path, real_redis_url) as real:
        assert contents(real) == held_by(redlet.Engine.load(path))


def test_a_saved_engine_loads_unchanged(tmp_path):
    engine = filled()
    engine.save(str(tmp_path / "d.rdb"))
    loaded = redlet.Engine.load(str(tmp_path / "d.rdb"))
    assert held_by(loaded) == held_by(engine)
    assert redlet.Client(engine=loaded).fcall("greet", 0, "you") == b"hi you"


@pytest.mark.parametrize(
    ("version", "header"), [("6.2", 9), ("7.0", 10), ("7.2", 11), ("8.4", 12), ("8.8", 14)]
)
def test_an_engine_saves_in_the_format_of_its_version(version, header, tmp_path):
    redlet.Engine(version=version).save(tmp_path / "d.rdb")
    assert (tmp_path / "d.rdb").read_bytes().startswith(b"REDIS%04d" % header)


def test_keys_that_ran_out_since_the_save_are_not_loaded(tmp_path):
    def key(name, deadline):
        return b"\xfc" + deadline.to_bytes(8, "little") + b"\x00\x01" + name + b"\x01v"

    path = tmp_path / "d.rdb"
    path.write_bytes(
        b"REDIS0012" + key(b"a", int(time.time() * 1000) - 1000) + key(b"b", 2**42) + NO_CHECKSUM
    )
    client = redlet.Client(engine=redlet.Engine.load(path))
    assert (client.dbsize(), client.pexpiretime("b")) == (1, 2**42)


def test_what_a_cluster_node_or_an_eviction_policy_adds_is_passed_over(tmp_path):
    path = tmp_path / "d.rdb"
    path.write_bytes(b"REDIS0012\xf4\x05\x02\x00\xf8\x09\x00\x01a\x01x\xf9\xc8\x00\x01b\x01y" + NO_CHECKSUM)
    assert redlet.Client(engine=redlet.Engine.load(path)).mget("a", "b") == [b"x", b"y"]


WHOLE = (HERE / "redis-8.8.rdb").read_bytes()
REFUSED = {
    "empty": (b"", "cut short"),
    "cut": (WHOLE[:2000], "cut short"),
    "cut in its checksum": (WHOLE[:-1], "cut short"),
    "one changed letter": (WHOLE.replace(b"hello", b"jello"), "checksum does not match"),
    "text": (b"SET greeting hello\r\n", "not an RDB file"),
    "newer": (b"REDIS0015" + NO_CHECKSUM, "version 15, from a newer Redis"),
    "valkey": (b"VALKEY080" + NO_CHECKSUM, "Valkey 9"),
    "module value": (b"REDIS0012\x07\x01k\x81" + bytes(9) + NO_CHECKSUM, "module"),
    "module data": (b"REDIS0012\xf7\x81" + bytes(9) + NO_CHECKSUM, "module"),
    "17th database": (b"REDIS0012\xfe\x10" + NO_CHECKSUM, "database 16"),
    "key twice": (b"REDIS0012" + b"\x00\x01k\x01v" * 2 + NO_CHECKSUM, "same key twice"),
    "endless list": (b"REDIS0012\x01\x01k\x81" + b"\x7f" * 8 + NO_CHECKSUM, "cut short"),
    "compression bomb": (b"REDIS0012\x00\x01k\xc3\x01\x80\x7f\xff\xff\xff\x00" + NO_CHECKSUM, "compressed"),
    "broken function": (b"REDIS0012\xf5\x0f#!lua name=x\n((" + NO_CHECKSUM, "function library"),
    "append-only file": (WHOLE + b"*1\r\n$8\r\nFLUSHALL\r\n", "more follows the end"),
}


@pytest.mark.parametrize(("data", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(data, cause, tmp_path):
    (tmp_path / "bad.rdb").write_bytes(data)
    with pytest.raises(ValueError, match=rf"cannot load .*bad\.rdb: .*{cause}"):
        redlet.Engine.load(tmp_path / "bad.rdb")


def test_an_older_version_refuses_a_newer_file():
    with pytest.raises(ValueError, match=r"version 12, from a newer Redis; this engine reads up to 11"):
        redlet.Engine.load(HERE / "redis-7.4.rdb", version="7.2")


def test_a_missing_file_or_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.rdb"):
        redlet.Engine.load(tmp_path / "absent.rdb")
    with pytest.raises(FileNotFoundError, match=r"absent.d\.rdb"):
        redlet.Engine().save(tmp_path / "absent" / "d.rdb")


def test_saving_over_a_folder_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not a regular file"):
        redlet.Engine().save(tmp_path)


@posix_only
def test_saving_keeps_a_link_and_the_permissions(tmp_path):
    path, link = tmp_path / "d.rdb", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    redlet.Engine().save(link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, path.read_bytes()[:5]) == (True, 0o600, b"REDIS")


@posix_only
@pytest.mark.parametrize("on_full_disk", ["SIG_IGN", "SIG_DFL"], ids=["error", "crash"])
def test_a_save_that_cannot_finish_leaves_the_earlier_file_whole(on_full_disk, tmp_path):
    (tmp_path / "d.rdb").write_bytes(WHOLE)
    program = f"""
import redlet, resource, signal
client = redlet.Client()
client.set("large", bytes(1_000_000))
signal.signal(signal.SIGXFSZ, signal.{on_full_disk})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
client.engine.save({str(tmp_path / "d.rdb")!r})
"""
    child = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (tmp_path / "d.rdb").read_bytes() == WHOLE
    if on_full_disk == "SIG_DFL":
        assert child.returncode == -signal.SIGXFSZ
    else:
        assert "OSError: cannot save" in child.stderr
        assert os.listdir(tmp_path) == ["d.rdb"]


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("stderr", [Terminal, io.StringIO])
def test_progress_shows_only_on_a_terminal_and_is_wiped(stderr, tmp_path, monkeypatch):
    many_keys().save(tmp_path / "d.rdb")
    monkeypatch.setattr(_files, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", shown := stderr())
    redlet.Engine.load(tmp_path / "d.rdb")
    if stderr is Terminal:
        assert shown.getvalue().startswith("\r\x1b[KLoading 'd.rdb': 0%")
        assert shown.getvalue().endswith("%\r\x1b[K")
    else:
        assert shown.getvalue() == ""


def test_ctrl_c_ends_a_save_or_a_load_and_leaves_no_trace(tmp_path, monkeypatch):
    class Interrupting(Terminal):
        def write(self, text):
            if "%" in text:
                signal.raise_signal(signal.SIGINT)

    engine, path = many_keys(), tmp_path / "d.rdb"
    path.write_bytes(WHOLE)
    monkeypatch.setattr(_files, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", Interrupting())
    with pytest.raises(KeyboardInterrupt):
        engine.save(path)
    with pytest.raises(KeyboardInterrupt):
        redlet.Engine.load(path)
    assert (os.listdir(tmp_path), path.read_bytes()) == (["d.rdb"], WHOLE)
