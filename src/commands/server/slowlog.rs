//! SLOWLOG and LATENCY: the commands that took long.

use std::fmt::Write;

use crate::commands::shared::subcommand_syntax;
use crate::dispatch::table::{self, Command};
use crate::engine::Context;
use crate::engine::diagnostics::Spikes;
use crate::protocol::{Args, Error, Reply, Result, text};

/// SLOWLOG GET [count]
pub fn slowlog_get(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let count = match args.remaining() {
        0 => 10,
        1 => args.int_or(-1..=i64::MAX, "ERR count should be greater than or equal to -1")?,
        _ => return Err(subcommand_syntax(&args)),
    };
    Ok(Reply::array(cx.state.diagnostics.slowlog.iter().take(count as usize).map(|slow| {
        let (words, name) = (Reply::array(&slow.words), Reply::from(&slow.client_name));
        vec![
            slow.id.into(),
            slow.second.into(),
            slow.microseconds.into(),
            words,
            slow.address.clone().into(),
            name,
        ]
    })))
}

/// SLOWLOG LEN
pub fn slowlog_len(cx: &mut Context, _: Args) -> Result<Reply> {
    Ok(cx.state.diagnostics.slowlog.len().into())
}

/// SLOWLOG RESET
pub fn slowlog_reset(cx: &mut Context, _: Args) -> Result<Reply> {
    cx.state.diagnostics.slowlog.clear();
    Ok(Reply::OK)
}

fn spikes<'a>(cx: &'a Context, event: &[u8]) -> Option<&'a Spikes> {
    cx.state.diagnostics.spikes.get(&*text(event))
}

/// LATENCY LATEST
pub fn latency_latest(cx: &mut Context, _: Args) -> Result<Reply> {
    Ok(Reply::array(cx.state.diagnostics.spikes.iter().filter_map(|(&event, spikes)| {
        let &(second, milliseconds) = spikes.samples.back()?;
        Some(Reply::Array(vec![event.into(), second.into(), milliseconds.into(), spikes.worst.into()]))
    })))
}

/// LATENCY HISTORY event
pub fn latency_history(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let samples = spikes(cx, args.next()?).into_iter().flat_map(|spikes| &spikes.samples);
    Ok(Reply::array(
        samples.map(|&(second, milliseconds)| Reply::Array(vec![second.into(), milliseconds.into()])),
    ))
}

/// LATENCY RESET [event ...]
pub fn latency_reset(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (events, all) = (args.rest(), &mut cx.state.diagnostics.spikes);
    let before = all.len();
    all.retain(|event, _| {
        !events.is_empty() && !events.iter().any(|named| named.eq_ignore_ascii_case(event.as_bytes()))
    });
    Ok((before - all.len()).into())
}

/// LATENCY GRAPH event
pub fn latency_graph(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let event = args.next()?;
    let spikes = spikes(cx, event)
        .ok_or_else(|| Error::quoting("ERR No samples available for event '", event, "'"))?;
    let mut graph = format!("{} - all time high {} ms\n", text(event), spikes.worst);
    for &(second, milliseconds) in &spikes.samples {
        _ = writeln!(
            graph,
            "{second} {} {milliseconds} ms",
            "#".repeat((milliseconds * 40).div_ceil(spikes.worst) as usize)
        );
    }
    Ok(Reply::verbatim(graph))
}

/// LATENCY DOCTOR
pub fn latency_doctor(cx: &mut Context, _: Args) -> Result<Reply> {
    let mut report =
        format!("latency-monitor-threshold is {} ms; 0 is off.\n", cx.state.config.latency_monitor_threshold);
    for (event, spikes) in &cx.state.diagnostics.spikes {
        _ = writeln!(report, "{event}: {} spikes, the worst {} ms.", spikes.samples.len(), spikes.worst);
    }
    Ok(Reply::verbatim(report))
}

/// LATENCY HISTOGRAM [command ...]. Calls are not timed one by one, so all fall in the bucket of their mean.
pub fn latency_histogram(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let named = Vec::from_iter(args.rest().iter().map(|name| table::find_by_full_name(name)));
    let covers = |named: &Command, id| named.id == id || named.subcommands().iter().any(|sub| sub.id == id);
    let called = table::all().iter().zip(&cx.state.stats.commands).filter(|(command, stats)| {
        stats.calls > 0 && (named.is_empty() || named.iter().flatten().any(|named| covers(named, command.id)))
    });
    Ok(Reply::map(called.map(|(command, stats)| {
        let buckets = Reply::map([((stats.microseconds / stats.calls).next_power_of_two(), stats.calls)]);
        (command.name, Reply::map([("calls", stats.calls.into()), ("histogram_usec", buckets)]))
    })))
}
