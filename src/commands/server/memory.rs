//! MEMORY. The figures are redlet's own, and near Redis's.

use crate::engine::eviction::STARTUP_MEMORY;
use crate::engine::{Context, State};
use crate::protocol::{Args, Error, Reply, Result};

/// MEMORY USAGE key [SAMPLES count]
pub fn memory_usage(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    while args.remaining() > 0 {
        // Sizes are kept up to date, so there is nothing to sample.
        if !args.eat("SAMPLES") || args.int()? < 0 {
            return Err(Error::SYNTAX);
        }
    }
    Ok(cx.find(key).map(|slot| cx.keyspace().memory_of(slot)).into())
}

/// The memory in use, and the most that has been seen in use.
pub(super) fn used_and_peak(state: &mut State) -> (usize, usize) {
    let used = state.used_memory();
    state.stats.peak_memory = state.stats.peak_memory.max(used);
    (used, state.stats.peak_memory)
}

/// MEMORY STATS
pub fn memory_stats(cx: &mut Context, _: Args) -> Result<Reply> {
    let ((used, peak), dataset) = (used_and_peak(&mut cx.state), cx.state.dataset_memory());
    let keyspaces = cx.state.keyspaces().enumerate();
    let keys: usize = keyspaces.clone().map(|(_, keyspace)| keyspace.table().len()).sum();
    let backlogs: usize = cx.state.connected().map(|(_, client)| client.backlog().1).sum();
    let named = |(name, bytes): (&str, usize)| (name.to_owned(), Reply::from(bytes));
    let totals = [
        ("peak.allocated", peak),
        ("total.allocated", used),
        ("startup.allocated", STARTUP_MEMORY),
        ("clients.normal", backlogs),
    ];
    let mut fields = Vec::from(totals.map(named));
    fields.extend(keyspaces.filter(|(_, keyspace)| !keyspace.table().is_empty()).map(|(db, keyspace)| {
        let (main, expires) = (keyspace.table().heap_size(), size_of_val(keyspace.deadlines()));
        (
            format!("db.{db}"),
            Reply::map([("overhead.hashtable.main", main), ("overhead.hashtable.expires", expires)]),
        )
    }));
    let per_key = dataset.checked_div(keys).unwrap_or(0);
    fields.extend(
        [
            ("overhead.total", used - dataset),
            ("keys.count", keys),
            ("keys.bytes-per-key", per_key),
            ("dataset.bytes", dataset),
        ]
        .map(named),
    );
    let ratios = [
        ("dataset.percentage", if keys > 0 { 100.0 } else { 0.0 }),
        ("peak.percentage", 100.0 * used as f64 / peak as f64),
        ("fragmentation", 1.0),
    ];
    fields.extend(ratios.map(|(name, ratio)| (name.to_owned(), ratio.into())));
    Ok(Reply::map(fields))
}

/// MEMORY DOCTOR
pub fn memory_doctor(cx: &mut Context, _: Args) -> Result<Reply> {
    let (used, peak) = used_and_peak(&mut cx.state);
    Ok(Reply::verbatim(format!("{used} bytes are in use, and the peak was {peak}.\n")))
}

/// MEMORY MALLOC-STATS
pub fn memory_malloc_stats(_: &mut Context, _: Args) -> Result<Reply> {
    Ok(Reply::verbatim("Stats not supported for the current allocator"))
}

/// MEMORY PURGE
pub fn memory_purge(cx: &mut Context, _: Args) -> Result<Reply> {
    cx.expire_due_everywhere();
    Ok(Reply::OK)
}
