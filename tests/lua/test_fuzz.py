"""Seeded fuzzing of cjson, cmsgpack and struct, checked against Python's own libraries."""

import json
import random
import re
import struct

from lua import inputs

ROUNDS = 1500
OUTCOME = "local ok, why = pcall(function() return %s end) return ok and 'accepted' or why"


def outcomes(r, call, make_arguments):
    """The distinct ways in which `call` ends, with positions and numbers left out."""
    rng = random.Random(call)
    script = r.register_script(OUTCOME % call)
    replies = (script(args=[word.encode("latin-1") for word in make_arguments(rng)]) for _ in range(ROUNDS))
    return {re.sub(r"user_script:1: |\d+", "", reply.decode("latin-1")) for reply in replies}


def test_documents_survive_cjson_and_cmsgpack(r):
    rng = random.Random(1)
    trip = r.register_script("return cjson.encode(cmsgpack.unpack(cmsgpack.pack(cjson.decode(ARGV[1]))))")
    for _ in range(ROUNDS):
        document = inputs.document(rng)
        text = json.dumps([document], ensure_ascii=rng.random() < 0.5)
        assert json.loads(trip(args=[text])) == [document]


def test_cjson_accepts_whatever_is_still_json_after_damage(r):
    rng = random.Random(2)
    decode = r.register_script(OUTCOME % "cjson.decode(ARGV[1])")
    refused = 0
    for _ in range(ROUNDS):
        text = inputs.json_text(rng)
        outcome = decode(args=[text])
        try:
            # Encoding refuses half of a surrogate pair, as cjson does.
            json.dumps(json.loads(text, object_pairs_hook=list), ensure_ascii=False).encode()
        except ValueError:
            assert re.fullmatch(rb"accepted|.*(Expected .* at character \d+|UTF-16 or UTF-32)", outcome), text
            refused += outcome != b"accepted"
        else:
            assert outcome == b"accepted", text
    assert refused > ROUNDS // 4


def test_cmsgpack_names_what_is_wrong_with_any_bytes(r):
    found = outcomes(r, "cmsgpack.unpack(ARGV[1])", lambda rng: [inputs.msgpack_data(rng)])
    assert found == {"accepted", "Missing bytes in input.", "Bad data format in input.", "table index is nil"}


def test_struct_names_what_is_wrong_with_any_format_and_bytes(r):
    def arguments(rng):
        return [inputs.struct_format(rng), inputs.msgpack_data(rng)]

    found = outcomes(r, "struct.unpack(ARGV[1], ARGV[2])", arguments)
    assert {re.sub(r"option '.?'", "option", outcome) for outcome in found} == {
        "accepted",
        "alignment  is not a power of ",
        "bad argument # to 'unpack' (data string too short)",
        "bad argument # to 'unpack' (invalid format option)",
        "format 'c' needs a previous size",
        "integral size  is larger than limit of ",
        "unfinished string in data",
    }


def test_struct_reads_and_writes_as_python_does(r):
    rng = random.Random(3)
    convert = r.register_script("return struct.pack(ARGV[1], struct.unpack(ARGV[2], ARGV[3]))")
    for _ in range(ROUNDS):
        letters = "".join(rng.choices("bBhHiIxfd", k=rng.randrange(1, 9)))
        source, target = rng.choice("<>") + letters, rng.choice("<>") + letters
        # No byte is large enough to begin a NaN, whose bits need not survive.
        data = bytes(rng.choice([rng.randrange(0x7F), rng.randrange(0x80, 0xFF)]) for _ in range(64))
        assert convert(args=[target, source, data]) == struct.pack(target, *struct.unpack_from(source, data))
