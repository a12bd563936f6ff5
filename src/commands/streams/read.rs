//! Reading entries: by range, from a position, or as a group's consumer.

use smallvec::SmallVec;

use super::groups::report_new_consumer;
use super::{bookkeeping_changed, count_or_all, ids, no_key_or_group, read_to_change};
use crate::commands::shared::deadline_after_milliseconds;
use crate::engine::{Context, Version, Wait};
use crate::memory;
use crate::protocol::{Allowance, Args, Argv, Bytes, Error, Reply, Result};
use crate::types::Stream;
use crate::types::stream::{Census, Entry, Group, Id, Log};

/// With nothing pending, a reader blocked with CLAIM looks again no more often than this many milliseconds.
const MIN_RETRY: i64 = 100;

/// XLEN key
pub fn xlen(cx: &mut Context, mut args: Args) -> Result<Reply> {
    Ok(cx.get::<Stream>(args.next()?)?.map_or(0, |stream| stream.log.len()).into())
}

/// XRANGE key start end [COUNT count]
pub fn xrange(cx: &mut Context, args: Args) -> Result<Reply> {
    range(cx, args, false)
}

/// XREVRANGE key end start [COUNT count]
pub fn xrevrange(cx: &mut Context, args: Args) -> Result<Reply> {
    range(cx, args, true)
}

fn range(cx: &mut Context, mut args: Args, reversed: bool) -> Result<Reply> {
    let (key, first, second) = (args.next()?, args.next()?, args.next()?);
    let (start, end) = if reversed { (second, first) } else { (first, second) };
    let (start, end, mut count) = (ids::start(start)?, ids::end(end)?, usize::MAX);
    while args.eat("COUNT") {
        count = args.int()?.max(0) as usize;
    }
    args.end()?;
    let stream = cx.get::<Stream>(key)?;
    if let Some(stream) = stream.filter(|_| memory::is_limited()) {
        let room = |entry: Entry| {
            Reply::ELEMENT_ROOM + entry.map(|word| word.len() + 2 * size_of::<Reply>()).sum::<usize>()
        };
        let entries = stream.log.range(start, end);
        Error::check_room(if reversed {
            entries.rev().take(count).map(room).sum()
        } else {
            entries.take(count).map(room).sum()
        })?;
    }
    Ok(match stream.map(|stream| stream.log.range(start, end)) {
        None => Reply::EMPTY,
        Some(_) if count == 0 => Reply::NilArray,
        Some(entries) if reversed => Reply::array(entries.rev().take(count)),
        Some(entries) => Reply::array(entries.take(count)),
    })
}

/// The arguments of XREAD or XREADGROUP.
#[derive(Default)]
struct Request<'a> {
    group_and_consumer: Option<(&'a [u8], &'a [u8])>,
    count: usize,
    blocks: bool,
    deadline: Option<i64>,
    min_idle: Option<i64>,
    no_ack: bool,
    keys: Argv<'a>,
    ids: Argv<'a>,
}

