//! CLIENT INFO, LIST and KILL.

use super::client::either;
use crate::dispatch::client_info::describe_client;
use crate::engine::{Client, ClientKey, Context, Hangup};
use crate::protocol::{Args, Error, Reply, Result};

fn lines(cx: &Context, clients: impl IntoIterator<Item = ClientKey>) -> Reply {
    Reply::verbatim(String::from_iter(clients.into_iter().map(|key| describe_client(cx, key) + "\n")))
}

/// The connected clients that pass every test, oldest first.
fn select(cx: &Context, tests: &[Test]) -> Vec<ClientKey> {
    let passing = cx.state.connected().filter(|(_, client)| tests.iter().all(|test| test(client)));
    let mut clients = Vec::from_iter(passing.map(|(key, _)| key));
    clients.sort_by_key(|&key| cx.state.clients[key].id);
    clients
}

type Test<'a> = Box<dyn Fn(&Client) -> bool + 'a>;

fn of_type<'a>(name: &[u8]) -> Result<Test<'a>> {
    match &name.to_ascii_lowercase()[..] {
        b"normal" => Ok(Box::new(|client| !client.subscriptions.any())),
        b"pubsub" => Ok(Box::new(|client| client.subscriptions.any())),
        b"master" | b"slave" | b"replica" => Ok(Box::new(|_| false)),
        _ => Err(Error::quoting("ERR Unknown client type '", name, "'")),
    }
}

/// CLIENT INFO
pub fn client_info(cx: &mut Context, _: Args) -> Result<Reply> {
    Ok(lines(cx, [cx.client]))
}

/// CLIENT LIST [TYPE type | ID client-id [client-id ...]]
pub fn client_list(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let mut clients = Vec::new();
    match (args.keyword().as_deref(), args.remaining()) {
        (None, _) => clients = select(cx, &[]),
        (Some(b"TYPE"), 1) => clients = select(cx, &[of_type(args.next()?)?]),
        (Some(b"ID"), count @ 1..) => {
            for _ in 0..count {
                clients.extend(
                    cx.state
                        .client_with_id(args.int_or(i64::MIN..=i64::MAX, "ERR Invalid client ID")? as u64),
                );
            }
        }
        _ => return Err(Error::SYNTAX),
    }
    Ok(lines(cx, clients))
}

/// CLIENT KILL <ip:port | filter value [filter value ...]>
pub fn client_kill(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if args.remaining() == 1 {
        let address = args.next()?;
        let killed = kill(cx, &[Box::new(|client| client.addresses().0.as_bytes() == address)]);
        return if killed > 0 { Ok(Reply::OK) } else { Err(Error::fixed("ERR No such client")) };
    }
    let (mut tests, mut skips_self, now, own_id): (Vec<Test>, _, _, _) =
        (Vec::new(), true, cx.now(), cx.client().id);
    while let Some(filter) = args.keyword() {
        let value = args.peek().ok_or(Error::SYNTAX)?;
        let mut parser = args;
        args.next()?;
        match &*filter {
            b"ID" => {
                let id = parser.int_or(1..=i64::MAX, "ERR client-id should be greater than 0")?;
                tests.push(Box::new(move |client| client.id == id as u64));
            }
            b"MAXAGE" => {
                let seconds =
                    parser.int_or(i64::MIN..=i64::MAX, "ERR maxage is not an integer or out of range")?;
                if seconds <= 0 {
                    return Err(Error::fixed("ERR maxage should be greater than 0"));
                }
                tests.push(Box::new(move |client| now / 1000 - client.connected_at / 1000 >= seconds));
            }
            b"TYPE" => tests.push(of_type(value)?),
            b"ADDR" => tests.push(Box::new(move |client| client.addresses().0.as_bytes() == value)),
            b"LADDR" => tests.push(Box::new(move |client| client.addresses().1.as_bytes() == value)),
            b"USER" if cx.state.acl.user(value).is_none() => {
                return Err(Error::quoting("ERR No such user '", value, "'"));
            }
            b"USER" => tests.push(Box::new(move |client| client.user_name() == value)),
            b"SKIPME" => skips_self = either(&mut parser, "YES", "NO")?,
            _ => return Err(Error::SYNTAX),
        }
    }
    tests.push(Box::new(move |client| !skips_self || client.id != own_id));
    Ok(kill(cx, &tests).into())
}

fn kill(cx: &mut Context, tests: &[Test]) -> usize {
    let doomed = select(cx, tests);
    doomed.iter().for_each(|&client| cx.state.hang_up(client, Hangup::Closed));
    doomed.len()
}
