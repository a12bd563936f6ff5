//! `Engine(cluster_rules=True)`: refuses what a Redis Cluster of many shards may refuse.

use crc::{CRC_16_XMODEM, Crc};

use super::table::flags::flag;
use super::table::{self, Command};
use crate::engine::Context;
use crate::protocol::{Argv, Error, Result};

const CROSS_SLOT: Error = Error::fixed("CROSSSLOT Keys in request don't hash to the same slot");

/// The part of a key between its first braces, if that is not empty.
pub fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let tag = &key[memchr::memchr(b'{', key)? + 1..];
    Some(&tag[..memchr::memchr(b'}', tag)?]).filter(|tag| !tag.is_empty())
}

pub fn slot_of(key: &[u8]) -> u16 {
    static CRC: Crc<u16> = Crc::<u16>::new(&CRC_16_XMODEM);
    CRC.checksum(hash_tag(key).unwrap_or(key)) % 16384
}

/// Checks that a command's keys are all in `slot`, which the first of them sets if it is not yet known.
fn join_slot(slot: &mut Option<u16>, command: &Command, argv: Argv) -> bool {
    command.keys(argv).into_iter().flatten().all(|(key, _)| *slot.get_or_insert(slot_of(key)) == slot_of(key))
}

#[cold]
pub fn admit(cx: &mut Context, command: &Command, argv: Argv) -> Result<()> {
    let mut slot = None;
    let queue = cx.client().transaction.iter().flat_map(|transaction| &transaction.queue);
    let fits = if command.has(flag::RUNS_QUEUE) {
        queue.into_iter().all(|(id, argv)| join_slot(&mut slot, &table::all()[*id], &argv.words()))
    } else {
        join_slot(&mut slot, command, argv)
    };
    cx.state.admitted.slot = slot;
    if fits { Ok(()) } else { Err(CROSS_SLOT) }
}

/// Undeclared keys count too: on a large cluster, another slot is on another node.
#[cold]
pub fn admit_from_script(cx: &mut Context, command: &Command, argv: Argv) -> Result<()> {
    if !join_slot(&mut None, command, argv) {
        let name = command.name;
        return Err(Error::new(format!(
            "ERR Command '{name}' in script attempted to access keys that don't hash to the same slot"
        )));
    }
    let fits = join_slot(&mut cx.state.admitted.slot, command, argv);
    if fits {
        Ok(())
    } else {
        Err(Error::fixed("ERR Script attempted to access a non local key in a cluster node"))
    }
}

/// For the commands that need more than one database.
pub fn refuse(cx: &Context, what: &str) -> Result<()> {
    if cx.state.options.cluster_rules {
        Err(Error::new(format!("ERR {what} is not allowed in cluster mode")))
    } else {
        Ok(())
    }
}
