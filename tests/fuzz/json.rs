//! JSON's texts, paths and stored forms, whole and damaged; and edits, against the same document read afresh.

use fastrand::Rng;
use redlet::catalog;
use redlet::dispatch::execute;
use redlet::engine::{Context, Options, Patient, Peer};
use redlet::modules::json::{Path, parse, print};
use redlet::protocol::{Bytes, Reply, text};

use crate::{pick, seeds};

const SCALARS: &str = r#"0 1 -1 200 70000 9223372036854775807 18446744073709551615 0.1 1.25e-9 1e300 null true ""
    "a" "é\n\u0001" "longer_than_what_is_held_in_place""#;
const STEPS: &str =
    r#".a .b .c .* ..* ..a [0] [-1] [1,1,0] [1:] [::2] ["a",'b'] [?(@>0)] [?(@.a==$.b||@=~"é")]"#;
const SPLINTERS: &[u8] = b"[]{}()\"'\\,:.?@$*-09e \0\xc3\xff\x7f\x9f\xd8\x1b";
/// A document with one value of each type that BSON and JSON share.
const BSON: &[u8] =
    b"\x3e\0\0\0\x03d\0\x36\0\0\0\x02a\0\x02\0\0\0x\0\x04b\0\x0c\0\0\0\x100\0\x01\0\0\0\0\x08c\0\x01\
    \x0ad\0\x01e\0\0\0\0\0\0\0\0\x40\x10f\0\x02\0\0\0\0\0";

fn among(rng: &mut Rng, choices: &'static str) -> &'static str {
    pick(rng, &Vec::from_iter(choices.split_whitespace()))
}

fn value(rng: &mut Rng, depth: u8) -> String {
    let count = pick(rng, &[0, 1, 2, 3, 3, if depth == 1 { 24 } else { 4 }]);
    let (is_object, is_scalar) = (rng.bool(), depth == 0 || rng.u8(..4) == 0);
    if is_scalar {
        return among(rng, SCALARS).into();
    }
    let children = Vec::from_iter((0..count).map(|_| match is_object {
        true => format!("\"{}\":{}", (b'a' + rng.u8(..2 * count)) as char, value(rng, depth - 1)),
        false => value(rng, depth - 1),
    }));
    if is_object { format!("{{{}}}", children.join(",")) } else { format!("[{}]", children.join(",")) }
}

fn path(rng: &mut Rng) -> String {
    (0..rng.u8(..4)).fold("$".to_owned(), |path, _| path + among(rng, STEPS))
}

fn damaged(rng: &mut Rng, whole: &[u8]) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    for _ in 0..rng.u8(1..4) {
        let at = rng.usize(..=bytes.len());
        let splinter = rng.bool().then(|| pick(rng, SPLINTERS));
        bytes.splice(at..bytes.len().min(at + rng.usize(..2)), splinter);
    }
    bytes
}

fn with_engine(work: impl FnOnce(&mut dyn FnMut(&[&[u8]]) -> Reply)) {
    let engine = catalog::new_engine(Options::default());
    let client = engine.lock().connect(Peer::default()).unwrap();
    work(&mut |words| execute(&mut Context::enter(&engine, client, &mut Patient).unwrap(), words).unwrap());
}

fn bulk(reply: Reply) -> Option<Bytes> {
    if let Reply::Bulk(bytes) = reply { Some(bytes) } else { None }
}

#[test]
fn what_is_parsed_prints_as_json_and_any_path_on_it_ends() {
    let (mut texts, mut paths) = (0, 0);
    for mut rng in seeds(5000).map(Rng::with_seed) {
        let (whole, route) = (value(&mut rng, 3), path(&mut rng));
        let document = parse(&whole, None).unwrap();
        assert_eq!(parse(&text(&print(&document)), None).unwrap(), document, "{whole}");
        if let Ok(other) = parse(&text(&damaged(&mut rng, whole.as_bytes())), None) {
            assert_eq!(parse(&text(&print(&other)), None).unwrap().depth(), other.depth());
            texts += 1;
        }
        if let Ok(path) = Path::parse(&text(&damaged(&mut rng, route.as_bytes()))) {
            let located = path.locate(&document, |_| true).unwrap();
            assert_eq!(path.select(&document).unwrap().len(), located.len());
            paths += 1;
        }
    }
    assert!(texts > 200 && paths > 200, "too few got past the parsers: {texts} texts, {paths} paths");
}

