//! FT.SEARCH, FT.AGGREGATE and FT.EXPLAIN.

use super::cursors::Cursor;
use super::request::Request;
use super::results::Layout;
use crate::engine::Context;
use crate::modules::search::arguments::{error, unsupported};
use crate::modules::search::index::Index;
use crate::modules::search::matching::{Matches, Query, Wanted};
use crate::modules::search::pipeline::{Pipeline, Plan, Row, Slot, Value};
use crate::modules::search::query::Kind;
use crate::modules::search::settings::Settings;
use crate::modules::search::{Search, with_stack};
use crate::protocol::{Args, Bytes, Reply, Result, text};

/// FT.SEARCH index query [option ...]
pub fn search(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    with_stack(|| run(search, cx, args.next()?, args, true))
}

/// FT.AGGREGATE index query [option | step ...]
pub fn aggregate(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    with_stack(|| run(search, cx, args.next()?, args, false))
}

/// FT.EXPLAIN index query [option ...]
pub fn explain(search: &mut Search, cx: &mut Context, args: Args) -> Result<Reply> {
    Ok(explanation(search, cx, args)?.into())
}

/// FT.EXPLAINCLI index query [option ...]
pub fn explain_in_lines(search: &mut Search, cx: &mut Context, args: Args) -> Result<Reply> {
    Ok(Reply::array(explanation(search, cx, args)?.split('\n').map(super::status)))
}

fn explanation(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<String> {
    let (index, settings) = (&search.open(cx, args.next()?)?.index, Settings::of(cx));
    with_stack(|| {
        let mut request = Request::parse(args, false, &index.schema, &settings)?;
        request.scoring(&settings)?;
        let query = request.query(index)?;
        check_distance_names(&query, index)?;
        Ok(query.root.explain(index))
    })
}

fn run(search: &mut Search, cx: &mut Context, name: &[u8], args: Args, is_search: bool) -> Result<Reply> {
    let (entry, settings) = (search.open(cx, name)?, Settings::of(cx));
    let index = &*entry.index;
    let mut request = Request::parse(args, is_search, &index.schema, &settings)?;
    request.markings.check(&index.schema)?;
    let form = request.json_form(&index.schema, cx.protocol())?;
    request.scoring(&settings)?;
    let query = request.query(index)?;
    check_distance_names(&query, index)?;
    entry.dialects[usize::from(request.dialect) - 1] = true;
    let on_worker = settings.has_workers && !cx.in_script && !cx.in_transaction;
    let plan = Plan::new(&index.schema, form, on_worker);
    let start = if is_search { start_search } else { start_aggregation };
    let (mut pipeline, layout) = start(&mut request, &query, index, &settings, plan)?;
    let Some(options) = request.cursor else {
        let most = if is_search { settings.max_search_results } else { settings.max_aggregate_results };
        let mut chunk = pipeline.read(cx, index, most)?;
        chunk.rows.iter_mut().for_each(|row| request.markings.apply(row, &pipeline.columns, &index.schema));
        return Ok(layout.reply(chunk, &pipeline, &index.schema, cx.protocol()));
    };
    if request.markings.are_wanted() {
        return Err(unsupported("HIGHLIGHT or SUMMARIZE with a cursor"));
    }
    entry.start_cursor(cx, Cursor { pipeline, layout, options, expires_at: 0 }, &settings)
}

fn check_distance_names(query: &Query, index: &Index) -> Result<()> {
    let mut seen = Vec::new();
    for name in query.distance_names() {
        if index.schema.field(name).is_some() {
            return Err(error!("SEARCH_INDEX_EXISTS Property `{}` already exists in schema", text(name)));
        } else if seen.contains(&name) {
            return Err(error!("SEARCH_FIELD_DUP Property `{}` specified more than once", text(name)));
        }
        seen.push(name);
    }
    Ok(())
}

fn start_search(
    request: &mut Request,
    query: &Query,
    index: &Index,
    settings: &Settings,
    mut plan: Plan,
) -> Result<(Pipeline, Layout)> {
    let distances = distance_columns(query, &mut plan);
    let arrangement = request.steps.arrangement();
    let (offset, count) = (arrangement.offset, *arrangement.count.get_or_insert(Plan::DEFAULT_COUNT));
    let (end, is_sorted) = (offset.saturating_add(count), !arrangement.keys.is_empty());
    request.steps.0.iter().try_for_each(|step| plan.add(step))?;
    let mut layout = Layout::new(request.shown, plan.sort_key);
    match &request.returned {
        _ if request.shown.no_fields || count == 0 => {}
        Some(fields) => layout.only = Some(plan.load(fields)),
        None => plan.load_all(),
    }
    let has_text = query.root.nodes().any(|node| matches!(node.kind, Kind::Word(_) | Kind::Pattern(_)));
    let is_ranked = !is_sorted && count > 0 && (has_text || !request.stops_early());
    let scoring = request.scoring(settings)?;
    let wanted = Wanted {
        scoring: (is_ranked || request.shown.scores).then_some(&scoring),
        terms: request.markings.are_wanted(),
        best: if count == 0 { Some(0) } else { is_ranked.then_some(end) },
    };
    let matches = query.run(index, settings, wanted)?;
    let stops_early = request.stops_early() && count > 0;
    layout.total =
        Some(if stops_early { matches.total.saturating_sub(offset).min(count) } else { matches.total });
    layout.is_cut_short = matches.is_cut_short;
    Ok((plan.start(rows(matches, &distances, None)), layout))
}

fn start_aggregation(
    request: &mut Request,
    query: &Query,
    index: &Index,
    settings: &Settings,
    mut plan: Plan,
) -> Result<(Pipeline, Layout)> {
    let distances = distance_columns(query, &mut plan);
    let score = request.adds_scores.then(|| plan.columns.computed(b"__score"));
    plan.counts_all = request.counts == Some(true);
    request.steps.0.iter().try_for_each(|step| plan.add(step))?;
    let scoring = request.scoring(settings)?;
    let is_scored = request.adds_scores || request.shown.scores;
    let wanted = Wanted { scoring: is_scored.then_some(&scoring), terms: plan.needs_terms, best: None };
    let matches = query.run(index, settings, wanted)?;
    let layout = Layout { is_cut_short: matches.is_cut_short, ..Layout::new(request.shown, plan.sort_key) };
    Ok((plan.start(rows(matches, &distances, score)), layout))
}

fn distance_columns<'q>(query: &'q Query, plan: &mut Plan) -> Vec<(&'q Bytes, Slot)> {
    query.distance_names().map(|name| (name, plan.columns.computed(name))).collect()
}

fn rows(matches: Matches, distances: &[(&Bytes, Slot)], score: Option<Slot>) -> Vec<Row> {
    let rows = matches.hits.into_iter().map(|(hit, document)| {
        let mut row = Row::new(hit, document);
        for (name, slot) in distances {
            row.hit.distance(name).inspect(|&distance| row.set(*slot, Value::Number(distance)));
        }
        score.inspect(|&slot| row.set(slot, Value::Number(row.hit.score)));
        row
    });
    rows.collect()
}
