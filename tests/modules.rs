//! What a module is promised, tried with a small one: a type, and a state that reads the stream of changes.

use std::sync::Arc;

use redlet::commands::dump::files::Dataset;
use redlet::commands::{FAMILIES, controls};
use redlet::dispatch::table::prelude::*;
use redlet::dispatch::{execute, table};
use redlet::engine::config::{Kind, Setting};
use redlet::engine::{
    Change, ChangeReader, ClientKey, Context, Engine, Event, ModuleState, Options, Patient,
};
use redlet::engine::{Peer, State};
use redlet::protocol::{Args, Bytes, Reply, Result, text};
use redlet::rdb::{self, ModuleReader, ModuleWriter};
use redlet::types::{Element, Elements, ModuleType};
use redlet::{catalog, inspect};

const MODULE: Module = Module {
    name: "tally",
    version: 1,
    rows: &[ROWS, journal::ROWS],
    types: &[Loader::of::<Tally>()],
    state: Some(StateKind::of::<Journal>()),
    settings: &[Setting::new("tally-step", Kind::Int(1, 9), "1")],
    ..Module::DEFAULTS
};

rows! { "tally";
    "TALLY.ADD" 2 "1.0.0" [WRITE SHARES_KEYS] [WRITE "tally"] [key(1, RW | UPDATE)] => add, "key";
}

#[derive(Clone, Default)]
struct Tally(u64);

impl ModuleType for Tally {
    const NAME: &str = "tally-RL1";
    const VERSION: u16 = 3;

    fn length(&self) -> usize {
        1
    }

    fn heap_size(&self) -> usize {
        size_of::<Tally>()
    }

    fn save(&self, out: &mut ModuleWriter) {
        out.unsigned(self.0);
    }

    fn load(input: &mut ModuleReader, version: u16) -> rdb::Result<Tally> {
        assert_eq!(version, 3);
        input.unsigned().map(Tally)
    }

    fn elements(&self) -> Elements<'_> {
        Box::new(std::iter::once(Element::Text(format!("at {}", self.0))))
    }
}

fn add(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let tally = cx.get_or_create::<Tally>(key)?;
    tally.0 += 1;
    let count = tally.0;
    cx.changed(key, Event::module("tally.add"));
    Ok(count.into())
}

#[derive(Clone, Default)]
struct Journal {
    title: Bytes,
    lines: Vec<String>,
}

mod journal {
    use super::*;

    rows! { "tally" for Journal;
        "journal.take" 1 "1.0.0" [READONLY] ["tally"] [] => take, "";
        "journal.title" -1 "1.0.0" [WRITE] ["tally"] [] => title, "[title]";
    }

    fn take(journal: &mut Journal, _: &mut Context, _: Args) -> Result<Reply> {
        Ok(std::mem::take(&mut journal.lines).join("; ").into())
    }

    fn title(journal: &mut Journal, _: &mut Context, mut args: Args) -> Result<Reply> {
        if let Some(title) = args.optional() {
            journal.title = title.into();
        }
        Ok(journal.title.clone().into())
    }
}

impl ChangeReader for Journal {
    fn read(&mut self, cx: &mut Context, change: &Change) {
        self.lines.push(match change {
            Change::Key { db, key, cause } => {
                let found = cx.peek(key).map_or("none", |value| value.type_name());
                format!("{db} {} {} {found}", text(key), cause.event().map_or("-", Event::name))
            }
            other => format!("{other:?}"),
        });
    }
}

impl ModuleState for Journal {
    const NAME: &str = "journal-1";
    const VERSION: u16 = 0;

    fn save(&self, out: &mut ModuleWriter) {
        out.string(&self.title);
    }

    fn load(&mut self, input: &mut ModuleReader, _: u16) -> rdb::Result<()> {
        self.title = input.string()?.into();
        Ok(())
    }
}

struct Session {
    engine: Arc<Engine>,
    client: ClientKey,
}

impl Session {
    fn new(modules: bool) -> Session {
        table::install(FAMILIES, &[&MODULE]);
        let engine = catalog::new_engine(Options { modules: Some(modules), ..Options::default() });
        engine.lock().clock.freeze();
        let client = engine.lock().connect(Peer::default()).unwrap();
        Session { engine, client }
    }

    fn following() -> Session {
        let session = Session::new(true);
        assert!(session.run("journal.take").starts_with("Replaced { db: 0 }; Replaced { db: 1 }"));
        session
    }

    fn control<T>(&self, work: impl FnOnce(&mut Context) -> T) -> T {
        work(&mut Context::enter(&self.engine, State::OWN_CLIENT, &mut Patient).unwrap())
    }

    fn send(&self, words: &[&[u8]]) -> Reply {
        execute(&mut Context::enter(&self.engine, self.client, &mut Patient).unwrap(), words).unwrap()
    }

