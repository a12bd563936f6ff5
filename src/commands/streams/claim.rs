//! Taking over pending entries.

use super::groups::report_new_consumer;
use super::{bookkeeping_changed, ids, log_and_group, read_to_change};
use crate::commands::shared::BAD_COUNT;
use crate::engine::{Context, Version};
use crate::protocol::{Allowance, Args, Bytes, Error, Reply, Result};
use crate::types::stream::{Group, Id, Log};

const ANY: std::ops::RangeInclusive<i64> = i64::MIN..=i64::MAX;
/// XAUTOCLAIM looks at this many pending entries for each that it may return.
const ATTEMPTS: usize = 10;

/// One command's claims: their terms, and what has come of them so far.
struct Claim {
    consumer: Bytes,
    min_idle: i64,
    now: i64,
    delivered_at: i64,
    deliveries: Option<u64>,
    force: bool,
    ids_only: bool,
    claimed: Vec<Reply>,
    /// Pending IDs whose entries turned out to be deleted.
    dropped: Vec<Reply>,
}

impl Claim {
    fn new(consumer: &[u8], min_idle: i64, now: i64) -> Claim {
        Claim {
            consumer: consumer.into(),
            min_idle,
            now,
            delivered_at: now,
            deliveries: None,
            force: false,
            ids_only: false,
            claimed: Vec::new(),
            dropped: Vec::new(),
        }
    }

    fn attempt(&mut self, log: &Log, group: &mut Group, id: Id) {
        let Some(entry) = log.get(id) else {
            self.dropped.extend(group.acknowledge(id).then(|| id.into()));
            return;
        };
        let (deliveries, redelivered) = match group.pending().get(&id) {
            Some(held)
                if held.owner().is_some() && self.min_idle > 0 && held.idle(self.now) < self.min_idle =>
            {
                return;
            }
            Some(pending) => (pending.deliveries, pending.redelivered()),
            None if self.force => (1, 2),
            None => return,
        };
        let deliveries = self.deliveries.unwrap_or(if self.ids_only { deliveries } else { redelivered });
        group.assign(id, &self.consumer, self.delivered_at, deliveries);
        group.mark_active(&self.consumer, self.now);
        self.claimed.push(if self.ids_only { id.into() } else { entry.into() });
    }

    fn changes(&self) -> usize {
        self.claimed.len() + self.dropped.len()
    }
}

/// XCLAIM key group consumer min-idle-time id [id ...] [IDLE ms] [TIME ms] [RETRYCOUNT count] [FORCE]
/// [JUSTID] [LASTID id]
pub fn xclaim(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, name, consumer, now) = (args.next()?, args.next()?, args.next()?, cx.now());
    let (log, group) = log_and_group(read_to_change(cx, key)?, key, name)?;
    let mut claim =
        Claim::new(consumer, args.int_or(ANY, "ERR Invalid min-idle-time argument for XCLAIM")?, now);
    let (mut wanted, mut last_id) = (Vec::new(), Id::MIN);
    while let Some(Ok(id)) = args.peek().map(ids::exact) {
        wanted.push(id);
        args.next()?;
    }
    while let Some(option) = args.keyword() {
        match (&*option, args.remaining()) {
            (b"FORCE", _) => claim.force = true,
            (b"JUSTID", _) => claim.ids_only = true,
            (b"IDLE", 1..) => {
                let idle = args.int_or(ANY, "ERR Invalid IDLE option argument for XCLAIM")?;
                claim.delivered_at = now.saturating_sub(idle);
            }
            (b"TIME", 1..) => {
                claim.delivered_at = args.int_or(ANY, "ERR Invalid TIME option argument for XCLAIM")?
            }
            (b"RETRYCOUNT", 1..) => {
                let count = args.int_or(ANY, "ERR Invalid RETRYCOUNT option argument for XCLAIM")?;
                claim.deliveries = count.try_into().ok();
            }
            (b"LASTID", 1..) => last_id = ids::exact(args.next()?)?,
            _ => return Err(Error::quoting("ERR Unrecognized XCLAIM option '", option.as_typed, "'")),
        }
    }
    if !(0..=now).contains(&claim.delivered_at) {
        claim.delivered_at = now;
    }
    if !claim.ids_only {
        check_repeats(log, wanted.clone())?;
    }
    let moved_on = last_id > group.last_delivered;
    group.last_delivered = group.last_delivered.max(last_id);
    let new_consumer = group.see_consumer(consumer, now);
    wanted.into_iter().for_each(|id| claim.attempt(log, group, id));
    if new_consumer {
        report_new_consumer(cx, key);
    }
    bookkeeping_changed(cx, key, claim.changes().max(moved_on.into()));
    Ok(claim.claimed.into())
}

/// Refuses to copy a large entry for each of thousands of mentions.
fn check_repeats(log: &Log, mut wanted: Vec<Id>) -> Result<()> {
    let mut allowance = Allowance::default();
    wanted.sort_unstable();
    for mentions in wanted.chunk_by(Id::eq).filter(|mentions| mentions.len() > 1) {
        let entry = [log.get(mentions[0]).into()];
        mentions.iter().try_for_each(|_| allowance.count(&entry))?;
    }
    Ok(())
}

/// XAUTOCLAIM key group consumer min-idle-time start [COUNT count] [JUSTID]
pub fn xautoclaim(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, name, consumer, now) = (args.next()?, args.next()?, args.next()?, cx.now());
    let stream = read_to_change(cx, key);
    let mut claim =
        Claim::new(consumer, args.int_or(ANY, "ERR Invalid min-idle-time argument for XAUTOCLAIM")?, now);
    let (start, mut count) = (ids::start(args.next()?)?, 100);
    while let Some(option) = args.keyword() {
        match (&*option, args.remaining()) {
            (b"COUNT", 1..) => count = args.int_or(1..=i64::MAX / 16, BAD_COUNT)? as usize,
            (b"JUSTID", _) => claim.ids_only = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    let (log, group) = log_and_group(stream?, key, name)?;
    let new_consumer = group.see_consumer(consumer, now);
    let first_from = |group: &Group, from: Id| group.pending().range(from..).next().map(|(id, _)| *id);
    let mut cursor = first_from(group, start);
    for _ in 0..count * ATTEMPTS {
        let Some(id) = cursor.filter(|_| claim.changes() < count) else { break };
        claim.attempt(log, group, id);
        cursor = id.next().and_then(|next| first_from(group, next));
    }
    if new_consumer {
        report_new_consumer(cx, key);
    }
    bookkeeping_changed(cx, key, claim.changes());
    let dropped = cx.state.options.version.has(Version(7, 0, 0)).then(|| claim.dropped.into());
    Ok(Reply::array(
        [Reply::from(cursor.unwrap_or(Id::MIN)), claim.claimed.into()].into_iter().chain(dropped),
    ))
}
