//! Draws a command's words from its syntax line: mostly sensible, so that the odd extreme one gets far.

use fastrand::Rng;
use redlet::dispatch::table::Command;

use crate::pick;

const EXTREMES: &str = "0 -0 1 -1 2 -2 7 8 63 64 65 127 128 255 256 4095 4096 65535 65536 -1000 \
    2147483647 2147483648 -2147483648 -2147483649 4294967295 4294967296 70368744177663 281474976710656 \
    9007199254740993 9223372036854 9223372036854775 -9223372036854775 9223372036854776 4611686018427387903 \
    4611686018427387904 -4611686018427387904 9223370000000000000 9223372036854775806 9223372036854775807 \
    -9223372036854775807 -9223372036854775808 9223372036854775808 18446744073709551613 18446744073709551614 \
    18446744073709551615 18446744073709551616";
const ODDITIES: &str = "inf -inf +inf nan 1e308 -1e308 1e-320 1e4932 1e-4950 1e18 9.2e15 0.5 -0.5 0x1p1023 180 \
    -180 85.05112878 -85.05112878 ( [ (1 (inf (nan [a (a - + * $ > ~ = # #1 #9223372036854775807 \\ [^ *[ \
    *->* -> { {} é";
const IDS: &str = "0 0-0 0-1 1-1 2-0 3-3 9-9 - + $ > * 5-* (1-1 (0-0 18446744073709551615 18446744073709551615-* \
    0-18446744073709551615 18446744073709551615-18446744073709551615 (18446744073709551615-18446744073709551615";
const SETTINGS: &str = "maxmemory maxmemory-policy maxmemory-samples timeout maxclients notify-keyspace-events \
    hash-max-listpack-entries hash-max-listpack-value list-max-listpack-size set-max-intset-entries \
    set-max-listpack-entries set-max-listpack-value zset-max-listpack-entries zset-max-listpack-value \
    stream-node-max-entries stream-node-max-bytes hll-sparse-max-bytes slowlog-max-len \
    slowlog-log-slower-than latency-monitor-threshold acllog-max-len lfu-log-factor lfu-decay-time \
    tracking-table-max-keys busy-reply-threshold lua-memory-limit stream-idmp-duration stream-idmp-maxsize";
const RULES: &str = "on off nopass >p <p #00 ~* ~s* %R~k %W~ &* &c +@all -@all +get -get +config|get +select|1 \
    (~k (+get) ) reset allkeys clearselectors";
pub const LIBRARY: &str =
    "#!lua name=a\nredis.register_function('a', function(_, args) return redis.pcall(unpack(args)) end)";

/// Keys that `commands::POPULATE` makes, by the group of the commands that take them.
fn keys_of(group: &str) -> &'static str {
    match group {
        "string" | "bitmap" => "text number float hll none",
        "list" => "list biglist none",
        "hash" => "hash bighash lapsing none",
        "set" => "set intset bigset none",
        "sorted-set" | "sorted_set" => "zset bigzset geo set none",
        "geo" => "geo geo zset none",
        "stream" => "stream stream bigstream none",
        "array" => "array bigarray none",
        "json" => "document document numbers none",
        "bf" => "bloom bloom none",
        "cf" => "cuckoo cuckoo none",
        "cms" => "counts counts none",
        "topk" => "top top none",
        "tdigest" => "digest digest none",
        "ts" => "series series rollup weighted none",
        "vector-set" => "vectors vectors signs none",
        "hyperloglog" => "hll bighll none",
        _ => {
            "text number float list biglist hash bighash lapsing set intset bigset zset bigzset geo stream \
            bigstream array bigarray hll bighll document numbers vectors none"
        }
    }
}

pub struct Drawer<'a> {
    rng: &'a mut Rng,
    command: &'static Command,
    /// A DUMP of some key.
    payload: &'a [u8],
    words: Vec<Vec<u8>>,
    /// What a word such as `numkeys` has promised of the next list.
    announced: Option<usize>,
}

pub fn draw(rng: &mut Rng, command: &'static Command, payload: &[u8]) -> Vec<Vec<u8>> {
    let words = command.name.split('|').map(Vec::from).collect();
    let mut drawer = Drawer { rng, command, payload, words, announced: None };
    drawer.one_of(command.syntax);
    if drawer.rng.u8(..12) == 0 {
        drawer.damage();
    }
    drawer.words
}

/// Splits at the separators that are outside all brackets.
fn split_outside(syntax: &str, separator: char) -> Vec<&str> {
    let mut depth = 0;
    let parts = syntax.split(|letter| {
        depth += i32::from("[<".contains(letter)) - i32::from("]>".contains(letter));
        depth == 0 && letter == separator
    });
    parts.filter(|part| !part.is_empty()).collect()
}