    /// Runs commands that are separated by commas, and returns the last reply as plain text.
    fn run(&self, commands: &str) -> String {
        let send = |command: &str| self.send(&Vec::from_iter(command.split(' ').map(str::as_bytes)));
        let (replies, mut resp) = (Vec::from_iter(commands.split(", ").map(send)), Vec::new());
        redlet::protocol::encode(replies.last().unwrap(), Default::default(), &mut resp);
        text(&inspect::read_answers(&resp).unwrap()[0].raw()).trim_end().into()
    }
}

#[test]
fn a_type_is_a_value_like_any_other() {
    let session = Session::new(true);
    assert_eq!(session.run("tally.add a, type a"), "tally-RL1");
    assert_eq!(session.run("copy a b, tally.add b, tally.add b, tally.add a"), "2");
    assert!(session.run("get a").starts_with("WRONGTYPE"));
    assert!(session.run("set s x, tally.add s").starts_with("WRONGTYPE"));
    let Reply::Bulk(payload) = session.send(&[b"dump", b"b"]) else { panic!("DUMP failed") };
    assert_eq!(session.send(&[b"restore", b"c", b"0", &payload]), Reply::OK);
    assert_eq!(session.run("tally.add c"), "4");
    assert_eq!(session.control(|cx| inspect::list_keys(cx, b"c", None, 1)).0[0].preview, "at 4");
}

#[test]
fn rows_categories_and_settings_come_and_go_with_the_modules() {
    let (with, without) = (Session::new(true), Session::new(false));
    assert_eq!(with.run("acl cat tally"), "TALLY.ADD\njournal.take\njournal.title");
    assert!(
        with.run("command info tally.add")
            .starts_with("TALLY.ADD\n2\nwrite\nmodule\n1\n1\n1\n@write\n@tally")
    );
    assert_eq!(with.run("config set tally-step 5, config get tally-*"), "tally-step\n5");
    assert!(without.run("tally.add a").starts_with("ERR unknown command"));
    assert!(!without.run("acl cat").contains("tally"));
    assert_eq!(without.run("config get tally-*"), "");
}

#[test]
fn a_reader_sees_each_command_whole_and_in_order() {
    let session = Session::following();
    assert_eq!(
        session.run("hset h f v, rename h i, hdel i f, journal.take"),
        "0 h hset hash; 0 h rename_from none; 0 i rename_to hash; 0 i hdel none"
    );
    assert_eq!(
        session.run("multi, set a 1, move a 2, swapdb 2 3, flushdb, exec, journal.take"),
        "0 a set string; 0 a move_from none; 2 a move_to string; Swapped { first: 2, second: 3 }; Flushed { db: 0 }"
    );
    assert_eq!(
        session.run("eval redis.call('sadd','s','m')redis.call('del','s') 0, journal.take"),
        "0 s sadd set; 0 s del none"
    );
}

#[test]
fn a_reader_hears_of_expiry_and_eviction() {
    let session = Session::following();
    session.run("set a 1 px 5, set b 1, journal.take");
    session.control(|cx| cx.state.clock.advance(6000));
    assert_eq!(session.run("journal.take"), "0 a expired none");
    let evicting = "config set maxmemory-policy allkeys-random maxmemory 1, journal.take";
    assert_eq!(session.run(evicting), "0 b evicted none");
}

#[test]
fn a_snapshot_holds_the_state_and_tells_changed_values_apart() {
    let session = Session::following();
    session.run("tally.add a, tally.add same, journal.title first, journal.take");
    let snapshot = session.control(|cx| cx.snapshot());
    session.run("tally.add a, del same, tally.add same, journal.title second");
    let (differences, _) = session.control(|cx| inspect::list_differences(cx, &snapshot, 0, b"*", 9));
    assert_eq!(
        Vec::from_iter(differences.iter().map(|found| &found.after.as_ref().unwrap().name[..])),
        [b"a"]
    );
    session.control(|cx| cx.restore(&snapshot));
    assert_eq!(session.run("journal.title"), "first");
    assert_eq!(session.run("tally.add a"), "2");
    assert_eq!(session.run("journal.take"), "0 a tally.add tally-RL1");
}

#[test]
fn a_restart_without_data_drops_the_state() {
    let mut session = Session::following();
    session.run("journal.title first");
    session.control(|cx| controls::restart(cx, false)).unwrap();
    session.client = session.engine.lock().connect(Peer::default()).unwrap();
    assert_eq!(session.run("journal.title"), "");
}

#[test]
fn a_file_carries_values_and_state_to_an_engine_that_has_the_module() {
    let (saved, folder) = (Session::new(true), tempfile::tempdir().unwrap());
    let path = folder.path().join("dump.rdb");
    saved.run("tally.add a, journal.title first");
    saved.control(Dataset::of).write(&path, &mut |_, _| Ok(())).unwrap();
    let load = |session: &Session| {
        let dataset = session.control(Dataset::empty_for).read(&path, &mut |_, _| Ok(()))?;
        session.control(|cx| dataset.install(cx))
    };
    let loaded = Session::new(true);
    load(&loaded).unwrap();
    assert_eq!((loaded.run("tally.add a"), loaded.run("journal.title")), ("2".into(), "first".into()));
    assert!(load(&Session::new(false)).is_err());
}
