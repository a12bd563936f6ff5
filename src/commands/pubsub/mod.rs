//! Publishing, subscribing and PUBSUB.

pub(super) mod rows;

use crate::engine::Context;
use crate::engine::membership::Mode;
use crate::engine::pubsub::Topic;
use crate::protocol::{Args, Bytes, Error, Reply, Result, glob};

macro_rules! for_each_topic {
    ($($handler:ident: $action:ident($topic:ident);)*) => {$(
        pub fn $handler(cx: &mut Context, args: Args) -> Result<Reply> {
            $action(cx, args, Topic::$topic)
        }
    )*};
}

for_each_topic! {
    subscribe: join(Channel);
    psubscribe: join(Pattern);
    ssubscribe: join(Shard);
    unsubscribe: leave(Channel);
    punsubscribe: leave(Pattern);
    sunsubscribe: leave(Shard);
    publish: send(Channel);
    spublish: send(Shard);
    pubsub_channels: list_active(Channel);
    pubsub_shardchannels: list_active(Shard);
    pubsub_numsub: count_subscribers(Channel);
    pubsub_shardnumsub: count_subscribers(Shard);
}

/// SUBSCRIBE channel [channel ...]
fn join(cx: &mut Context, mut args: Args, topic: Topic) -> Result<Reply> {
    let confirmations = args.rest().iter().map(|&name| {
        cx.state.subscribe(cx.client, topic, name);
        confirmation(cx, &args, topic, name.into())
    });
    Ok(Reply::Several(confirmations.collect()))
}

/// UNSUBSCRIBE [channel ...]
fn leave(cx: &mut Context, mut args: Args, topic: Topic) -> Result<Reply> {
    let names: Vec<Bytes> = match args.rest() {
        [] => cx.client().subscriptions.names(topic).cloned().collect(),
        names => names.iter().map(|&name| name.into()).collect(),
    };
    if names.is_empty() {
        return Ok(Reply::Several(vec![confirmation(cx, &args, topic, Reply::Nil)]));
    }
    let confirmations = names.into_iter().map(|name| {
        cx.state.unsubscribe(cx.client, topic, &name);
        confirmation(cx, &args, topic, name.into())
    });
    Ok(Reply::Several(confirmations.collect()))
}

fn confirmation(cx: &Context, args: &Args, topic: Topic, name: Reply) -> Reply {
    let count = |topic| cx.client().subscriptions.names(topic).len();
    let count =
        if topic == Topic::Shard { count(topic) } else { count(Topic::Channel) + count(Topic::Pattern) };
    Reply::Push(vec![args.name().into(), name, count.into()])
}

/// PUBLISH channel message
fn send(cx: &mut Context, mut args: Args, topic: Topic) -> Result<Reply> {
    if cx.state.options.mode == Mode::Sentinel {
        return Err(Error::fixed("ERR Only HELLO messages are accepted by Sentinel instances."));
    }
    let (channel, message) = (args.next()?, args.next()?);
    cx.state.share_publication(topic, channel, message);
    Ok(cx.state.publish(topic, channel, message).into())
}

/// PUBSUB CHANNELS [pattern]
fn list_active(cx: &mut Context, mut args: Args, topic: Topic) -> Result<Reply> {
    let pattern = args.optional();
    args.end().map_err(|_| super::shared::subcommand_syntax(&args))?;
    let names = cx.state.pubsub.subscribers(topic).entries().iter().map(|entry| &entry.0);
    let names = names.filter(|name| pattern.is_none_or(|pattern| glob::matches(pattern, name)));
    Ok(cx.order().scramble::<1>(super::shared::replies(names)).into())
}

/// PUBSUB NUMSUB [channel ...]
fn count_subscribers(cx: &mut Context, mut args: Args, topic: Topic) -> Result<Reply> {
    let subscribers = cx.state.pubsub.subscribers(topic);
    Ok(Reply::flatten(args.rest().iter().map(|&name| (name, subscribers.get(name).map_or(0, Vec::len))))
        .into())
}

/// PUBSUB NUMPAT
pub fn pubsub_numpat(cx: &mut Context, _: Args) -> Result<Reply> {
    Ok(cx.state.pubsub.subscribers(Topic::Pattern).len().into())
}
