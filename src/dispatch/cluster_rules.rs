//! Which node of a cluster serves a command.
//!
//! `Engine(cluster_rules=True)` is a node of a cluster so large that any other slot is on another node.

use crc::{CRC_16_XMODEM, Crc};

use super::table::flags::flag;
use super::table::key_specs::key_flags::NOT_KEY;
use super::table::{self, Command};
use crate::engine::layout::SLOTS;
use crate::engine::membership::Member;
use crate::engine::{ClientKey, Context, State};
use crate::protocol::{Argv, Bytes, Error, Result};

/// The part of a key between its first braces, if that is not empty.
pub fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let tag = &key[memchr::memchr(b'{', key)? + 1..];
    Some(&tag[..memchr::memchr(b'}', tag)?]).filter(|tag| !tag.is_empty())
}

pub fn slot_of(key: &[u8]) -> u16 {
    static CRC: Crc<u16> = Crc::<u16>::new(&CRC_16_XMODEM);
    CRC.checksum(hash_tag(key).unwrap_or(key)) % SLOTS as u16
}

/// Whether an error is one that `admit` gives, which EXEC passes on as it is.
pub fn is_refusal(error: &Error) -> bool {
    let codes = ["CROSSSLOT ", "CLUSTERDOWN ", "TRYAGAIN ", "ASK ", "MOVED "];
    codes.iter().any(|code| error.text().starts_with(code.as_bytes()))
}

enum Refusal {
    CrossSlot,
    Unassigned,
    Down,
    DownForWrites,
    TryAgain,
    /// With the slot and the shard to go to.
    Ask(u16, usize),
    Moved(u16, usize),
}

impl Refusal {
    fn for_client(self, cx: &Context, client: ClientKey) -> Error {
        let (code, slot, shard) = match self {
            Refusal::CrossSlot => {
                return Error::fixed("CROSSSLOT Keys in request don't hash to the same slot");
            }
            Refusal::Unassigned => return Error::fixed("CLUSTERDOWN Hash slot not served"),
            Refusal::Down => return Error::fixed("CLUSTERDOWN The cluster is down"),
            Refusal::DownForWrites => {
                return Error::fixed("CLUSTERDOWN The cluster is down and only accepts read commands");
            }
            Refusal::TryAgain => {
                return Error::fixed("TRYAGAIN Multiple keys request during rehashing of slot");
            }
            Refusal::Ask(slot, shard) => ("ASK", slot, shard),
            Refusal::Moved(slot, shard) => ("MOVED", slot, shard),
        };
        let address =
            |member: &Member| member.address(member.layout.shards[shard].primary, &cx.state.clients[client]);
        let (host, port) = cx.state.cluster_member().map(address).unwrap_or_default();
        Error::new(format!("{code} {slot} {host}:{port}"))
    }

    fn for_script(self, name: &str) -> Error {
        Error::new(match self {
            Refusal::CrossSlot => {
                format!(
                    "ERR Command '{name}' in script attempted to access keys that don't hash to the same slot"
                )
            }
            Refusal::Unassigned => "ERR Script attempted to access a slot not served".into(),
            Refusal::Down => "ERR Script attempted to execute a command while the cluster is down".into(),
            Refusal::DownForWrites => {
                "ERR Script attempted to execute a write command while the cluster is down and readonly"
                    .into()
            }
            Refusal::TryAgain => format!(
                "ERR Unable to execute command '{name}' in script because undeclared keys were accessed during \
                 rehashing of the slot"
            ),
            Refusal::Ask(..) | Refusal::Moved(..) => return NOT_LOCAL,
        })
    }
}

const NOT_LOCAL: Error = Error::fixed("ERR Script attempted to access a non local key in a cluster node");

/// What a command or a transaction needs of a node.
#[derive(Default)]
struct Request {
    slot: Option<u16>,
    crosses_slots: bool,
    writes: bool,
    asks: bool,
    moves_keys: bool,
    is_from_script: bool,
    /// Whether it names a key, and not only shard channels.
    has_keys: bool,
    /// The rest is looked at only while the slot migrates.
    first_key: Option<Bytes>,
    has_several_keys: bool,
    finds_keys: bool,
    misses_keys: bool,
}

impl Request {
    fn add(&mut self, cx: &Context, command: &Command, argv: Argv) {
        if command.has(flag::ANY_NODE) {
            return;
        }
        self.asks |= command.has(flag::ASKING);
        self.moves_keys |= command.has(flag::MOVES_KEYS);
        let of_script = command.script_keys.filter(|_| self.is_from_script && cx.state.member.is_some());
        let keys = of_script.map_or_else(|| command.keys(argv), |find| find(command, argv));
        for (key, flags) in keys.into_iter().flatten() {
            let slot = self.add_slot_of(key);
            if flags & NOT_KEY != 0 {
                continue;
            }
            self.has_keys = true;
            if cx
                .state
                .cluster_member()
                .is_some_and(|member| member.migrates(slot).is_some() || member.imports(slot))
            {
                self.look_for(cx, key);
            }
        }
    }

    fn add_slot_of(&mut self, key: &[u8]) -> u16 {
        let slot = slot_of(key);
        self.crosses_slots |= *self.slot.get_or_insert(slot) != slot;
        slot
    }

    fn look_for(&mut self, cx: &Context, key: &[u8]) {
        let (keyspace, now) = (cx.state.keyspace(0), cx.state.clock.now() / 1000);
        let is_live = |place| keyspace.deadline(place).is_none_or(|deadline| deadline >= now);
        let is_here = keyspace.table().slot(key).is_some_and(is_live);
        self.finds_keys |= is_here;
        self.misses_keys |= !is_here;
        self.has_several_keys |= **self.first_key.get_or_insert_with(|| key.into()) != *key;
    }

