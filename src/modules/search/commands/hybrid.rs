//! FT.HYBRID: a text query and a vector query, with their results merged.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::cursors::Cursor;
use super::request::Request;
use super::results::{CUT_SHORT, Layout, OUT_OF_MEMORY, fields};
use crate::engine::Context;
use crate::modules::facts;
use crate::modules::search::arguments::{Flaw, SearchArgs, error};
use crate::modules::search::deadline::{Deadline, TIMED_OUT};
use crate::modules::search::index::{DocId, Document, Index};
use crate::modules::search::matching::{Hit, Query, Wanted};
use crate::modules::search::pipeline::{Pipeline, Plan, Row, Step, Value, loaded_fields};
use crate::modules::search::profile::{Profile, milliseconds};
use crate::modules::search::query::{Kind, Node, Reach, VectorQuery};
use crate::modules::search::schema::{Metric, Schema};
use crate::modules::search::settings::Settings;
use crate::modules::search::source::JsonForm;
use crate::modules::search::{Search, with_stack};
use crate::protocol::{Args, Bytes, Error, Reply, Result, text};

const DISTANCE: &str = "distance";

/// The VSIM clause.
struct Similarity<'a> {
    field: &'a [u8],
    parameter: &'a [u8],
    reach: Reach,
    options: Vec<(&'a [u8], &'a [u8])>,
    filter: Option<&'a [u8]>,
}

#[derive(Clone, Copy)]
enum Fusion {
    /// By reciprocal rank, with this constant.
    Ranks(f64),
    Linear {
        text: f64,
        vector: f64,
    },
}

/// What the two queries found, best first, and what cut either short.
struct Found {
    lists: [Vec<(DocId, f64)>; 2],
    warnings: Vec<Reply>,
}

struct Hybrid<'a> {
    request: Request<'a>,
    similarity: Similarity<'a>,
    fusion: Fusion,
    /// How many results each query gives.
    window: Option<usize>,
    /// Of the text's score, the vector's and the merged one.
    names: [Option<&'a [u8]>; 3],
    sorts: bool,
}

/// FT.HYBRID index SEARCH query ... VSIM field vector ... [COMBINE ...] [step ...]
pub fn hybrid(search: &mut Search, cx: &mut Context, args: Args) -> Result<Reply> {
    run(search, cx, args, None)
}

fn reply(total: usize, results: Reply, warnings: Vec<Reply>, time: Duration) -> Reply {
    facts([
        ("total_results", total.into()),
        ("results", results),
        ("warnings", warnings.into()),
        ("execution_time", milliseconds(time)),
    ])
}

pub fn run(
    search: &mut Search,
    cx: &mut Context,
    mut args: Args,
    mut profile: Option<&mut Profile>,
) -> Result<Reply> {
    if search.is_out_of_memory(cx)? {
        return Ok(reply(0, Reply::EMPTY, vec![Reply::status(OUT_OF_MEMORY)], Duration::ZERO));
    }
    let (entry, settings, started) = (search.open(cx, args.next()?)?, Settings::of(cx), Instant::now());
    let index = &entry.index.clone();
    with_stack(|| {
        let mut hybrid = Hybrid::parse(args, &settings)?;
        let form = hybrid.request.json_form(&index.schema, cx.protocol())?;
        let mut found = hybrid.find(index, &settings, profile.as_deref_mut())?;
        entry.dialects[usize::from(hybrid.request.dialect) - 1] = true;
        let mut warnings = std::mem::take(&mut found.warnings);
        if let Some(options) = hybrid.request.cursor {
            let mut parts = Vec::new();
            for (side, label) in ["SEARCH", "VSIM"].into_iter().enumerate() {
                let pipeline = hybrid.pipeline_of(side, &found.lists[side], index, form)?;
                let layout =
                    Layout { total: Some(found.lists[side].len()), ..Layout::new(Default::default(), None) };
                let cursor = Cursor { pipeline, layout, options, expires_at: 0 };
                parts.push((label, Reply::from(entry.add_cursor(cx, cursor, &settings)?)));
            }
            return Ok(facts(parts.into_iter().chain([("warnings", warnings.into())])));
        }
        let mut plan = Plan::new(&index.schema, form, false);
        plan.columns.always_loads = true;
        let rows = hybrid.plan(found, index, &mut plan)?;
        let total = rows.len();
        let mut pipeline = plan.start(rows);
        profile.iter_mut().for_each(|profile| profile.processed("Hybrid Merger", total));
        let chunk = pipeline.read(cx, index, usize::MAX, &Deadline::default(), profile)?;
        let columns = Layout::new(Default::default(), None).columns(&pipeline.columns, &index.schema);
        let is_narrowed =
            hybrid.request.steps.0.iter().any(|step| matches!(step, Step::Filter(_) | Step::Group { .. }));
        warnings.splice(..0, chunk.error.map(|error| Reply::status(error.text())));
        let results = Reply::array(chunk.rows.iter().map(|row| fields(row, &columns, form)));
        Ok(reply(if is_narrowed { chunk.total } else { total }, results, warnings, started.elapsed()))
    })
}