impl<'a> Request<'a> {
    fn parse(cx: &mut Context, mut args: Args<'a>, for_group: bool) -> Result<Request<'a>> {
        let mut request = Request { count: usize::MAX, ..Request::default() };
        let only_for_groups = |option: &str| match for_group {
            true => Ok(()),
            false => Err(Error::new(format!(
                "ERR The {option} option is only supported by XREADGROUP. You called XREAD instead."
            ))),
        };
        loop {
            match (&*args.keyword().ok_or(Error::SYNTAX)?, args.remaining()) {
                (b"STREAMS", 1..) => break,
                (b"COUNT", 1..) => request.count = count_or_all(args.int()?),
                (b"BLOCK", 1..) => {
                    (request.blocks, request.deadline) =
                        (true, deadline_after_milliseconds(cx, args.next()?)?);
                }
                (b"GROUP", 2..) => {
                    only_for_groups("GROUP")?;
                    request.group_and_consumer = Some((args.next()?, args.next()?));
                }
                (b"NOACK", _) => {
                    only_for_groups("NOACK")?;
                    request.no_ack = true;
                }
                (b"CLAIM", 1..) => {
                    only_for_groups("CLAIM")?;
                    let not_an_integer = "ERR min-idle-time is not an integer or out of range";
                    request.min_idle = match args.int_or(i64::MIN..=i64::MAX, not_an_integer)? {
                        ..0 => return Err(Error::fixed("ERR min-idle-time must be a positive integer")),
                        min_idle => Some(min_idle),
                    };
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        if args.remaining() % 2 == 1 {
            let (name, signs) =
                if for_group { ("xreadgroup", " or '>'") } else { ("xread", ", '+', or '$'") };
            return Err(Error::new(format!(
                "ERR Unbalanced '{name}' list of streams: for each stream key an ID{signs} must be specified."
            )));
        }
        (request.keys, request.ids) = (args.take(args.remaining() / 2)?, args.rest());
        Ok(request)
    }
}

/// XREAD [COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]
pub fn xread(cx: &mut Context, args: Args) -> Result<Reply> {
    let request = Request::parse(cx, args, false)?;
    let knows_plus = cx.state.options.version.has(Version(7, 4, 0));
    // The ID to read above; none to read only the last entry.
    let mut positions = SmallVec::<[Option<Id>; 4]>::new();
    for (key, word) in request.keys.iter().zip(request.ids) {
        let stream = cx.get::<Stream>(key)?;
        positions.push(match ids::before_nul(word) {
            b"$" => Some(stream.map_or(Id::MIN, |stream| stream.last_id)),
            b"+" if knows_plus => None,
            b">" => {
                return Err(Error::fixed(
                    "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> \
                     <consumer> option.",
                ));
            }
            _ => Some(ids::exact(word)?),
        });
    }
    let (mut found, mut allowance) = (Vec::new(), Allowance::default());
    for (&key, position) in request.keys.iter().zip(&positions) {
        let Some(Stream { log, .. }) = cx.get(key)? else { continue };
        let entries: Vec<Reply> = match *position {
            Some(id) => log.after(id).take(request.count).map(Reply::from).collect(),
            None => log.range(Id::MIN, Id::MAX).rev().take(1).map(Reply::from).collect(),
        };
        allowance.count(&entries)?;
        if !entries.is_empty() {
            found.extend([key.into(), entries.into()]);
        }
    }
    if !found.is_empty() || !request.blocks {
        return Ok(answer(found));
    }
    // When the command runs again, $ must still mean the ID that is last now.
    let ids: Vec<Bytes> =
        positions.iter().map(|position| position.map_or("+".into(), Id::to_bytes)).collect();
    let mut command = args.all()[..args.all().len() - ids.len()].to_vec();
    command.extend(ids.iter().map(|id| &**id));
    Ok(cx.block(Wait::on::<Stream>(request.keys, request.deadline, &command)))
}

fn answer(keys_and_entries: Vec<Reply>) -> Reply {
    if keys_and_entries.is_empty() { Reply::NilArray } else { Reply::PairMap(keys_and_entries) }
}

/// XREADGROUP GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] [NOACK]
/// STREAMS key [key ...] id [id ...]
pub fn xreadgroup(cx: &mut Context, args: Args) -> Result<Reply> {
    let (mut request, now) = (Request::parse(cx, args, true)?, cx.now());
    let (name, consumer) =
        request.group_and_consumer.ok_or(Error::fixed("ERR Missing GROUP option for XREADGROUP"))?;
    let mut positions = SmallVec::<[Option<Id>; 4]>::new();
    for (key, word) in request.keys.iter().zip(request.ids) {
        if !cx.get::<Stream>(key)?.is_some_and(|stream| stream.groups.contains_key(name)) {
            return Err(no_key_or_group(key, name, " in XREADGROUP with GROUP option"));
        }
        positions.push(history_position(word)?);
    }
    let (consumer, mut found, mut retry_at) = (Bytes::from(consumer), Vec::new(), None);
    let mut allowance = Allowance::default();
    for (&key, position) in request.keys.iter().zip(positions) {
        // Once Redis has read a history, it ignores CLAIM for the remaining streams too.
        request.min_idle = request.min_idle.filter(|_| position.is_none());
        let Some(stream) = read_to_change(cx, key)? else { continue };
        let (census, log) = (stream.census(), &stream.log);
        let Some(group) = stream.groups.get_mut(name) else { continue };
        let new_consumer = group.see_consumer(&consumer, now);
        let mut delivery = Delivery { request: &request, log, group, consumer: &consumer, now };
        let entries = match position {
            Some(id) => delivery.history(id),
            None => delivery.news(census),
        };
        retry_at = retry_at.into_iter().chain(delivery.next_claim().filter(|_| entries.is_empty())).min();
        if new_consumer {
            report_new_consumer(cx, key);
        }
        // Entries that are read again count one more delivery, of which nothing else tells.
        if position.is_some()
            && !entries.is_empty()
            && let Some(footprint) = cx.state.observers.footprint()
        {
            footprint.writes.insert((cx.db, key.into()));
        }
        bookkeeping_changed(cx, key, (position.is_none() && !entries.is_empty()).into());
        allowance.count(&entries)?;
        if position.is_some() || !entries.is_empty() {
            found.extend([key.into(), entries.into()]);
        }
    }
    if !found.is_empty() || !request.blocks {
        return Ok(answer(found));
    }
    let mut wait = Wait::on::<Stream>(request.keys, request.deadline, args.all());
    (wait.wakes_when_gone, wait.retry_at) = (true, retry_at);
    Ok(cx.block(wait))
}

/// The ID above which a consumer wants its own pending entries again; none if it wants new ones.
fn history_position(word: &[u8]) -> Result<Option<Id>> {
    match ids::before_nul(word) {
        b">" => Ok(None),
        [sign @ (b'$' | b'+')] => Err(Error::new(format!(
            "ERR The {0} ID is meaningless in the context of XREADGROUP: you want to read the history of this \
             consumer by specifying a proper ID, or use the > ID to get new messages. The {0} ID would just \
             return an empty result set.",
            char::from(*sign)
        ))),
        // Redis uses the highest ID to stand for the sign.
        _ => Ok(Some(ids::exact(word)?).filter(|&id| id != Id::MAX)),
    }
}

/// One stream's part in an XREADGROUP.
struct Delivery<'a> {
    request: &'a Request<'a>,
    log: &'a Log,
    group: &'a mut Group,
    consumer: &'a Bytes,
    now: i64,
}

impl Delivery<'_> {
    fn redeliver(&mut self, id: Id) {
        self.group.assign(id, self.consumer, self.now, self.group.pending()[&id].redelivered());
    }

    /// The consumer's own pending entries above `after`.
    fn history(&mut self, after: Id) -> Vec<Reply> {
        let own = self.group.consumers()[self.consumer].pending().range(after..).filter(|&&id| id > after);
        let ids: Vec<Id> = own.take(self.request.count).copied().collect();
        let entry = |id| match self.log.get(id) {
            Some(entry) => {
                self.redeliver(id);
                entry.into()
            }
            None => Reply::Array(vec![id.into(), Reply::NilArray]),
        };
        ids.into_iter().map(entry).collect()
    }

    /// The idle entries that CLAIM allows, then those that the group has not been given.
    fn news(&mut self, census: Census) -> Vec<Reply> {
        let mut entries = self.request.min_idle.map_or_else(Vec::new, |min_idle| self.claim(min_idle));
        for entry in self.log.after(self.group.last_delivered).take(self.request.count - entries.len()) {
            census.advance(self.group, entry.id);
            if !self.request.no_ack {
                self.group.assign(entry.id, self.consumer, self.now, 1);
            }
            entries.push(if self.request.min_idle.is_some() { with_past(entry, 0, 0) } else { entry.into() });
        }
        if !entries.is_empty() && !self.request.no_ack {
            self.group.mark_active(self.consumer, self.now);
        }
        entries
    }

    fn claim(&mut self, min_idle: i64) -> Vec<Reply> {
        let idle = self.group.queue().take_while(|(_, pending)| pending.idle(self.now) >= min_idle);
        let claims = idle.filter_map(|(id, pending)| {
            Some((id, with_past(self.log.get(id)?, pending.idle(self.now), pending.deliveries)))
        });
        let (ids, entries): (Vec<Id>, Vec<Reply>) = claims.take(self.request.count).unzip();
        for id in ids {
            self.redeliver(id);
            self.group.mark_active(self.consumer, self.now);
        }
        entries
    }

    /// The soonest that an entry could be idle enough for CLAIM.
    fn next_claim(&self) -> Option<i64> {
        let min_idle = self.request.min_idle.filter(|_| self.request.blocks)?;
        Some(match self.group.queue().find(|(id, _)| self.log.contains(*id)) {
            Some((_, pending)) => pending.delivered_at().saturating_add(min_idle),
            None => self.now.saturating_add(min_idle.max(MIN_RETRY)),
        })
    }
}

/// An entry as CLAIM gives it: with how long it was idle, and how often it was delivered before.
fn with_past(entry: Entry, idle: i64, deliveries: u64) -> Reply {
    Reply::Array(vec![entry.id.into(), Reply::array(entry), idle.into(), deliveries.into()])
}
