//! From written steps to stages, with every name resolved.

use std::collections::VecDeque;

use super::columns::Load;
use super::grouping::Grouping;
use super::reducers::Reducer;
use super::sorting::Sorter;
use super::stages::{Computation, Reader, Stage};
use super::steps::Reduction;
use super::{Arrangement, Columns, Expression, Loaded, Pipeline, Row, Slot, Step, loaded_fields};
use crate::modules::search::arguments::error;
use crate::modules::search::schema::Schema;
use crate::modules::search::source::JsonForm;
use crate::protocol::{Result, text};

pub struct Plan<'a> {
    schema: &'a Schema,
    form: JsonForm,
    /// Whether Redis would run this on a worker, which loads rows in batches.
    loads_ahead: bool,
    pub columns: Columns,
    /// After a GROUPBY, the columns that documents had.
    ungrouped: Option<Columns>,
    stages: Vec<Stage>,
    /// Of the last sort.
    pub sort_key: Option<Slot>,
    pub needs_terms: bool,
    /// WITHCOUNT
    pub counts_all: bool,
}

impl<'a> Plan<'a> {
    pub const DEFAULT_COUNT: usize = 10;

    pub fn new(schema: &'a Schema, form: JsonForm, loads_ahead: bool) -> Plan<'a> {
        let columns = Columns::default();
        Plan {
            schema,
            form,
            loads_ahead,
            columns,
            ungrouped: None,
            stages: Vec::new(),
            sort_key: None,
            needs_terms: false,
            counts_all: false,
        }
    }

    pub fn start(mut self, rows: Vec<Row>) -> Pipeline {
        self.count_all();
        Pipeline::new(rows, self.stages, self.columns, self.ungrouped, self.form)
    }

    pub fn add(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Load(_) if self.ungrouped.is_some() => {
                return Err(error!("SEARCH_QUERY_BAD LOAD cannot be applied after projectors or reducers"));
            }
            Step::Load(None) => self.load_all(),
            Step::Load(Some(words)) => {
                let mut fields = loaded_fields(words, "LOAD")?;
                fields
                    .iter_mut()
                    .for_each(|field| field.path = field.path.strip_prefix(b"@").unwrap_or(field.path));
                self.load(&fields);
            }
            Step::Apply { expression, name } => {
                let computation = self.computation(expression)?;
                self.stages.push(Stage::Apply(computation, self.columns.computed(name)));
            }
            Step::Filter(expression) => {
                let computation = self.computation(expression)?;
                self.stages.push(Stage::Filter(computation));
            }
            Step::Group { keys, reductions } => self.group(keys, reductions)?,
            Step::Arrange(arrangement) => self.arrange(arrangement)?,
        }
        Ok(())
    }

    pub fn load_all(&mut self) {
        self.columns.has_whole_hash = !self.schema.on_json;
        self.add_load(None);
    }

    pub fn load(&mut self, fields: &[Loaded]) -> Vec<Slot> {
        let (slots, loads): (_, Vec<_>) = (fields.iter())
            .map(|field| {
                self.columns.loaded(field.name.unwrap_or(field.path), field.path, self.schema, self.form)
            })
            .unzip();
        self.add_loads(loads.into_iter().flatten().collect());
        slots
    }

    fn add_loads(&mut self, loads: Vec<Load>) {
        if !loads.is_empty() {
            self.add_load(Some(loads));
        }
    }

    pub fn read_ahead(&mut self, reader: Reader) {
        self.stages.push(Stage::ReadAhead(reader, VecDeque::new()));
    }

    /// The total that a reply starts with counts only the rows read by then.
    fn count_all(&mut self) {
        if std::mem::take(&mut self.counts_all) {
            self.read_ahead(Reader::Counter);
        }
    }

    fn add_load(&mut self, loads: Option<Vec<Load>>) {
        self.stages.push(Stage::Load(loads));
        if self.loads_ahead {
            self.read_ahead(Reader::Loader);
        }
    }

    fn readable(&mut self, name: &[u8]) -> Option<Slot> {
        self.columns.readable(name, self.ungrouped.is_none().then_some(self.schema))
    }

    /// Sorting and grouping load the fields of the schema by themselves.
    fn obtainable(&mut self, name: &[u8], loads: &mut Vec<Load>) -> Option<Slot> {
        self.readable(name).or_else(|| {
            self.schema.field(name).filter(|_| self.ungrouped.is_none())?;
            let (slot, load) = self.columns.loaded(name, name, self.schema, self.form);
            loads.extend(load);
            Some(slot)
        })
    }

    fn computation(&mut self, written: &[u8]) -> Result<Computation> {
        let expression = Expression::parse(written)?;
        self.needs_terms |= expression.needs_terms;
        let slots = expression.properties.iter().map(|name| {
            self.readable(name).ok_or_else(|| {
                error!("SEARCH_PROP_NOT_FOUND Property not loaded nor in pipeline: `{}`", text(name))
            })
        });
        let slots = slots.collect::<Result<_>>()?;
        expression.gap.clone().map_or(Ok(Computation { slots, expression }), Err)
    }

    fn group(&mut self, keys: &[&[u8]], reductions: &[Reduction]) -> Result<()> {
        let (mut columns, mut loads) = (Columns::default(), Vec::new());
        let mut output = |name: &[u8]| match columns.find(name) {
            Some(_) => Err(error!("SEARCH_FIELD_DUP Property `{}` specified more than once", text(name))),
            None => Ok(columns.computed(name)),
        };
        let mut grouping = Grouping { keys: Vec::new(), reducers: Vec::new() };
        for key in keys {
            let unknown = || error!("SEARCH_PROP_NOT_FOUND No such property `{}`", text(key));
            grouping.keys.push((self.obtainable(key, &mut loads).ok_or_else(unknown)?, output(key)?));
        }
        for Reduction { function, arguments, name } in reductions {
            let reducer = Reducer::parse(function, arguments, |name| self.obtainable(name, &mut loads))?;
            grouping.reducers.push((reducer, output(name)?));
        }
        self.add_loads(loads);
        self.stages.push(Stage::Group(grouping, None));
        let earlier = std::mem::replace(&mut self.columns, columns);
        self.ungrouped.get_or_insert(earlier);
        self.sort_key = None;
        Ok(())
    }

    pub fn arrange(&mut self, arrangement: &Arrangement) -> Result<()> {
        let (mut keys, mut loads) = (Vec::new(), Vec::new());
        if arrangement.count == Some(0) {
            self.stages.push(Stage::Count);
            return Ok(());
        }
        for (name, ascends) in &arrangement.keys {
            let unknown =
                || error!("SEARCH_PROP_NOT_FOUND Property `{}` not loaded nor in schema", text(name));
            keys.push((self.obtainable(name, &mut loads).ok_or_else(unknown)?, *ascends));
        }
        self.add_loads(loads);
        let (offset, is_sorted) = (arrangement.offset, !keys.is_empty());
        let count = arrangement.count.unwrap_or(Plan::DEFAULT_COUNT);
        if let Some((first, _)) = keys.first() {
            self.sort_key = Some(*first);
            self.stages.push(Stage::Sort {
                sorter: Sorter::new(keys, offset.saturating_add(count)),
                is_filled: false,
            });
        }
        if offset > 0 || !is_sorted && arrangement.count.is_some() {
            self.count_all();
            self.stages.push(Stage::Page { offset, count });
        }
        Ok(())
    }
}
