//! Rows as a reply.

use super::request::Shown;
use crate::modules::facts;
use crate::modules::search::deadline::TIMED_OUT;
use crate::modules::search::pipeline::{Chunk, Columns, Pipeline, Row, Slot, Value};
use crate::modules::search::schema::Schema;
use crate::modules::search::source::JsonForm;
use crate::protocol::{Protocol, Reply, number};

pub const CUT_SHORT: &str = "Max prefix expansions limit was reached";
pub const OUT_OF_MEMORY: &str = "Coordinator failed to execute the query due to insufficient memory";

#[derive(Clone)]
pub struct Layout {
    pub shown: Shown,
    pub sort_key: Option<Slot>,
    /// RETURN
    pub only: Option<Vec<Slot>>,
    /// In place of the pipeline's own count.
    pub total: Option<usize>,
    pub is_cut_short: bool,
}

impl Layout {
    pub fn new(shown: Shown, sort_key: Option<Slot>) -> Layout {
        Layout { shown, sort_key, only: None, total: None, is_cut_short: false }
    }

    pub fn reply(&self, chunk: Chunk, pipeline: &Pipeline, schema: &Schema, protocol: Protocol) -> Reply {
        let expands = pipeline.form == JsonForm::Expanded;
        let columns = self.columns(&pipeline.columns, schema);
        let results = chunk.rows.iter().map(|row| self.parts(row, &columns, pipeline.form));
        let total =
            self.total.unwrap_or(if protocol == Protocol::Resp2 { chunk.early_total } else { chunk.total });
        framed(results, total, self.warning(&chunk), expands, protocol)
    }

    pub fn warning(&self, chunk: &Chunk) -> Option<Reply> {
        let cut_short = chunk.has_timed_out.then_some(TIMED_OUT).or(self.is_cut_short.then_some(CUT_SHORT));
        chunk.error.as_ref().map(|error| Reply::status(error.text())).or(cut_short.map(Reply::status))
    }

    pub fn columns(&self, columns: &Columns, schema: &Schema) -> Vec<(Reply, Slot)> {
        let is_wanted = |slot: &Slot| self.only.as_ref().is_none_or(|only| only.contains(slot));
        let shown = columns.iter().filter(|(name, slot)| is_wanted(slot) && !schema.is_special(name));
        shown.map(|(name, slot)| (name.into(), slot)).collect()
    }

    fn parts(
        &self,
        row: &Row,
        columns: &[(Reply, Slot)],
        form: JsonForm,
    ) -> impl Iterator<Item = (&'static str, Reply)> {
        let (shown, document) = (self.shown, row.document.as_deref());
        let score = || match row.hit.details.as_ref().and_then(|details| details.explanation.clone()) {
            Some(explanation) => vec![row.hit.score.into(), explanation].into(),
            None => row.hit.score.into(),
        };
        let parts = [
            shown.keys.then(|| ("id", document.map(|document| &document.key).into())),
            shown.scores.then(|| ("score", score())),
            shown
                .payloads
                .then(|| ("payload", document.and_then(|document| document.payload.as_ref()).into())),
            shown.sort_keys.then(|| ("sortkey", self.sort_key(row).into())),
            (!shown.no_fields).then(|| ("extra_attributes", fields(row, columns, form))),
        ];
        parts.into_iter().flatten()
    }

    fn sort_key(&self, row: &Row) -> Option<Vec<u8>> {
        match row.sortable(self.sort_key?).or(row.get(self.sort_key?))?.plain() {
            Value::Number(number) => Some([b"#", &*number::format_double_17(*number)].concat()),
            other => Some([b"$", &**other.as_text()?].concat()),
        }
    }
}

fn framed(
    results: impl Iterator<Item = impl Iterator<Item = (&'static str, Reply)>>,
    total: usize,
    warning: Option<Reply>,
    expands: bool,
    protocol: Protocol,
) -> Reply {
    if protocol == Protocol::Resp2 {
        return Reply::array([total.into()].into_iter().chain(results.flatten().map(|(_, part)| part)));
    }
    facts([
        ("attributes", Reply::EMPTY),
        ("format", Reply::status(if expands { "EXPAND" } else { "STRING" })),
        ("results", Reply::array(results.map(|parts| facts(parts.chain([("values", Reply::EMPTY)]))))),
        ("total_results", total.into()),
        ("warning", Reply::array(warning)),
    ])
}

pub fn out_of_memory(protocol: Protocol) -> Reply {
    framed(std::iter::empty::<std::iter::Empty<_>>(), 0, Some(Reply::status(OUT_OF_MEMORY)), false, protocol)
}

pub fn fields(row: &Row, columns: &[(Reply, Slot)], form: JsonForm) -> Reply {
    let present = columns
        .iter()
        .filter_map(|(name, slot)| row.get(*slot).map(|value| (name.clone(), value.reply(form))));
    if row.is_gone { Reply::Nil } else { Reply::map(present) }
}
