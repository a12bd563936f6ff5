//! A pipeline at work. Each stage draws rows from the one before it, and a cursor keeps it between reads.

use std::collections::VecDeque;
use std::time::Instant;

use super::columns::Load;
use super::evaluation::{Fault, Scope};
use super::grouping::Grouping;
use super::sorting::Sorter;
use super::{Columns, Expression, Row, Slot, Value};
use crate::engine::Context;
use crate::modules::search::deadline::{Deadline, OnTimeout};
use crate::modules::search::index::Index;
use crate::modules::search::profile::{Probe, Profile};
use crate::modules::search::source::{JsonForm, Source};
use crate::protocol::{Error, Result};

#[derive(Clone)]
pub struct Pipeline {
    matches: VecDeque<Row>,
    stages: Vec<Stage>,
    /// Of the rows that come out.
    pub columns: Columns,
    ungrouped: Option<Columns>,
    pub form: JsonForm,
    /// A document that has changed since it matched is passed over.
    pub is_resumed: bool,
    /// The reply begins after the last row and not the first, so it is still in time for any error.
    pub gathers_rows: bool,
}

#[derive(Clone)]
pub enum Stage {
    /// Everything, if there is no list.
    Load(Option<Vec<Load>>),
    ReadAhead(Reader, VecDeque<Result<Row>>),
    Apply(Computation, Slot),
    Filter(Computation),
    Group(Grouping, Option<VecDeque<Row>>),
    Sort {
        sorter: Sorter,
        is_filled: bool,
    },
    Page {
        offset: usize,
        count: usize,
    },
    Count,
}

/// What reads rows before they are asked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    /// A worker, which loads those that the reply has room for. The others read all.
    Loader,
    /// WITHCOUNT
    Counter,
    /// A scorer that divides by the highest score.
    Normaliser,
}

#[derive(Clone)]
pub struct Computation {
    pub expression: Expression,
    /// One for each of its properties.
    pub slots: Vec<Slot>,
}

/// The rows of one reply.
#[derive(Default)]
pub struct Chunk {
    pub rows: Vec<Row>,
    /// Redis's count of results after the first row, which RESP2 shows, and after the last.
    pub early_total: usize,
    pub total: usize,
    /// What ended it after the first row.
    pub error: Option<Error>,
    pub is_last: bool,
    pub has_timed_out: bool,
}

struct Run<'r, 'c> {
    cx: &'r mut Context<'c>,
    index: &'r Index,
    matches: &'r mut VecDeque<Row>,
    columns: &'r mut Columns,
    form: JsonForm,
    is_resumed: bool,
    total: usize,
    fault: Fault,
    deadline: &'r Deadline,
    /// Time ran out while the matches were found, and those that were are all dealt with.
    is_late: bool,
    /// For FT.PROFILE: one for the matches, then one for each stage together with those before it.
    probes: Vec<Probe>,
}

impl Pipeline {
    pub(super) fn new(
        rows: Vec<Row>,
        stages: Vec<Stage>,
        columns: Columns,
        ungrouped: Option<Columns>,
        form: JsonForm,
    ) -> Pipeline {
        Pipeline {
            matches: rows.into(),
            stages,
            columns,
            ungrouped,
            form,
            is_resumed: false,
            gathers_rows: false,
        }
    }

    pub fn read(
        &mut self,
        cx: &mut Context,
        index: &Index,
        most: usize,
        deadline: &Deadline,
        profile: Option<&mut Profile>,
    ) -> Result<Chunk> {
        deadline.check()?;
        let columns = self.ungrouped.as_mut().unwrap_or(&mut self.columns);
        let (form, is_resumed, is_late) = (self.form, self.is_resumed, deadline.has_passed());
        let probes = vec![Probe::default(); if profile.is_some() { self.stages.len() + 1 } else { 0 }];
        let mut run = Run {
            cx,
            index,
            matches: &mut self.matches,
            columns,
            form,
            is_resumed,
            total: 0,
            fault: Fault::default(),
            deadline,
            is_late,
            probes,
        };
        let mut chunk = Chunk::default();
        while !chunk.is_last && chunk.rows.len() < most {
            let is_first = chunk.rows.is_empty();
            match run.next(&mut self.stages, most - chunk.rows.len()) {
                Ok(Some(row)) => chunk.rows.push(row),
                Ok(None) => chunk.is_last = true,
                Err(error) => {
                    run.fault.note(error);
                    (chunk.is_last, chunk.error) = (true, run.fault.check().err());
                }
            }
            let begins_reply =
                if self.gathers_rows { chunk.is_last || chunk.rows.len() == most } else { is_first };
            if begins_reply {
                run.fault.check()?;
                chunk.early_total = run.total;
            }
        }
        deadline.check()?;
        if deadline.has_passed() && deadline.policy == OnTimeout::ReturnNothing {
            chunk.rows.clear();
        }
        if let Some(profile) = profile {
            record(profile, &self.stages, &run.probes);
        }
        Ok(Chunk { total: run.total, has_timed_out: deadline.has_passed(), ..chunk })
    }
}

