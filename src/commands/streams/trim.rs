//! XTRIM, and the trimming options that XADD shares.

use super::{count_or_all, ids};
use crate::engine::{Context, Event};
use crate::protocol::{Args, Error, Reply, Result};
use crate::types::stream::{References, Threshold, Trim};
use crate::types::{Stream, Thresholds};

pub const XTRIM: Event = Event::stream("xtrim");

/// Unless told otherwise, approximate trimming removes about this many nodes at a time.
const DEFAULT_NODES: i64 = 100;

/// Reads KEEPREF, DELREF or ACKED into `references`, which can be given only once.
pub fn eat_references(args: &mut Args, references: &mut Option<References>) -> bool {
    let choices = [
        ("KEEPREF", References::Keep),
        ("DELREF", References::Delete),
        ("ACKED", References::MustBeAcknowledged),
    ];
    if references.is_some() {
        return false;
    }
    *references = choices.into_iter().find(|choice| args.eat(choice.0)).map(|choice| choice.1);
    references.is_some()
}

#[derive(Default)]
pub struct TrimOptions {
    threshold: Option<Threshold>,
    approximate: bool,
    limit: Option<i64>,
    references: Option<References>,
}

impl TrimOptions {
    /// Reads the next option, if it is one of these.
    pub fn eat(&mut self, args: &mut Args) -> Result<bool> {
        let has_value = args.remaining() > 1;
        if has_value && args.eat("MAXLEN") {
            self.eat_precision(args)?;
            let max =
                args.int()?.try_into().map_err(|_| Error::fixed("ERR The MAXLEN argument must be >= 0."))?;
            self.threshold = Some(Threshold::MaxLen(max));
        } else if has_value && args.eat("MINID") {
            self.eat_precision(args)?;
            self.threshold = Some(Threshold::MinId(ids::exact(args.next()?)?));
        } else if has_value && args.eat("LIMIT") {
            let limit = Some(args.int()?).filter(|&limit| limit >= 0);
            self.limit = Some(limit.ok_or(Error::fixed("ERR The LIMIT argument must be >= 0."))?);
        } else {
            return Ok(eat_references(args, &mut self.references));
        }
        Ok(true)
    }

    fn eat_precision(&mut self, args: &mut Args) -> Result<()> {
        if self.threshold.is_some() {
            return Err(Error::fixed(
                "ERR syntax error, MAXLEN and MINID options at the same time are not compatible",
            ));
        }
        if let (2.., Some(sign @ (b"~" | b"="))) = (args.remaining(), args.peek().map(ids::before_nul)) {
            self.approximate = sign == b"~";
            args.next()?;
        }
        Ok(())
    }

    /// Checks the options against each other, once all are read.
    pub fn check(&self, threshold_required: bool) -> Result<()> {
        Err(Error::fixed(match (self.threshold, self.limit) {
            (None, Some(1..)) => {
                "ERR syntax error, LIMIT cannot be used without specifying a trimming strategy"
            }
            (None, _) if threshold_required => {
                "ERR syntax error, XTRIM must be called with a trimming strategy"
            }
            (_, Some(_)) if !self.approximate => {
                "ERR syntax error, LIMIT cannot be used without the special ~ option"
            }
            _ => return Ok(()),
        }))
    }

    /// Returns how many entries went.
    pub fn apply(&self, stream: &mut Stream, thresholds: &Thresholds) -> usize {
        let Some(threshold) = self.threshold else { return 0 };
        let limit = self.limit.unwrap_or(match thresholds.stream_node_max_entries {
            _ if !self.approximate => 0,
            0 => DEFAULT_NODES * Thresholds::default().stream_node_max_entries,
            entries => DEFAULT_NODES * entries.min(10_000),
        });
        let trim = Trim { threshold, approximate: self.approximate, limit: count_or_all(limit) };
        stream.trim(trim, self.references.unwrap_or_default())
    }
}

/// XTRIM key <MAXLEN|MINID> [=|~] threshold [LIMIT count] [KEEPREF|DELREF|ACKED]
pub fn xtrim(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, mut options, thresholds) = (args.next()?, TrimOptions::default(), cx.thresholds());
    while options.eat(&mut args)? {}
    args.end()?;
    options.check(true)?;
    let removed = cx.get_mut::<Stream>(key)?.map_or(0, |stream| options.apply(stream, &thresholds));
    if removed > 0 {
        cx.count_changes(removed - 1);
        cx.changed(key, XTRIM);
    }
    Ok(removed.into())
}
