//! Every command in the table, with extreme arguments, on every type of key, from several clients.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use fastrand::Rng;
use redlet::catalog;
use redlet::commands::controls;
use redlet::dispatch::execute;
use redlet::engine::{ClientKey, Context, Engine, Options, Patient, Peer, State, Version};
use redlet::protocol::{Protocol, Reply, encode, quoting, text};

use crate::{arguments, pick, seeds};

const POPULATE: &str = r#"
    local function run(line)
        local words = {}
        for word in line:gmatch('%S+') do words[#words + 1] = word end
        redis.call(unpack(words))
    end
    for line in ([[set text hello; set number 9223372036854775806; set float 1e308; rpush list a b c 1 2
        hset hash a 1 b 9223372036854775807 c x; hsetex lapsing px 5000 fields 2 a 1 b 2; sadd set a b c
        sadd intset 1 2 70000; zadd zset 1 a 1 b inf c -inf 1; geoadd geo 1 1 a 179.9 85 b -180 -85 c
        xadd stream 1-1 a 1; xadd stream 2-0 a 1 b 2; xadd stream 3-3 c 3; xgroup create stream g 0
        xreadgroup group g a count 2 streams stream >; arset array 0 1 a 3; pfadd hll a b
        json.set document $ {"a":[1,[],{"a":0.5}],"s":"x","t":true}; json.set numbers $ [1,200]
        vadd vectors values 2 1 0 a setattr {"n":1}; vadd vectors values 2 0 1 b; vadd signs values 1 1 a bin
        bf.insert bloom capacity 1 items a b; cf.insert cuckoo capacity 4 items a a a b; cms.initbydim counts 3 2
        topk.reserve top 2; topk.add top a b c; tdigest.create digest compression 1; tdigest.add digest 1 2 2 3 9
        ts.create series chunk_size 48 labels a b; ts.create rollup uncompressed; ts.create weighted labels a b
        ts.createrule series rollup aggregation avg 2; ts.createrule series weighted aggregation twa 3 1
        ts.madd series 0 1e308 series 1 1e308 series 2 nan series 7 0.1 series 100 0.7 series 5000 -0.3
        arset bigarray 18446744073709551614 z; pfadd bighll a
        pfdebug todense bighll]]):gmatch('[^;\n]+') do run(line) end
    for at = 1, 140 do
        local long = at == 1 and string.rep('x', 70) or at
        for line in ('rpush biglist @; hset bighash @ @; sadd bigset @; zadd bigzset # @; '
            .. 'xadd bigstream #-1 a @; arinsert bigarray @'):gsub('@', long):gsub('#', at):gmatch('[^;]+')
        do run(line) end
    end
    run('xgroup create bigstream g 0') run('xreadgroup group g b count 120 streams bigstream >')
"#;
const STEPS: usize = 400;

struct Case {
    engine: Arc<Engine>,
    clients: [ClientKey; 3],
}

impl Case {
    fn new(options: Options) -> Case {
        let engine = catalog::new_engine(Options { seed: options.seed, ..Options::default() });
        engine.lock().clock.follow(Some(1_800_000_000_000_000));
        let clients = [(); 3].map(|()| engine.lock().connect(Peer::default()).unwrap());
        let case = Case { engine, clients };
        assert_eq!(case.run(clients[0], &["eval", POPULATE, "0"]), Some(Reply::Nil));
        case.run(clients[0], &["function", "load", arguments::LIBRARY]);
        case.engine.lock().options = options;
        case
    }

    fn with<T>(&self, client: ClientKey, work: impl FnOnce(&mut Context) -> T) -> T {
        work(&mut Context::enter(&self.engine, client, &mut Patient).unwrap())
    }

    fn run(&self, client: ClientKey, words: &[impl AsRef<[u8]>]) -> Option<Reply> {
        let reply = self.with(client, |cx| {
            // This keeps strings small, and so the run quick.
            cx.state.config.proto_max_bulk_len = 1 << 20;
            execute(cx, &Vec::from_iter(words.iter().map(AsRef::as_ref)))
        });
        reply.inspect(check_lines)
    }

    /// A client that is able to send a command, which may mean a new one.
    fn ready_client(&mut self, rng: &mut Rng) -> ClientKey {
        let (state, client) = (&mut *self.engine.lock(), &mut self.clients[pick(rng, &[0, 0, 0, 0, 1, 2])]);
        let old = &mut state.clients[*client];
        std::iter::from_fn(|| old.receive()).for_each(|mail| check_lines(&mail));
        if old.is_blocked() || old.hangup.is_some() || rng.u8(..20) == 0 {
            state.disconnect(*client);
            state.availability.restart();
            state.config.maxclients = 100;
            if rng.bool() {
                (state.pause, state.acl, state.config.maxmemory) = Default::default();
            }
            *client = state.connect(Peer::default()).unwrap();
        }
        *client
    }

    /// Whatever the commands have left must be fit to save and load.
    fn check_keys(&mut self) {
        self.with(State::OWN_CLIENT, |cx| {
            controls::restart(cx, true).unwrap();
            (cx.state.acl, cx.state.options, cx.state.config) = Default::default();
        });
        let client = self.engine.lock().connect(Peer::default()).unwrap();
        let Some(Reply::Array(keys)) = self.run(client, &["keys", "*"]) else { panic!("KEYS failed") };
        for key in keys {
            let Reply::Bulk(key) = key else { panic!("{key:?} is no key") };
            if let Some(Reply::Bulk(payload)) = self.run(client, &[&b"dump"[..], &key]) {
                let restored = self.run(client, &[&b"restore"[..], &key, b"0", &payload, b"replace"]);
                assert_eq!(restored, Some(Reply::OK), "{}", text(&key));
            }
        }
    }
}

/// A line break inside a status or an error would put the connection out of step.
fn check_lines(reply: &Reply) {
    let line = match reply {
        Reply::Status(line) => line,
        Reply::Error(error) => error.text(),
        _ => &[],
    };
    assert!(!line.contains(&b'\r') && !line.contains(&b'\n'), "a reply holds a line break");
    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        encode(reply, protocol, &mut Vec::new());
    }
}

