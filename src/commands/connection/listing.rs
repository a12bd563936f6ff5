//! CLIENT INFO, LIST and KILL.

use super::client::either;
use crate::engine::pubsub::Topic;
use crate::engine::tracking::Mode;
use crate::engine::{Client, ClientKey, Context, Hangup};
use crate::protocol::{Args, Error, Reply, Result, text};

/// One line of CLIENT LIST, without its line break.
pub fn describe_client(cx: &Context, key: ClientKey) -> String {
    let (client, now) = (&cx.state.clients[key], cx.rough_now());
    let tracker = cx.state.tracking.trackers.get(&client.id);
    let flags = [
        ('O', cx.state.monitors.contains(&key)),
        ('P', client.subscriptions.any()),
        ('x', client.transaction.is_some() || (key == cx.client && cx.in_transaction)),
        ('b', client.is_blocked()),
        ('t', tracker.is_some()),
        ('R', tracker.is_some_and(|tracker| tracker.redirect_is_broken)),
        ('B', tracker.is_some_and(|tracker| tracker.mode == Mode::Broadcast)),
        ('d', client.watch_tripped),
        ('U', client.addresses().1.ends_with(":0")),
        ('e', client.no_evict),
        ('T', client.no_touch),
    ];
    let flags: String = flags.iter().filter(|flag| flag.1).map(|flag| flag.0).collect();
    let flags = if flags.is_empty() { "N" } else { &flags };
    let (Client { id, db, commands, .. }, (addr, laddr)) = (client, client.addresses());
    let [age, idle] = [client.connected_at, client.active_at].map(|then| (now - then).max(0) / 1000);
    let [sub, psub, ssub] = Topic::ALL.map(|topic| client.subscriptions.names(topic).len());
    let queue = client.transaction.as_ref().map(|transaction| &transaction.queue);
    let multi = queue.map_or(-1, |queue| queue.len() as i64);
    let multi_mem: usize = queue.into_iter().flatten().map(|queued| queued.1.size()).sum();
    let ((oll, omem), watch, resp) = (client.backlog(), client.watched.len(), client.protocol as u8);
    let [name, user, lib_name, lib_ver] =
        [&client.name, client.user_name(), &client.library_name, &client.library_version].map(text);
    let (fd, cmd) = (key + 7, client.last_command.unwrap_or("NULL"));
    let redir = tracker.map_or(-1, |tracker| tracker.redirect.unwrap_or(0) as i64);
    let total = size_of::<Client>() + multi_mem + omem;
    format!(
        "id={id} addr={addr} laddr={laddr} fd={fd} name={name} age={age} idle={idle} flags={flags} db={db} \
         sub={sub} psub={psub} ssub={ssub} multi={multi} watch={watch} qbuf=0 qbuf-free=0 argv-mem=0 \
         multi-mem={multi_mem} rbs=0 rbp=0 obl=0 oll={oll} omem={omem} omem-shared=0 omem-unshared={omem} \
         tot-mem={total} events=r cmd={cmd} user={user} redir={redir} resp={resp} lib-name={lib_name} \
         lib-ver={lib_ver} io-thread=0 tot-net-in=0 tot-net-out=0 tot-cmds={commands} read-events={commands} \
         avg-pipeline-len-sum={commands} avg-pipeline-len-cnt={commands}"
    )
}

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
