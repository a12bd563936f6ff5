//! HOTKEYS: which keys cost the most time and traffic.

use std::cmp::Reverse;

use crate::engine::Context;
use crate::engine::diagnostics::{Cost, HotKeys};
use crate::protocol::{Args, Error, Reply, Result};

/// HOTKEYS START METRICS count [CPU] [NET] [COUNT k] [DURATION seconds] [SAMPLE ratio] [SLOTS ...]
pub fn hotkeys_start(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if cx.counts_hot_keys() {
        return Err(Error::fixed("ERR hotkey tracking session already in progress"));
    }
    if args.remaining() < 2 || !args.eat("METRICS") {
        return Err(Error::fixed("ERR METRICS parameter is required"));
    }
    let count = args.int_or(1..=2, "ERR METRICS count must be > 0 and <= 2")?;
    let too_few = |_| Error::fixed("ERR METRICS count does not match number of metric types provided");
    let metrics = args.take(count as usize).map_err(too_few)?;
    let wanted = |name: &str| match metrics
        .iter()
        .filter(|metric| metric.eq_ignore_ascii_case(name.as_bytes()))
        .count()
    {
        2 => Err(Error::new(format!("ERR METRICS {name} defined more than once!"))),
        times => Ok(times == 1),
    };
    let (by_time, by_bytes, started_at) = (wanted("CPU")?, wanted("NET")?, cx.now());
    if !by_time && !by_bytes {
        return Err(Error::fixed("ERR METRICS no valid metrics passed. Supported: CPU|NET"));
    }
    let mut session =
        HotKeys { by_time, by_bytes, started_at, shown: 10, sample_ratio: 1, ..HotKeys::default() };
    while let Some(option) = args.keyword() {
        match &*option {
            b"COUNT" => session.shown = args.int_or(1..=64, "ERR COUNT must be between 1 and 64")? as usize,
            b"DURATION" => {
                let seconds = args.int_or(1..=1_000_000, "ERR DURATION must be between 1 and 1000000")?;
                session.ends_at = Some(started_at + seconds * 1000);
            }
            b"SAMPLE" => {
                session.sample_ratio =
                    args.int_or(1..=i32::MAX.into(), "ERR SAMPLE ratio must be positive")? as u64
            }
            b"SLOTS" if cx.state.cluster_member().is_some() => {
                return Err(Error::fixed("ERR redlet does not support SLOTS in 'hotkeys|start'"));
            }
            b"SLOTS" => return Err(Error::fixed("ERR SLOTS parameter cannot be used in non-cluster mode")),
            _ => return Err(Error::SYNTAX),
        }
    }
    cx.state.diagnostics.hot_keys = Some(Box::new(session));
    Ok(Reply::OK)
}

/// HOTKEYS STOP
pub fn hotkeys_stop(cx: &mut Context, _: Args) -> Result<Reply> {
    let (running, now) = (cx.counts_hot_keys(), cx.now());
    let Some(session) = cx.state.diagnostics.hot_keys.as_mut().filter(|_| running) else {
        return Ok(Reply::Nil);
    };
    session.ends_at = Some(now);
    Ok(Reply::OK)
}

/// HOTKEYS RESET
pub fn hotkeys_reset(cx: &mut Context, _: Args) -> Result<Reply> {
    if cx.counts_hot_keys() {
        return Err(Error::fixed("ERR hotkey tracking session in progress, stop tracking first"));
    }
    cx.state.diagnostics.hot_keys = None;
    Ok(Reply::OK)
}

/// HOTKEYS GET
pub fn hotkeys_get(cx: &mut Context, _: Args) -> Result<Reply> {
    let (running, now) = (cx.counts_hot_keys(), cx.now());
    let Some(session) = &cx.state.diagnostics.hot_keys else { return Ok(Reply::Nil) };
    let hottest = |measure: fn(&Cost) -> u64| {
        let mut keys = Vec::from_iter(session.keys.entries().iter().map(|(key, cost)| (key, measure(cost))));
        keys.sort_by_key(|key| Reverse(key.1));
        Reply::Array(Reply::flatten(keys.into_iter().take(session.shown)))
    };
    let Cost { microseconds, bytes } = session.total;
    let fields = [
        (true, "tracking-active", Reply::from(running)),
        (true, "sample-ratio", session.sample_ratio.into()),
        (true, "selected-slots", Reply::array([Reply::array([0, 16383])])),
        (true, "all-commands-all-slots-us", microseconds.into()),
        (true, "net-bytes-all-commands-all-slots", bytes.into()),
        (true, "collection-start-time-unix-ms", session.started_at.into()),
        (
            true,
            "collection-duration-ms",
            (session.ends_at.unwrap_or(now).min(now) - session.started_at).into(),
        ),
        (session.by_time, "total-cpu-time-user-ms", (microseconds / 1000).into()),
        (session.by_time, "total-cpu-time-sys-ms", 0.into()),
        (session.by_bytes, "total-net-bytes", bytes.into()),
        (session.by_time, "by-cpu-time-us", hottest(|cost| cost.microseconds)),
        (session.by_bytes, "by-net-bytes", hottest(|cost| cost.bytes)),
    ];
    Ok(Reply::array([Reply::map(fields.into_iter().filter(|field| field.0).map(|field| (field.1, field.2)))]))
}