#[test]
fn edits_leave_copies_alone_and_keep_sizes_and_names_in_step() {
    with_engine(|run| {
        for mut rng in seeds(1000).map(Rng::with_seed) {
            run(&[b"json.set", b"k", b"$", value(&mut rng, 3).as_bytes()]);
            run(&[b"copy", b"k", b"copy", b"replace"]);
            let before = run(&[b"json.get", b"k"]);
            for _ in 0..6 {
                let (path, value) = (path(&mut rng), value(&mut rng, 2));
                let (name, rest): (&str, &[&[u8]]) = match rng.u8(..9) {
                    0..4 => (among(&mut rng, "set merge arrappend strappend numincrby"), &[value.as_bytes()]),
                    4..7 => (among(&mut rng, "del del clear arrpop toggle"), &[]),
                    7 => ("arrinsert", &[b"0", value.as_bytes()]),
                    _ => ("arrtrim", &[b"1", b"-2"]),
                };
                run(&[&[format!("json.{name}").as_bytes(), b"k", path.as_bytes()], rest].concat());
            }
            assert_eq!(run(&[b"json.get", b"copy"]), before);
            let Some(payload) = bulk(run(&[b"dump", b"k"])) else { continue };
            assert_eq!(run(&[b"restore", b"fresh", b"0", &payload, b"replace"]), Reply::OK);
            for path in ["$", "$..a", "$..['q','z','x']"] {
                let [edited, fresh] =
                    ["k", "fresh"].map(|key| run(&[b"json.resp", key.as_bytes(), path.as_bytes()]));
                assert_eq!(edited, fresh);
            }
            run(&[b"json.set", b"k", b"$.*", b"null"]);
            run(&[b"json.set", b"fresh", b"$.*", b"null"]);
            assert_eq!(run(&[b"json.debug", b"memory", b"k"]), run(&[b"json.debug", b"memory", b"fresh"]));
        }
    });
}

#[test]
fn a_damaged_payload_or_bson_value_is_refused_or_gives_a_sound_document() {
    let mut accepted = 0;
    with_engine(|run| {
        assert_eq!(run(&[b"json.set", b"k", b"$", BSON, b"format", b"BSON"]), Reply::OK);
        assert_eq!(run(&[b"json.get", b"k"]), r#"{"a":"x","b":[1],"c":true,"d":null,"e":2.0,"f":2}"#.into());
        for mut rng in seeds(5000).map(Rng::with_seed) {
            run(&[b"json.set", b"k", b"$", value(&mut rng, 2).as_bytes()]);
            let mut payload = bulk(run(&[b"dump", b"k"])).unwrap().to_vec();
            // A checksum of zero is not checked.
            let checksum = payload.len() - 8;
            payload[checksum..].fill(0);
            payload[rng.usize(10..checksum - 2)] =
                if rng.bool() { pick(&mut rng, SPLINTERS) } else { rng.u8(..) };
            let reply = match rng.bool() {
                true => run(&[b"restore", b"k", b"0", &payload, b"replace"]),
                false => run(&[b"json.set", b"k", b"$", &damaged(&mut rng, BSON), b"format", b"BSON"]),
            };
            accepted += usize::from(reply == Reply::OK);
            parse(str::from_utf8(&bulk(run(&[b"json.get", b"k"])).unwrap()).unwrap(), None).unwrap();
        }
    });
    assert!(accepted > 200, "too few were accepted: {accepted}");
}