impl Drawer<'_> {
    fn one_of(&mut self, syntax: &str) {
        let choices = split_outside(syntax, '|');
        for part in self.rng.choice(choices).map(|choice| split_outside(choice, ' ')).unwrap_or_default() {
            let inner = part.get(1..part.len() - 1).unwrap_or_default();
            let times = match part.as_bytes()[0] {
                b'<' => 1,
                b'[' if inner.ends_with("...") => self.announced.take().unwrap_or(self.rng.usize(1..4)) - 1,
                b'[' => self.rng.usize(..2),
                b'.' => 0,
                first => {
                    let word = if first.is_ascii_lowercase() { self.value(part) } else { part.into() };
                    self.words.push(word);
                    0
                }
            };
            (0..times).for_each(|_| self.one_of(inner));
        }
    }

    fn among(&mut self, choices: &str) -> Vec<u8> {
        pick(self.rng, &Vec::from_iter(choices.split(' '))).into()
    }

    fn value(&mut self, name: &str) -> Vec<u8> {
        let is_key = !name.starts_with("num")
            && ["key", "source", "destination", "dst", "src"].iter().any(|part| name.contains(part));
        if is_key {
            let group = if self.rng.u8(..6) == 0 { "" } else { self.command.group };
            return self.among(keys_of(group));
        }
        let is_name = matches!(name, "group" | "consumer" | "parameter") || name.starts_with("num");
        if self.rng.u8(..if is_name { 16 } else { 4 }) == 0 {
            return self.wild();
        }
        match (name, self.command.group) {
            _ if name.starts_with("num") => {
                self.announced.insert(self.rng.usize(1..4)).to_string().into_bytes()
            }
            ("id" | "start" | "end" | "lastid" | "last-id" | "max-deleted-id", "stream") => self.among(IDS),
            ("start" | "end", "vector-set") => self.among("- + [a (b"),
            ("element", "vector-set") => self.among("a a b c"),
            ("path", "json") => self.among("$ . $..* ..* $.a .s $.t $[0] $[-1] $..[0,0] $.*[1:] $..[?(@>0)]"),
            ("json" | "json-value" | "json-string", _) => {
                self.among(r#"1 0.1 "a" null [] [1] {"a":{"b":null}}"#)
            }
            ("blob", _) => self.among("abcd abcdefgh"),
            ("attributes", _) => self.among(r#"{"n":1} {"n":[1,"a"]} {"n":"#),
            ("expression", _) => self.among(".n .n>0 1in.n !(.n**2) (1"),
            ("group", _) => "g".into(),
            ("consumer" | "field" | "member" | "member1" | "member2" | "function" | "channel", _) => {
                self.among("a a b c 1")
            }
            ("min" | "max", _) if self.command.name.contains("lex") => self.among("- + [a (b [c"),
            ("encoding", _) => self.among("i1 u1 i8 u8 i63 u63 i64"),
            ("pattern", _) => self.among("* # a* nosort hash->a [a-c] ^a+ (a|b){2,9}$ (a*)*"),
            ("parameter", _) => self.among(SETTINGS),
            ("value", "server") if self.rng.bool() => self.among("KEA allkeys-lfu volatile-ttl allkeys-lru"),
            ("value", "server") => self.among(EXTREMES),
            ("rule", _) => self.among(RULES),
            ("username", _) => self.among("a default"),
            ("script", _) => "return {redis.pcall('del', KEYS[1]), ARGV}".into(),
            ("function-code", _) => LIBRARY.into(),
            ("serialized-value", _) => self.payload.into(),
            _ => self.among("0 1 1 2 3 5 10 100 -1"),
        }
    }

    fn wild(&mut self) -> Vec<u8> {
        match self.rng.u8(..16) {
            0 => Vec::from_iter((0..self.rng.u8(..6)).map(|_| pick(self.rng, b"\0\r\n\xff\x80 a"))),
            1 => vec![pick(self.rng, b"a9\xff*("); pick(self.rng, &[23, 65, 256, 9000, 70_000])],
            2..5 => self.among(ODDITIES),
            _ => self.among(EXTREMES),
        }
    }

    fn damage(&mut self) {
        let (one, other) = (self.rng.usize(..self.words.len()), self.rng.usize(1..=self.words.len()));
        let word = if self.rng.bool() { self.wild() } else { self.words[one].clone() };
        match self.rng.u8(..3) {
            0 => self.words.truncate(other),
            1 if other < self.words.len() => drop(self.words.remove(other)),
            _ => self.words.insert(other, word),
        }
    }
}
