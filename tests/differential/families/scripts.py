"""Scripts and functions. Cases also send every other command through the scripts in `RELAYS`."""

import hashlib

from .common import PATTERN, TEXT, mostly

RELAYS = [
    "return redis.call(unpack(ARGV))",
    "return redis.pcall(unpack(ARGV))",
    "redis.setresp(3) return redis.call(unpack(ARGV))",
    "#!lua\nreturn redis.call(unpack(ARGV))",
    "#!lua flags=no-writes\nreturn redis.pcall(unpack(ARGV))",
]
SCRIPTS = [
    "return {KEYS, ARGV}",
    "return tonumber(ARGV[1])",
    "return {1.9, true, false, 'x', nil, 2}",
    "return {double = tonumber(ARGV[1])}",
    "return {map = {a = ARGV[1]}}",
    "return redis.status_reply(ARGV[1])",
    "return redis.error_reply(ARGV[1])",
    "error(ARGV[1])",
    "return redis.call('get', KEYS[1])",
    "return redis.call('incrbyfloat', KEYS[1], tonumber(ARGV[1]) or 0.1)",
    "redis.call('rpush', KEYS[1], unpack(ARGV)) return redis.call('lpop', KEYS[1])",
    "redis.call('set', KEYS[1], ARGV[1]) return redis.call('lpush', KEYS[1], 'x')",
    "redis.call('select', 1) return redis.call('append', KEYS[1], 'x')",
    "return {pcall(redis.call, 'incr', KEYS[1])}",
    "return cjson.encode(ARGV)",
    "return cjson.decode(ARGV[1])",
    "return cmsgpack.pack(ARGV, tonumber(ARGV[1]))",
    "return redis.sha1hex(ARGV[1])",
    "#!lua flags=no-writes\nreturn redis.call('del', KEYS[1])",
    "#!lua flags=allow-oom\nreturn redis.call('set', KEYS[1], 'v')",
    "#!lua flags=nonsense\nreturn 1",
    "return undefined_name",
    "return (",
]
LIBRARIES = [
    "#!lua name=one\nredis.register_function('echo', function(keys, args) return {keys, args} end)",
    "#!lua name=two\nredis.register_function('put', function(k, a) return redis.call('set', k[1], a[1]) end)",
    "#!lua name=three\nredis.register_function{function_name='peek', description='reads', "
    "flags={'no-writes'}, callback=function(k) return redis.call('type', k[1]) end}",
]
BAD_LIBRARIES = [LIBRARIES[0].replace("one", "clash"), "#!lua name=empty\n", "#!js name=x\n", "return 1"]
DIGESTS = [hashlib.sha1(script.encode()).hexdigest() for script in SCRIPTS]


def call_of(source):
    return lambda draw: [
        draw.pick(source),
        draw.repeats,
        *(draw.key() for _ in range(draw.repeats)),
        *(draw.pick(TEXT) for _ in range(draw.choice([0, 1, 1, 1, 3]))),
    ]


VALUES = {
    "scripting.script": SCRIPTS,
    "sha1": mostly(DIGESTS[:8], [DIGESTS, DIGESTS[0].upper(), "abc"], 4),
    "function": mostly(["echo", "put", "peek"], ["ECHO", "absent"]),
    "function-code": mostly(LIBRARIES, BAD_LIBRARIES, 4),
    "library-name": ["one", "two", "ONE", "absent"],
    "library-name-pattern": ["t*", "one", PATTERN],
    "function|restore.serialized-value": lambda draw: draw.payloads[-1 if draw.chance(0.9) else 0],
}
COMMANDS = {
    name + suffix: call_of(VALUES[argument])
    for name, argument in [("eval", "scripting.script"), ("evalsha", "sha1"), ("fcall", "function")]
    for suffix in ("", "_ro")
}
FILL = {
    "scripting": lambda draw, _key: [
        *(["FUNCTION", "LOAD", library] for library in draw.sample(LIBRARIES, 2)),
        *(["SCRIPT", "LOAD", script] for script in draw.sample(SCRIPTS[:8], 5)),
    ]
}