    fn check(&self, cx: &Context, client: ClientKey) -> Result<(), Refusal> {
        if self.crosses_slots {
            return Err(Refusal::CrossSlot);
        }
        let (Some(slot), Some(member)) = (self.slot, cx.state.cluster_member()) else { return Ok(()) };
        if member.is_unassigned(slot) {
            return Err(Refusal::Unassigned);
        }
        if is_down(cx, member) {
            self.check_while_down(cx)?;
        }
        let (owner, own_shard) = (member.layout.owner(slot), member.shard_number());
        match member.migrates(slot).filter(|&target| owner == own_shard && target != own_shard) {
            Some(target) if self.misses_keys && !self.moves_keys => {
                return Err(if self.finds_keys { Refusal::TryAgain } else { Refusal::Ask(slot, target) });
            }
            None if member.imports(slot) && (self.asks || self.moves_keys) => {
                let is_split = self.has_several_keys && self.misses_keys && !self.moves_keys;
                return if is_split { Err(Refusal::TryAgain) } else { Ok(()) };
            }
            _ => {}
        }
        let suits_replica = !self.writes && (cx.state.clients[client].reads_replicas || !self.has_keys);
        if owner == own_shard && (member.is_primary() || suits_replica) {
            Ok(())
        } else {
            Err(Refusal::Moved(slot, owner))
        }
    }

    fn check_while_down(&self, cx: &Context) -> Result<(), Refusal> {
        let setting = if self.has_keys {
            "cluster-allow-reads-when-down"
        } else {
            "cluster-allow-pubsubshard-when-down"
        };
        match (cx.state.config.is_on(setting), self.writes) {
            (false, _) => Err(Refusal::Down),
            (true, true) => Err(Refusal::DownForWrites),
            (true, false) => Ok(()),
        }
    }
}

/// Whether slots have no primary and must have, or so many have none that the rest are no majority.
pub fn is_down(cx: &Context, member: &Member) -> bool {
    let (failed, all) = (member.layout.failed_shards, member.layout.shards.len());
    let is_uncovered =
        failed > 0 || (!member.layout.unassigned.is_empty() && member.unassigned_slots().next().is_some());
    is_uncovered && (2 * failed >= all || cx.state.config.is_on("cluster-require-full-coverage"))
}

/// `flags` are the command's effective ones.
#[inline(never)]
pub fn admit(cx: &mut Context, command: &Command, argv: Argv, flags: u64) -> Result<()> {
    let client = cx.client();
    let mut request = Request { writes: flags & flag::WRITE != 0, asks: client.asks, ..Request::default() };
    match client.transaction.as_ref().filter(|_| command.has(flag::RUNS_QUEUE)) {
        Some(transaction) => {
            transaction.for_each(|id, argv| request.add(cx, &table::all()[id], argv));
            // A real node lets that pass for its own slots. For any other it has said MOVED.
            if cx.state.cluster_member().is_none() {
                for (_, key) in &client.watched {
                    request.add_slot_of(key);
                }
            }
        }
        None => request.add(cx, command, argv),
    }
    // ASKING covers one command, or a whole transaction.
    if client.transaction.is_none() && !command.has(flag::OPENS_QUEUE) {
        cx.client_mut().asks = false;
    }
    (cx.state.admitted.slot, cx.state.admitted.asks) = (request.slot, request.asks);
    request.check(cx, cx.client).map_err(|refusal| refusal.for_client(cx, cx.client))
}

#[inline(never)]
pub fn admit_from_script(cx: &mut Context, command: &Command, argv: Argv) -> Result<()> {
    let admitted = &cx.state.admitted;
    let mut request = Request {
        writes: command.has(flag::WRITE),
        asks: admitted.asks,
        is_from_script: true,
        ..Request::default()
    };
    request.add(cx, command, argv);
    request.check(cx, cx.client).map_err(|refusal| refusal.for_script(command.name))?;
    let (Some(slot), declared) = (request.slot, admitted.slot) else { return Ok(()) };
    if cx.state.cluster_member().is_none() && declared != Some(slot) {
        return Err(NOT_LOCAL);
    }
    if let Some(script) = cx.state.script.as_mut().filter(|script| script.keeps_to_slot)
        && *script.slot.get_or_insert(declared.unwrap_or(slot)) != slot
    {
        return Err(Error::fixed("ERR Script attempted to access keys that do not hash to the same slot"));
    }
    Ok(())
}

/// What a blocked client must be told, if the node no longer serves its command.
pub fn redirect_blocked(cx: &Context, client: ClientKey) -> Option<Error> {
    let argv = cx.state.clients[client].blocked.as_ref()?.wait.command.words();
    let mut request = Request { asks: true, ..Request::default() };
    request.add(cx, table::find(argv[0])?, &argv);
    match request.check(cx, client) {
        Ok(()) | Err(Refusal::Ask(..) | Refusal::TryAgain) => None,
        Err(refusal) => Some(refusal.for_client(cx, client)),
    }
}

/// Whether a key may be listed. A node hides those that it holds in slots that it neither owns nor imports.
#[inline]
pub fn listing(state: &State) -> impl Fn(&[u8]) -> bool + Copy {
    let member = state.cluster_member();
    move |key| member.is_none_or(|member| member.serves(slot_of(key)))
}

/// For the commands that need more than one database.
pub fn refuse(cx: &Context, what: &str) -> Result<()> {
    if cx.state.options.cluster_rules {
        Err(Error::new(format!("ERR {what} is not allowed in cluster mode")))
    } else {
        Ok(())
    }
}
