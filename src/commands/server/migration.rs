//! MIGRATE, which reaches the other nodes of a topology and no other server.

use std::time::Duration;

use crate::commands::dump::payload_of;
use crate::engine::layout::NodeIndex;
use crate::engine::membership::Mode;
use crate::engine::{Context, Event, Peer};
use crate::protocol::{Args, Bytes, Error, Reply, Result, number, text};

/// In milliseconds. The node is locked meanwhile, so no longer timeout counts.
const LONGEST_WAIT: i64 = 1000;

/// MIGRATE host port <key | ""> destination-db timeout [COPY] [REPLACE] [AUTH ...] [KEYS key ...]
pub fn migrate(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (host, port, mut keys, db, timeout) =
        (args.next()?, args.next()?, args.take(1)?, args.next()?, args.next()?);
    let (mut copies, mut replaces, mut credentials) = (false, false, None);
    while let Some(option) = args.keyword() {
        match &*option {
            b"COPY" => copies = true,
            b"REPLACE" => replaces = true,
            b"AUTH" => credentials = Some(args.take(1)?),
            b"AUTH2" => credentials = Some(args.take(2)?),
            b"KEYS" if keys[0].is_empty() => keys = args.rest(),
            b"KEYS" => {
                return Err(Error::fixed(
                    "ERR When using MIGRATE KEYS option, the key argument must be set to the empty string",
                ));
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    let timeout = number::int(timeout).and_then(|timeout| number::int(db).map(|_| timeout))?;
    let keys = Vec::from_iter(keys.iter().copied().filter(|key| cx.value(key).is_some()));
    if keys.is_empty() {
        return Ok(Reply::status("NOKEY"));
    }
    let (Some(node), Some(member)) = (node_at(cx, host, port), cx.state.member.as_deref()) else {
        return Err(Error::fixed("IOERR error or timeout connecting to the client"));
    };
    let (network, is_own) = (member.network.clone(), member.node == node);

    let command =
        |name: &'static [u8], rest: &[&[u8]]| [&[name], rest].concat().into_iter().map(Bytes::from).collect();
    let mut commands: Vec<Vec<Bytes>> = Vec::from_iter(credentials.map(|words| command(b"AUTH", words)));
    commands.push(command(b"SELECT", &[db]));
    commands.extend(keys.iter().map(|key| restoring(cx, key, replaces)));
    let (sender, (host, port)) = (&cx.client().peer, address_of(cx, node));
    let addresses = sender.addresses.clone().map(|(from, _)| (from, format!("{host}:{port}")));
    let peer = Peer { addresses, any_password: sender.any_password, ..Peer::default() };
    let timeout =
        Duration::from_millis(if timeout > 0 { timeout.min(LONGEST_WAIT) } else { LONGEST_WAIT } as u64);
    let replies = if is_own { None } else { network.ask(node, peer, &commands, timeout) };
    let replies = replies.ok_or(Error::fixed("IOERR error or timeout reading to target instance"))?;

    let (greeting, restored) = replies.split_at(replies.len() - keys.len());
    let is_error = |reply: &&Reply| matches!(reply, Reply::Error(_));
    if !copies && !greeting.iter().any(|reply| is_error(&reply)) {
        for (key, _) in keys.iter().zip(restored).filter(|(_, reply)| !is_error(reply)) {
            if cx.remove(key).is_some() {
                cx.changed(key, Event::DEL);
            }
        }
    }
    match replies.iter().find(is_error) {
        Some(Reply::Error(error)) => {
            Err(Error::quoting("ERR Target instance replied with error: ", error.text(), ""))
        }
        _ => Ok(Reply::OK),
    }
}

fn address_of(cx: &Context, node: NodeIndex) -> (String, u16) {
    cx.state.member.as_ref().map(|member| member.address(node, cx.client())).unwrap_or_default()
}

/// The node that the client knows by this address.
fn node_at(cx: &Context, host: &[u8], port: &[u8]) -> Option<NodeIndex> {
    let (host, port) =
        (text(host).to_lowercase().replace("localhost", "127.0.0.1"), number::parse_int(port)?);
    let wanted = (host, u16::try_from(port).ok()?);
    (0..cx.state.member.as_ref()?.layout.nodes.len()).find(|&node| address_of(cx, node) == wanted)
}

/// The command that makes a key on the other node.
fn restoring(cx: &mut Context, key: &[u8], replaces: bool) -> Vec<Bytes> {
    let name = if cx.state.options.mode == Mode::Cluster { "RESTORE-ASKING" } else { "RESTORE" };
    let (now, payload) = (cx.now(), payload_of(cx, key).unwrap_or_default());
    let deadline = cx.find(key).and_then(|slot| cx.keyspace().deadline(slot));
    let ttl = deadline.map_or(0, |deadline| (deadline - now).max(1)).to_string();
    let mut words = vec![name.as_bytes().into(), key.into(), ttl.as_bytes().into(), payload];
    words.extend(replaces.then(|| b"REPLACE"[..].into()));
    words
}
