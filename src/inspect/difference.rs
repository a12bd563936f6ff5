//! How an engine's keys differ from a snapshot's.

use super::keys::{KeySummary, Listing, Shortlist};
use super::preview;
use crate::engine::{Context, Keyspace, Snapshot};
use crate::protocol::glob;
use crate::types::Value;

const ADDED: &str = "added";
const REMOVED: &str = "removed";
const EXPIRED: &str = "expired";
const CHANGED: &str = "changed";
const RETIMED: &str = "new TTL";
const FIELD_RETIMED: &str = "new field TTL";

pub struct Difference {
    pub kind: &'static str,
    pub before: Option<KeySummary>,
    pub after: Option<KeySummary>,
}

/// One database, then and now.
struct Comparison<'a> {
    db: usize,
    old: &'a Keyspace,
    new: &'a Keyspace,
    taken_at: i64,
    now: i64,
    /// How far restoring the snapshot moved its deadlines, which is no change.
    postponed_by: i64,
}

/// A key's slot then and now, where it has one.
type Slots = (Option<usize>, Option<usize>);

impl Comparison<'_> {
    fn slots(&self) -> impl Iterator<Item = (&[u8], Slots)> {
        let names = |keyspace| Keyspace::keys(keyspace).enumerate();
        let old =
            names(self.old).map(|(slot, name)| (name, (Some(slot), self.new.slot_with_hint(name, slot))));
        let added = names(self.new).filter(|&(slot, name)| self.old.slot_with_hint(name, slot).is_none());
        old.chain(added.map(|(slot, name)| (name, (None, Some(slot)))))
    }

    fn kind_of_change(&self, slots: Slots) -> Option<&'static str> {
        let Some(old) = slots.0 else { return Some(ADDED) };
        let Some(new) = slots.1 else {
            let is_past = |deadline: i64| deadline.saturating_add(self.postponed_by) < self.now;
            return Some(if self.old.deadline(old).is_some_and(is_past) { EXPIRED } else { REMOVED });
        };
        let (before, after) = (self.old.value(old), self.new.value(new));
        if !before.stored().equals(after) {
            Some(CHANGED)
        } else if !self.is_same_deadline(self.old.deadline(old), self.new.deadline(new)) {
            Some(RETIMED)
        } else {
            (!self.fields_keep_deadlines(before, after)).then_some(FIELD_RETIMED)
        }
    }

    fn is_same_deadline(&self, old: Option<i64>, new: Option<i64>) -> bool {
        old == new || old.map(|old| old.saturating_add(self.postponed_by)) == new
    }

    fn fields_keep_deadlines(&self, old: &Value, new: &Value) -> bool {
        let (Value::Hash(old), Value::Hash(new)) = (old, new) else { return true };
        let keeps = |field: &[u8]| {
            self.is_same_deadline(old.deadline(field).flatten(), new.deadline(field).flatten())
        };
        old.next_deadline().or(new.next_deadline()).is_none() || old.iter().all(|(field, _)| keeps(&field))
    }

    fn describe(&self, kind: &'static str, (old, new): Slots) -> Difference {
        let mut before = old.map(|slot| KeySummary::of(self.db, self.old, slot, self.taken_at));
        let mut after = new.map(|slot| KeySummary::of(self.db, self.new, slot, self.now));
        if let (Some(before), Some(after), Some((old, new))) = (&mut before, &mut after, old.zip(new))
            && kind == CHANGED
            && before.kind == after.kind
            && preview::look_alike(&before.preview, &after.preview)
        {
            let (old, new) = (self.old.value(old), self.new.value(new));
            before.preview = preview::preview_apart(old, new);
            after.preview = preview::preview_apart(new, old);
        }
        Difference { kind, before, after }
    }
}

/// The first `limit` matching keys that differ, by database and name, and how many differ in each way.
///
/// `postponed_by` is how far restoring the snapshot last moved its deadlines.
pub fn list_differences(
    cx: &mut Context,
    saved: &Snapshot,
    postponed_by: i64,
    pattern: &[u8],
    limit: usize,
) -> Listing<Difference> {
    cx.expire_due_everywhere();
    let (now, taken_at, mut shortlist) = (cx.now(), saved.taken_at, Shortlist::new(limit));
    let comparisons = Vec::from_iter(saved.keyspaces.iter().enumerate().map(|(db, old)| Comparison {
        db,
        old,
        new: cx.state.keyspace(db),
        taken_at,
        now,
        postponed_by,
    }));
    for comparison in &comparisons {
        for (name, slots) in comparison.slots().filter(|(name, _)| glob::selects(pattern, name)) {
            if let Some(kind) = comparison.kind_of_change(slots) {
                shortlist.offer(kind, (comparison.db, name, slots, kind));
            }
        }
    }
    shortlist.finish(|(db, _, slots, kind)| comparisons[db].describe(kind, slots))
}