fn complaint(option: &[u8], text_after: &str) -> Error {
    error!("SEARCH_PARSE_ARGS {}: {text_after}", text(option))
}

fn unknown_in(word: &[u8], clause: &str) -> Error {
    error!("SEARCH_ARG_UNRECOGNIZED Unknown argument `{}` in {clause}", text(word))
}

const NO_DIALECT: Error = Error::fixed(
    "SEARCH_PARSE_ARGS DIALECT is not supported in FT.HYBRID or any of its subqueries. Please check the \
     documentation on search-default-dialect configuration.",
);

impl<'a> Hybrid<'a> {
    fn parse(mut args: Args<'a>, settings: &Settings) -> Result<Hybrid<'a>> {
        if !args.eat("SEARCH") {
            match args.size() {
                Ok(2) if args.eat("SEARCH") => {}
                Ok(2) => return Err(error!("SEARCH_SYNTAX SEARCH keyword is required")),
                Ok(_) => {
                    return Err(error!("SEARCH_PARSE_ARGS FT.HYBRID currently supports only two subqueries"));
                }
                Err(_) => {
                    return Err(error!(
                        "SEARCH_SYNTAX Invalid subqueries count: expected an unsigned integer"
                    ));
                }
            }
        }
        let (mut request, mut names) = (Request::default(), [None; 3]);
        (request.query, request.dialect) = (args.next()?, settings.dialect.max(2));
        // Redis stems this query as English, whatever the index has.
        request.language = Some(b"english");
        let value =
            |args: &mut Args<'a>, option: &[u8]| args.word().map_err(|flaw| complaint(option, flaw.text()));
        loop {
            let option = args.keyword().ok_or_else(|| error!("SEARCH_SYNTAX VSIM argument is required"))?;
            match &*option {
                b"VSIM" => break,
                b"SCORER" => request.scorer = Some(value(&mut args, &option)?),
                b"YIELD_SCORE_AS" => names[0] = Some(value(&mut args, &option)?),
                b"DIALECT" => return Err(NO_DIALECT),
                _ => return Err(unknown_in(option.as_typed, "SEARCH")),
            }
        }
        let similarity = Similarity::parse(&mut args)?;
        if args.eat("YIELD_SCORE_AS") {
            names[1] = Some(value(&mut args, b"YIELD_SCORE_AS")?);
        }
        let mut hybrid =
            Hybrid { request, similarity, fusion: Fusion::Ranks(60.0), window: None, names, sorts: true };
        let mut once =
            ["COMBINE", "SORTBY", "LIMIT", "PARAMS", "TIMEOUT", "GROUPBY"].map(|name| (name, false));
        while let Some(option) = args.keyword() {
            if once
                .iter_mut()
                .any(|(name, is_given)| name.as_bytes() == &*option && std::mem::replace(is_given, true))
            {
                return Err(complaint(&option, "Argument specified multiple times"));
            }
            match &*option {
                b"COMBINE" => hybrid.parse_fusion(&mut args)?,
                b"NOSORT" => hybrid.sorts = false,
                b"DIALECT" => return Err(NO_DIALECT),

                b"EXPLAINSCORE" => {
                    return Err(error!("SEARCH_PARSE_ARGS EXPLAINSCORE is not yet supported by FT.HYBRID"));
                }
                _ if hybrid.request.common_option(&option, &mut args, settings)? => {}
                _ if hybrid.request.steps.parse(&option, &mut args)? => {}
                _ => return Err(complaint(option.as_typed, Flaw::Unknown.text())),
            }
        }
        Ok(hybrid)
    }

    fn parse_fusion(&mut self, args: &mut Args<'a>) -> Result<()> {
        let method = args.one_of(&[("RRF", "RRF"), ("LINEAR", "LINEAR")]);
        let method = method.map_err(|_| complaint(b"COMBINE", "Invalid value for argument"))?;
        let words = args.counted().map_err(|flaw| complaint(method.as_bytes(), flaw.text()))?;
        if words.is_empty() {
            return Err(error!(
                "SEARCH_PARSE_ARGS Explicitly specifying {method} requires at least one argument, argument count must be positive"
            ));
        } else if words.len() % 2 == 1 {
            return Err(error!(
                "SEARCH_PARSE_ARGS {method} expects pairs of key value arguments, argument count must be an even number"
            ));
        }
        let (mut args, mut constant, mut weights) = (Args::new(words, 0), 60.0, (None, None));
        while let Some(option) = args.keyword() {
            let flawed = |flaw: Flaw| {
                complaint(
                    &option,
                    if flaw == Flaw::OutOfBounds { "Value below minimum" } else { flaw.text() },
                )
            };
            match (&*option, method) {
                (b"WINDOW", _) => self.window = Some(args.positive().map_err(flawed)?),
                (b"YIELD_SCORE_AS", _) => self.names[2] = args.optional(),
                (b"CONSTANT", "RRF") => constant = args.real().map_err(flawed)?,
                (b"ALPHA", "LINEAR") => weights.0 = Some(args.real().map_err(flawed)?),
                (b"BETA", "LINEAR") => weights.1 = Some(args.real().map_err(flawed)?),
                _ => return Err(complaint(option.as_typed, Flaw::Unknown.text())),
            }
        }
        self.fusion = match weights {
            _ if method == "RRF" => Fusion::Ranks(constant),
            (None, None) => Fusion::Linear { text: 0.3, vector: 0.7 },
            (Some(text), Some(vector)) => Fusion::Linear { text, vector },
            (Some(_), None) => return Err(error!("SEARCH_SYNTAX Missing value for BETA")),
            (None, Some(_)) => return Err(error!("SEARCH_SYNTAX Missing value for ALPHA")),
        };
        Ok(())
    }

    fn queries(&mut self, index: &Index, window: usize) -> Result<[Query; 2]> {
        let (request, schema) = (&mut self.request, &index.schema);
        let without_vectors = |written, clause: &str| match request.tree(written, schema)? {
            tree if tree.nodes().all(|node| node.vector().is_none()) => Ok(tree),
            _ => Err(error!(
                "SEARCH_VECTOR_NOT_ALLOWED Vector expressions are not allowed in FT.HYBRID {clause}"
            )),
        };
        let mut words = without_vectors(request.query, "SEARCH")?;
        words.mute_tags();
        let filter =
            self.similarity.filter.map(|filter| without_vectors(filter, "VSIM FILTER")).transpose()?;
        if filter.iter().flat_map(Node::nodes).any(|node| node.weight.is_some()) {
            return Err(error!(
                "SEARCH_WEIGHT_NOT_ALLOWED Weight attributes are not allowed in FT.HYBRID VSIM FILTER"
            ));
        }
        let vectors = self.similarity.node(schema, request, window)?;
        let filter = filter.filter(|filter| !matches!(filter.kind, Kind::Everything));
        let vectors = filter.into_iter().fold(vectors, Node::filtered);
        Ok([request.prepare(words, index)?, request.prepare(vectors, index)?])
    }

    fn find(
        &mut self,
        index: &Index,
        settings: &Settings,
        mut profile: Option<&mut Profile>,
    ) -> Result<Found> {
        let window = self.window.unwrap_or(20);
        let ([words, vectors], scoring) = (self.queries(index, window)?, self.request.scoring(settings)?);
        profile.iter_mut().for_each(|profile| profile.parsing = profile.lap());
        let mut warnings = Vec::new();
        // Redis runs them side by side, so each has the whole time.
        let mut run = |label, query: Query, wanted| {
            let deadline = self.request.deadline(settings);
            let mut own = profile.as_ref().map(|profile| Profile::new(profile.is_limited));
            let matches = query.run(index, settings, wanted, &deadline, own.as_mut())?;
            let warning =
                deadline.has_passed().then_some(TIMED_OUT).or(matches.is_cut_short.then_some(CUT_SHORT));
            warnings.extend(warning.map(|warning| Reply::status(format!("{warning} ({label})"))));
            if let Some((profile, mut own)) = profile.as_mut().zip(own) {
                own.warnings.extend(warning.map(Reply::status));
                profile.sides.push((label, own.reply()));
                profile.lap();
            }
            deadline.check().map(|()| matches)
        };
        let words =
            run("SEARCH", words, Wanted { scoring: Some(&scoring), terms: false, best: Some(window) })?;
        let vectors = run("VSIM", vectors, Wanted::default())?;
        let metric = index
            .schema
            .field(self.similarity.field)
            .and_then(|field| field.vector())
            .map(|field| field.metric);
        let mut nearest = Vec::from_iter(
            vectors
                .hits
                .iter()
                .map(|(hit, _)| (hit.id, hit.distance(DISTANCE.as_bytes()).unwrap_or_default())),
        );
        let likeness = |distance: f64| match metric {
            Some(Metric::Cosine) => (2.0 - distance) / 2.0,
            Some(Metric::InnerProduct) => (1.0 + distance) / 2.0,
            _ => 1.0 / (1.0 + distance),
        };
        // Redis ranks a filtered range by the age of the documents.
        if self.similarity.filter.is_none() || matches!(self.similarity.reach, Reach::Nearest(_)) {
            nearest.sort_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
        }
        let lists = [
            words.hits.iter().map(|(hit, _)| (hit.id, hit.score)).collect(),
            nearest.into_iter().take(window).map(|(id, distance)| (id, likeness(distance))).collect(),
        ];
        Ok(Found { lists, warnings })
    }

    /// Each document with its merged score, and its text's and vector's scores if it has them.
    fn merge(&self, found: Found) -> Vec<(Hit, [Option<f64>; 2])> {
        let mut merged = BTreeMap::new();
        for (side, list) in found.lists.into_iter().enumerate() {
            for (rank, (id, score)) in (1..).zip(list) {
                let (hit, scores) = merged.entry(id).or_insert((Hit { id, ..Hit::default() }, [None; 2]));
                scores[side] = Some(score);
                hit.score += match self.fusion {
                    Fusion::Ranks(constant) => 1.0 / (constant + f64::from(rank)),
                    Fusion::Linear { text, vector } => [text, vector][side] * score,
                };
            }
        }
        merged.into_values().collect()
    }

    /// With a cursor, each query's results come unmerged.
    fn pipeline_of(
        &self,
        side: usize,
        list: &[(DocId, f64)],
        index: &Index,
        form: JsonForm,
    ) -> Result<Pipeline> {
        let mut plan = Plan::new(&index.schema, form, false);
        let slot = self.names[side].map(|name| plan.columns.computed(name));
        self.add_loads(&mut plan)?;
        let rows = list.iter().filter_map(|&(id, score)| {
            let mut row = Row::new(Hit { id, score, details: None }, index.documents.get(id)?.clone());
            slot.inspect(|&slot| row.set(slot, Value::Number(score)));
            Some(row)
        });
        Ok(plan.start(rows.collect()))
    }

    fn add_loads(&self, plan: &mut Plan) -> Result<()> {
        let steps = &self.request.steps;
        let default_load = [Step::Load(Some(&[b"@__key", b"@__score"]))];
        let has_load = steps.0.iter().any(|step| matches!(step, Step::Load(_)));
        for step in if has_load { &steps.0[..] } else { &default_load } {
            let Step::Load(words) = step else { continue };
            for field in loaded_fields(words.unwrap_or_default(), "LOAD")? {
                if !matches!(field.path, [b'@' | b'$', ..]) {
                    return Err(error!(
                        "SEARCH_PARSE_ARGS Missing prefix: name requires '@' prefix, JSON path require '$' prefix, got: {} in LOAD",
                        text(field.path)
                    ));
                }
            }
            plan.add(step)?;
        }
        Ok(())
    }

    /// Returns the rows to start with.
    fn plan(&mut self, found: Found, index: &Index, plan: &mut Plan) -> Result<Vec<Row>> {
        let mut merged = self.merge(found);
        let text_slot = self.names[0].map(|name| plan.columns.computed(name));
        self.add_loads(plan)?;
        let steps = &mut self.request.steps;
        let vector_slot = self.names[1].map(|name| plan.columns.computed(name));
        let merged_slot =
            self.names[2].map(|name| plan.columns.computed(name)).or(plan.columns.find(b"__score"));
        let arrangement = steps.arrangement();
        arrangement.count.get_or_insert(Plan::DEFAULT_COUNT);
        if self.sorts {
            merged.sort_by(|a, b| b.0.score.total_cmp(&a.0.score));
        }
        steps.0.iter().filter(|step| !matches!(step, Step::Load(_))).try_for_each(|step| plan.add(step))?;
        let rows = merged.into_iter().filter_map(|(hit, [text_score, vector_score])| {
            let (document, score) = (index.documents.get(hit.id)?, hit.score);
            let mut row =
                Row::new(hit, Arc::new(Document { key: document.key.clone(), ..Document::default() }));
            let scores =
                [text_slot.zip(text_score), vector_slot.zip(vector_score), merged_slot.zip(Some(score))];
            scores.into_iter().flatten().for_each(|(slot, score)| row.set(slot, Value::Number(score)));
            Some(row)
        });
        Ok(rows.collect())
    }
}

impl<'a> Similarity<'a> {
    fn parse(args: &mut Args<'a>) -> Result<Similarity<'a>> {
        let field = args.optional().and_then(|word| word.strip_prefix(b"@"));
        let field = field.ok_or_else(|| error!("SEARCH_SYNTAX Missing @ prefix for vector field name"))?;
        let parameter = args.optional().and_then(|word| word.strip_prefix(b"$")).ok_or_else(|| {
            error!("SEARCH_SYNTAX Invalid vector argument, expected a parameter name starting with $")
        })?;
        let mut similarity =
            Similarity { field, parameter, reach: Reach::Nearest(10), options: Vec::new(), filter: None };
        if args.eat("KNN") {
            similarity.parse_reach(args, "KNN", "K")?;
        } else if args.eat("RANGE") {
            similarity.parse_reach(args, "RANGE", "RADIUS")?;
        }
        if args.eat("FILTER") {
            similarity.parse_filter(args)?;
        }
        Ok(similarity)
    }

    fn parse_reach(&mut self, args: &mut Args<'a>, clause: &str, needed: &str) -> Result<()> {
        let count = args
            .size()
            .map_err(|_| error!("SEARCH_PARSE_ARGS Invalid argument count: expected an unsigned integer"))?;
        if count == 0 || count % 2 == 1 {
            return Err(error!(
                "SEARCH_SYNTAX Invalid argument count: {count} (must be a positive even number for key/value pairs)"
            ));
        }
        let mut seen = Vec::new();
        for read in (0..count).step_by(2) {
            let too_few = || error!("SEARCH_PARSE_ARGS Expected arguments {count}, but {read} were provided");
            let option = args.keyword().ok_or_else(too_few)?;
            let name = text(&option).into_owned();
            let invalid = |_| error!("SEARCH_SYNTAX Invalid {name} value");
            if seen.contains(&name) {
                return Err(error!("SEARCH_PARAM_DUP Duplicate {name} argument"));
            }
            match (&*option, clause) {
                (b"K", "KNN") => self.reach = Reach::Nearest(args.positive().map_err(invalid)?),
                (b"RADIUS", "RANGE") => self.reach = Reach::Within(args.real().map_err(invalid)?),
                (b"EF_RUNTIME" | b"SHARD_K_RATIO", "KNN") | (b"EPSILON", "RANGE") => {
                    self.options.push((option.as_typed, args.word().map_err(invalid)?));
                }
                _ => return Err(unknown_in(option.as_typed, clause)),
            }
            seen.push(name);
        }
        if seen.iter().any(|name| name == needed) {
            Ok(())
        } else {
            Err(error!("SEARCH_PARSE_ARGS Missing required argument {needed}"))
        }
    }

    /// The filter alone, or a count with the filter and its policy.
    fn parse_filter(&mut self, args: &mut Args<'a>) -> Result<()> {
        let words =
            if args.clone().size().is_ok() { args.counted() } else { args.take(1).map_err(|_| Flaw::Absent) };
        let mut args = Args::new(words.map_err(|flaw| complaint(b"FILTER", flaw.text()))?, 0);
        self.filter = Some(args.word().map_err(|flaw| complaint(b"FILTER", flaw.text()))?);
        while let Some(option) = args.keyword() {
            let invalid = |_| complaint(&option, "Invalid value for argument");
            self.options.push(match &*option {
                b"POLICY" => {
                    let policies: [(_, &[u8]); 2] = [("ADHOC", b"ADHOC_BF"), ("BATCHES", b"BATCHES")];
                    (b"HYBRID_POLICY", args.one_of(&policies).map_err(invalid)?)
                }
                b"BATCH_SIZE" => (option.as_typed, args.word().map_err(invalid)?),
                _ => return Err(complaint(option.as_typed, Flaw::Unknown.text())),
            });
        }
        Ok(())
    }

    fn node(&self, schema: &Schema, request: &Request, window: usize) -> Result<Node> {
        let (name, parameter) = (text(self.field), text(self.parameter));
        let field =
            schema.position(self.field).ok_or_else(|| error!("SEARCH_SYNTAX Unknown field `{name}`"))?;
        schema.fields[field]
            .vector()
            .ok_or_else(|| error!("SEARCH_SYNTAX Expected a VECTOR field `{name}`"))?;
        let vector = request.parameters.get(self.parameter);
        let vector = Bytes::from(
            *vector.ok_or_else(|| error!("SEARCH_PARAM_NOT_FOUND Parameter not found `{parameter}`"))?,
        );
        let reach = if let Reach::Nearest(count) = self.reach {
            Reach::Nearest(count.min(window))
        } else {
            self.reach
        };
        let (parameter, distance_name) = (self.parameter.into(), Some(DISTANCE.into()));
        let query = VectorQuery { field, reach, vector, parameter, options: Vec::new(), distance_name };
        let mut node = Node::new(Kind::Vector(Box::new(query)));
        self.options.iter().try_for_each(|(name, value)| node.set(name, value))?;
        Ok(node)
    }
}
