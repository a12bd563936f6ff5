"""Generated values go through each conversion and library, on redlet and on real Redis."""

import json
import os
import random
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from differential.wire import Connection, show
from lua import inputs

ROUNDS = int(os.environ.get("LUA_ROUNDS", "400"))

# Spells out any values, with every digit and in the order of `pairs`.
SPELL = """
local function spell(value)
  if type(value) == 'number' then return ('%.17g'):format(value) end
  if type(value) == 'string' then return '"' .. value .. '"' end
  if type(value) ~= 'table' then return tostring(value) end
  local parts, by_address = {}, false
  for key, item in pairs(value) do
    parts[#parts + 1] = spell(key) .. '=' .. spell(item)
    by_address = by_address or type(key) == 'table'
  end
  if by_address then table.sort(parts) end
  return '{' .. table.concat(parts, ',') .. '}' .. (by_address and '' or #value)
end
local function all(...) return select('#', ...) .. spell({...}) end
"""


def spelled(call, *arguments):
    return [f"{SPELL} return all(pcall(function() return {call} end))", 0, *arguments]


def several(rng, source, most):
    return ", ".join(source(rng) for _ in range(rng.randrange(most + 1)))


def returned_values(rng):
    return [f"redis.setresp({rng.choice([2, 3])}) return {inputs.value_source(rng)}", 0]


def command_arguments(rng):
    return spelled(f"redis.call('echo', {inputs.scalar_source(rng)})")


def command_replies(rng):
    member, score = f"({inputs.text_source(rng)})", inputs.number_source(rng)
    read = rng.choice(
        [
            "'hgetall', 'h'",
            f"'hmget', 'h', {member}, 'absent', {member}",
            "'zrange', 'z', 0, -1, 'withscores'",
            f"'zmscore', 'z', {member}, 'absent'",
            "'zpopmin', 'z', 2",
            "'smembers', 's'",
            "'lpop', 'absent', 1",
            "'type', 'z'",
            "'get', 'z'",
        ]
    )
    fill = f"""redis.setresp({rng.choice([2, 3])}) redis.call('del', 'h', 's', 'z')
        for i = 1, {rng.randrange(5)} do
          redis.call('hset', 'h', {member}:rep(i):sub(1, 20), i) redis.call('sadd', 's', i * 7)
          redis.pcall('zadd', 'z', {score} * i, {member}:rep(i))
        end"""
    return spelled(f"(function() {fill} return redis.pcall({read}) end)()")


def error_replies(rng):
    return spelled(
        f"redis.{rng.choice(['error_reply', 'status_reply', 'sha1hex'])}({inputs.scalar_source(rng)})"
    )


def numbers_as_text(rng):
    written = inputs.damaged(rng, repr(inputs.number(rng)), " .ex-0p\0")
    return spelled(f"tostring({inputs.number_source(rng)}), tonumber(ARGV[1])", written)


def json_library(rng):
    settings = [
        f"c.encode_number_precision({rng.randrange(1, 15)})",
        f"c.encode_sparse_array(true, {rng.randrange(4)}, {rng.randrange(4)})",
        f"c.encode_invalid_numbers('{rng.choice(['on', 'null'])}')",
        f"c.encode_max_depth({rng.randrange(1, 4)}) c.decode_max_depth({rng.randrange(1, 4)})",
        "c.decode_invalid_numbers(false)",
    ]
    return f"(function(c) {' '.join(rng.sample(settings, rng.randrange(4)))} return c end)(cjson.new())"


def cjson_encode(rng):
    return spelled(f"{json_library(rng)}.encode({inputs.value_source(rng)})")


def cjson_decode(rng):
    return spelled(f"{json_library(rng)}.decode(ARGV[1])", inputs.json_text(rng))


def cjson_edit(rng):
    edit = "local d = cjson.decode(ARGV[1]) d.seen = true d.name = nil return cjson.encode(d)"
    return [edit, 0, json.dumps({inputs.text(rng): inputs.document(rng) for _ in range(rng.randrange(12))})]


def cmsgpack_pack(rng):
    return spelled(f"cmsgpack.pack({several(rng, inputs.value_source, 3)})")


def cmsgpack_unpack(rng):
    offset, limit = rng.randrange(-1, 6), rng.randrange(4)
    call = rng.choice(["unpack(%s)", f"unpack_one(%s, {offset})", f"unpack_limit(%s, {limit}, {offset})"])
    data = rng.choice(["ARGV[1]", f"cmsgpack.pack({inputs.value_source(rng)})"])
    return spelled("cmsgpack." + call % data, inputs.msgpack_data(rng))


def struct_pack(rng):
    values = [
        rng.choice([inputs.number_source] * 5 + [inputs.text_source])(rng)
        for _ in range(rng.choice([1, 6, 6]))
    ]
    call = rng.choice([f"pack(ARGV[1], {', '.join(values)})"] * 3 + ["size(ARGV[1])"])
    return spelled(f"struct.{call}", inputs.struct_format(rng))


def struct_unpack(rng):
    call = f"struct.unpack(ARGV[1], ARGV[2], {rng.choice(['nil', 0, 1, 2, 3, 30])})"
    return spelled(call, inputs.struct_format(rng), inputs.msgpack_data(rng) + inputs.msgpack_data(rng))


def bit_operations(rng):
    name = rng.choice(
        [
            "tobit",
            "bnot",
            "bswap",
            "band",
            "bor",
            "bxor",
            "lshift",
            "rshift",
            "arshift",
            "rol",
            "ror",
            "tohex",
        ]
    )
    return spelled(f"bit.{name}({inputs.number_source(rng)}, {several(rng, inputs.scalar_source, 1) or 4})")


def random_numbers(rng):
    seed, interval = inputs.number_source(rng), several(rng, inputs.number_source, 2)
    return spelled(f"math.randomseed({seed}), math.random({interval}), math.random()")


def patterns(rng):
    pieces = ["%a", "%s", "%p", "%c", "%W", "%u", ".", "a", "[^b]", "(", ")", "*", "+", "-", "?", "%b/-"]
    call = rng.choice(["find(ARGV[2])", "find(ARGV[2], 1, true)", "gsub(ARGV[2], '<%0>')", "upper()"])
    return spelled(f"ARGV[1]:{call}", inputs.text(rng), "".join(rng.choices(pieces, k=rng.randrange(4))))


GENERATORS = [
    returned_values,
    command_arguments,
    command_replies,
    error_replies,
    numbers_as_text,
    cjson_encode,
    cjson_decode,
    cjson_edit,
    cmsgpack_pack,
    cmsgpack_unpack,
    struct_pack,
    struct_unpack,
    bit_operations,
    random_numbers,
    patterns,
]


@pytest.mark.redlet_only
@pytest.mark.parametrize("generate", GENERATORS)
def test_redlet_answers_as_redis_does(generate, real_redis_url, server_port):
    rng = random.Random(generate.__name__)
    with closing(Connection(urlsplit(real_redis_url).port)) as real, closing(Connection(server_port)) as ours:
        for done in range(ROUNDS):
            if done == ROUNDS // 2:
                real.call("HELLO", "3")
                ours.call("HELLO", "3")
            command = ["EVAL", *map(str, generate(rng))]
            expected = show(real.call(*command))
            assert "Error compiling" not in expected
            assert show(ours.call(*command)) == expected, [word.replace(SPELL, "") for word in command]
