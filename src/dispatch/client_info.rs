//! A connection as CLIENT LIST and ACL LOG show it.

use crate::engine::pubsub::Topic;
use crate::engine::tracking::Mode;
use crate::engine::{Client, ClientKey, Context};
use crate::protocol::text;

/// One line of CLIENT LIST, without its line break.
pub fn describe_client(cx: &Context, key: ClientKey) -> String {
    let (client, now) = (&cx.state.clients[key], cx.rough_now());
    let tracker = cx.state.tracking.tracker(client.id);
    let flags = [
        ('O', cx.state.observers.is_monitor(key)),
        ('P', client.subscriptions.any()),
        ('x', client.transaction.is_some() || (key == cx.client && cx.in_transaction)),
        ('b', client.is_blocked()),
        ('t', tracker.is_some()),
        ('R', tracker.is_some_and(|tracker| tracker.redirect_is_broken)),
        ('B', tracker.is_some_and(|tracker| tracker.mode == Mode::Broadcast)),
        ('d', client.watch_tripped),
        ('r', client.reads_replicas),
        ('U', client.addresses().1.ends_with(":0")),
        ('e', client.no_evict),
        ('T', client.no_touch),
    ];
    let flags: String = flags.iter().filter(|flag| flag.1).map(|flag| flag.0).collect();
    let flags = if flags.is_empty() { "N" } else { &flags };
    let (Client { id, db, commands, .. }, (addr, laddr)) = (client, client.addresses());
    let [age, idle] = [client.connected_at, client.active_at].map(|then| (now - then).max(0) / 1000);
    let [sub, psub, ssub] = Topic::ALL.map(|topic| client.subscriptions.names(topic).len());
    let multi = client.transaction.as_ref().map_or(-1, |queue| queue.command_count() as i64);
    let multi_mem = client.transaction.as_ref().map_or(0, |queue| queue.bytes());
    let ((oll, omem), watch, resp) = (client.backlog(), client.watched.len(), client.protocol as u8);
    let [name, user, lib_name, lib_ver] =
        [&client.name, client.user_name(), &client.library_name, &client.library_version].map(text);
    let (fd, cmd) = (key + 7, client.last_command.map_or("NULL", |last| last.name));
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