fn record(profile: &mut Profile, stages: &[Stage], probes: &[Probe]) {
    for (at, stage) in stages.iter().enumerate() {
        let name = match stage {
            Stage::Load(_) if matches!(stages.get(at + 1), Some(Stage::ReadAhead(Reader::Loader, _))) => {
                "Threadsafe-Loader".into()
            }
            Stage::Load(_) => "Loader".into(),
            Stage::ReadAhead(Reader::Counter, _) => "Depleter".into(),
            Stage::ReadAhead(..) => continue,
            Stage::Apply(computation, _) => format!("Projector - {}", computation.expression.outline()),
            Stage::Filter(computation) => format!("Filter - {}", computation.expression.outline()),
            Stage::Group(..) => "Grouper".into(),
            Stage::Sort { .. } => "Sorter".into(),
            Stage::Page { .. } => "Pager/Limiter".into(),
            Stage::Count => "Counter".into(),
        };
        let Probe { count, time } = probes[at + 1];
        profile.processors.push((name, Probe { count, time: time.saturating_sub(probes[at].time) }));
    }
    profile.lap();
}

impl Computation {
    fn evaluate(&self, row: &Row, fault: &Fault) -> Result<Value> {
        let terms = row.hit.details.as_ref().map_or(&[][..], |details| &details.terms);
        let property = &|place: usize| row.get(self.slots[place]).cloned();
        Scope { expression: &self.expression, property, terms, fault: Some(fault) }.evaluate()
    }
}

impl Run<'_, '_> {
    /// The next row out of the last of `stages`, of which the reply has `room` for so many more.
    fn next(&mut self, stages: &mut [Stage], room: usize) -> Result<Option<Row>> {
        let started = (!self.probes.is_empty()).then(Instant::now);
        let row = self.produce(stages, room);
        if let Some(started) = started {
            self.probes[stages.len()].add(started, matches!(row, Ok(Some(_))));
        }
        row
    }

    fn produce(&mut self, stages: &mut [Stage], room: usize) -> Result<Option<Row>> {
        let Some((stage, before)) = stages.split_last_mut() else { return Ok(self.next_match()) };
        match stage {
            Stage::Load(loads) => Ok(self.next(before, room)?.map(|row| self.load(row, loads.as_deref()))),
            Stage::ReadAhead(reader, ready) => {
                let room = if *reader == Reader::Loader { room } else { usize::MAX };
                if ready.is_empty() {
                    while ready.len() < room
                        && ready.back().is_none_or(Result::is_ok)
                        && let Some(row) = self.next(before, room).transpose()
                    {
                        ready.push_back(row);
                    }
                    // An error overtakes the rows that were read before it.
                    ready.drain(..if ready.back().is_some_and(Result::is_err) { ready.len() - 1 } else { 0 });
                }
                ready.pop_front().transpose()
            }
            Stage::Apply(computation, slot) => {
                let Some(mut row) = self.next(before, room)? else { return Ok(None) };
                row.set(*slot, computation.evaluate(&row, &self.fault)?.copied());
                Ok(Some(row))
            }
            Stage::Filter(condition) => {
                while let Some(row) = self.next(before, room)? {
                    if condition.evaluate(&row, &self.fault)?.is_true() {
                        return Ok(Some(row));
                    }
                    self.total = self.total.saturating_sub(1);
                }
                Ok(None)
            }
            Stage::Group(grouping, groups @ None) => {
                let mut rng = self.cx.rng().fork();
                let made = grouping.apply(self.all(before), &mut rng)?;
                if self.deadline.has_passed() {
                    return Ok(groups.insert(VecDeque::new()).pop_front());
                }
                self.total = made.len();
                Ok(groups.insert(made.into()).pop_front())
            }
            Stage::Group(_, Some(rows)) => Ok(rows.pop_front()),
            Stage::Sort { sorter, is_filled } => {
                while !*is_filled {
                    match self.next(before, usize::MAX)? {
                        Some(row) => sorter.push(row, &self.fault),
                        None => *is_filled = true,
                    }
                }
                Ok(sorter.pop(&self.fault))
            }
            Stage::Page { offset, count } => {
                while *offset > 0 && self.next(before, offset.saturating_add(room.min(*count)))?.is_some() {
                    *offset -= 1;
                }
                let Some(left) = count.checked_sub(1) else { return Ok(None) };
                *count = left;
                self.next(before, room)
            }
            Stage::Count => self.all(before).try_for_each(|row| row.map(drop)).map(|()| None),
        }
    }

    fn all(&mut self, stages: &mut [Stage]) -> impl Iterator<Item = Result<Row>> {
        std::iter::from_fn(move || self.next(stages, usize::MAX).transpose())
    }

    fn next_match(&mut self) -> Option<Row> {
        if !self.is_late && !self.deadline.allows_step() {
            return None;
        }
        let documents = &self.index.documents;
        let is_current = |row: &Row| row.document.as_ref().is_some_and(|document| documents.has(document));
        let row = std::iter::from_fn(|| self.matches.pop_front())
            .find(|row| !self.is_resumed || is_current(row))?;
        self.total += 1;
        Some(row)
    }

    fn load(&mut self, mut row: Row, loads: Option<&[Load]>) -> Row {
        let Some(key) = row.document.as_ref().map(|document| document.key.clone()) else { return row };
        match (self.cx.peek(&key).and_then(|value| Source::of(value, self.index.schema.on_json)), loads) {
            (None, _) => row.is_gone = true,
            (Some(source), None) => self.columns.load_all(&mut row, source, self.form),
            (Some(source), Some(loads)) => {
                loads.iter().for_each(|load| load.apply(&mut row, &key, source, self.form))
            }
        }
        row
    }
}
