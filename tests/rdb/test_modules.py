"""Dump files with the data of every module. Those in modules/ are never rewritten."""

import json
import random
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
import redis
from modules.samples import SAMPLES, make, run
from rdb.contents import raw
from rdb.real_server import started_on
from rdb.test_fuzz import NO_CHECKSUM, ROUNDS, damaged

import redlet
from redlet.notebook import keys

KEPT = sorted((Path(__file__).parent / "modules").glob("*.rdb"))
INDEX = "FT.CREATE boats ON JSON PREFIX 1 json SCHEMA $.name AS name TEXT $.trips AS trips NUMERIC"
DEADLINE = 4_102_444_800


def fill(client, names=tuple(SAMPLES)):
    for name in names:
        make(client, SAMPLES[name], name)
        client.expireat(name, DEADLINE)
    if "suggestions" in names:
        run(client, INDEX)


def check(client, names=tuple(SAMPLES)):
    assert sorted(client.keys()) == sorted(name.encode() for name in names)
    if "suggestions" in names:
        assert run(client, "FT.SEARCH boats '@name:wren @trips:[3 3]' NOCONTENT") == [1, b"json"]
    for name in names:
        sample = SAMPLES[name]
        assert (run(client, sample.read, name), client.expiretime(name)) == (sample.before, DEADLINE)
        run(client, sample.write, name)
        assert run(client, sample.read, name) == sample.after


def loaded(path):
    return redlet.Client(engine=redlet.Engine.load(path), protocol=2)


@pytest.mark.parametrize("name", ["redis-8.8", "redlet-0.2"])
def test_a_kept_dump_loads_whole_and_is_saved_whole(name, tmp_path):
    path = Path(__file__).parent / "modules" / f"{name}.rdb"
    check(loaded(path))
    redlet.Engine.load(path).save(tmp_path / "d.rdb")
    check(loaded(tmp_path / "d.rdb"))


def test_a_dump_with_indexes_gives_the_answers_that_redis_gave(tmp_path):
    path = Path(__file__).parent / "modules" / "redis-8.8-indexes.rdb"
    answers = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    redlet.Engine.load(path).save(tmp_path / "d.rdb")
    for call in raw(loaded(path)), raw(loaded(tmp_path / "d.rdb")):
        assert {command: repr(call(*command.split())) for command in answers} == answers


def test_real_redis_loads_the_data_of_each_module_that_it_has(real_redis_url, tmp_path):
    with redis.Redis.from_url(real_redis_url, protocol=3, decode_responses=True) as running:
        program, commands = running.info("server")["executable"], set(map(str.upper, running.command_list()))
        # Search looks for JSON as it is loaded.
        modules = sorted(running.module_list(), key=lambda module: module["name"] == "search")
    options = [word for module in modules if module["path"] for word in ("--loadmodule", module["path"])]
    names = [name for name, sample in SAMPLES.items() if sample.read.split()[0] in commands]
    assert "vector_set" in names
    ours = redlet.Client()
    fill(ours, names)
    ours.engine.save(tmp_path / "d.rdb")
    with (
        started_on(program, tmp_path / "d.rdb", *options),
        redis.Redis(unix_socket_path=str(tmp_path / "socket"), protocol=2) as real,
    ):
        check(real, names)


def test_a_damaged_file_is_refused_or_gives_usable_values(tmp_path):
    draw, outcomes, path = random.Random(3), Counter(), tmp_path / "d.rdb"
    files = [each.read_bytes()[:-8] for each in KEPT]
    for _ in range(ROUNDS // 6):
        path.write_bytes(damaged(draw, draw.choice(files)) + NO_CHECKSUM)
        try:
            client = loaded(path)
        except ValueError as error:
            assert "cannot load" in str(error)
            outcomes["refused"] += 1
            continue
        outcomes["loaded"] += 1
        for name, sample in SAMPLES.items():
            for command in sample.read, sample.write, "DUMP KEY":
                with suppress(redis.ResponseError):
                    run(client, command, name)
        repr(keys(client.engine))
    assert min(outcomes["loaded"], outcomes["refused"]) > ROUNDS / 100
