//! The stream commands.

mod add;
mod claim;
mod delete;
mod groups;
mod ids;
mod info;
mod pending;
mod read;
pub(super) mod rows;
mod trim;

pub use add::{xadd, xcfgset, xidmprecord, xsetid};
pub use claim::{xautoclaim, xclaim};
pub use delete::{xackdel, xdel, xdelex};
pub use groups::{xgroup_create, xgroup_createconsumer, xgroup_delconsumer, xgroup_destroy, xgroup_setid};
pub use info::{xinfo_consumers, xinfo_groups, xinfo_stream};
pub use pending::{xack, xnack, xpending};
pub use read::{xlen, xrange, xread, xreadgroup, xrevrange};
pub use trim::xtrim;

use crate::engine::Context;
use crate::protocol::{Error, Reply, Result};
use crate::types::Stream;
use crate::types::stream::{Entry, Group, Log};

impl From<Entry<'_>> for Reply {
    fn from(entry: Entry) -> Reply {
        Reply::Array(vec![entry.id.into(), Reply::array(entry)])
    }
}

/// A stream to change, looked up as Redis does for its groups' commands: as a read, with a hit or a miss.
fn read_to_change<'c>(cx: &'c mut Context, key: &[u8]) -> Result<Option<&'c mut Stream>> {
    if cx.get::<Stream>(key)?.is_none() {
        return Ok(None);
    }
    cx.get_mut(key)
}

/// A stream's entries, and one of its groups to change.
fn log_and_group<'s>(
    stream: Option<&'s mut Stream>,
    key: &[u8],
    name: &[u8],
) -> Result<(&'s Log, &'s mut Group)> {
    let found = stream.and_then(|stream| Some((&stream.log, stream.groups.get_mut(name)?)));
    found.ok_or_else(|| no_key_or_group(key, name, ""))
}

/// Reports changes to a stream's bookkeeping, which neither WATCH nor a notification tells of.
fn bookkeeping_changed(cx: &mut Context, key: &[u8], changes: usize) {
    if changes > 0 {
        cx.count_changes(changes - 1);
        cx.changed_unwatched(key);
    }
}

fn no_key_or_group(key: &[u8], group: &[u8], context: &str) -> Error {
    let start = Error::quoting("NOGROUP No such key '", key, "' or consumer group '");
    Error::new([start.text(), Error::quoting("", group, "'").text(), context.as_bytes()].concat())
}

fn no_group(key: &[u8], group: &[u8]) -> Error {
    let start = Error::quoting("NOGROUP No such consumer group '", group, "' for key name '");
    Error::new([start.text(), Error::quoting("", key, "'").text()].concat())
}

/// How many entries a COUNT allows, where 0 or less means all.
fn count_or_all(count: i64) -> usize {
    if count > 0 { count as usize } else { usize::MAX }
}