fn shown(words: &[Vec<u8>]) -> String {
    let mut line = Vec::new();
    for word in words {
        quoting::quote(&word[..word.len().min(50)], &mut line);
        line.push(b' ');
    }
    text(&line).into()
}

/// Returns the commands that succeeded. `history` ends with the one that panicked, if any did.
fn play(seed: u64, history: &mut Vec<Vec<Vec<u8>>>) -> BTreeSet<&'static str> {
    let (mut rng, mut succeeded) = (Rng::with_seed(seed), BTreeSet::new());
    let version = Version::supported(pick(&mut rng, &Version::SUPPORTED)).filter(|_| rng.u8(..8) == 0);
    let cluster_rules = rng.u8(..16) == 0;
    let mut case = Case::new(Options {
        version: version.unwrap_or_default(),
        cluster_rules,
        seed: Some(seed),
        ..Options::default()
    });
    let dumped = pick(&mut rng, &["lapsing", "stream", "bigarray", "zset", "document", "vectors"]);
    let Some(Reply::Bulk(payload)) = case.run(case.clients[0], &["dump", dumped]) else {
        panic!("DUMP failed")
    };
    // Dwelling on one family lets extreme states build up.
    let group = rng.choice(catalog::commands()).unwrap().group;
    let family = Vec::from_iter(catalog::commands().iter().filter(|command| command.group == group));
    for _ in 0..STEPS {
        let command =
            if rng.u8(..4) > 0 { pick(&mut rng, &family) } else { rng.choice(catalog::commands()).unwrap() };
        if command.name == "pfselftest" {
            continue;
        }
        let (client, mut words) = (case.ready_client(&mut rng), arguments::draw(&mut rng, command, &payload));
        match rng.u8(..40) {
            0 | 1 => drop(words.splice(..0, ["fcall", "a", "0"].map(Vec::from))),
            2 => case.with(State::OWN_CLIENT, |cx| controls::advance_clock(cx, 10i64.pow(rng.u32(3..12)))),
            3 => drop(case.run(client, &["multi"])),
            4..12 => drop(case.run(client, &["exec"])),
            _ => {}
        }
        history.push(words);
        let reply = case.run(client, history.last().unwrap());
        if !matches!(reply, Some(Reply::Error(_))) && reply != Some(Reply::QUEUED) {
            succeeded.insert(command.name);
        }
    }
    case.check_keys();
    succeeded
}

#[test]
fn no_arguments_make_a_command_panic() {
    let (mut succeeded, mut findings) = (BTreeSet::new(), BTreeMap::new());
    for seed in seeds(300) {
        let mut history = Vec::new();
        match catch_unwind(AssertUnwindSafe(|| play(seed, &mut history))) {
            Ok(names) => succeeded.extend(names),
            Err(_) => {
                let last = history.pop().unwrap_or_default();
                let finding = format!("seed {seed}, step {}: {}", history.len(), shown(&last));
                eprintln!("{finding}");
                findings.entry(last.into_iter().next()).or_insert(finding);
            }
        }
    }
    assert!(findings.is_empty(), "{:#?}", findings.values());
    let touches_keys = catalog::commands().iter().filter(|command| !command.key_specs.is_empty());
    let unreached =
        Vec::from_iter(touches_keys.map(|command| command.name).filter(|name| !succeeded.contains(name)));
    assert!(unreached.len() < 15, "too many commands never got past their checks: {unreached:?}");
}
