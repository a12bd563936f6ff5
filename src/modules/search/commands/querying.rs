//! FT.SEARCH, FT.AGGREGATE and FT.EXPLAIN.

use super::cursors::Cursor;
use super::request::Request;
use super::results::{Layout, out_of_memory};
use crate::engine::Context;
use crate::modules::search::arguments::{error, unsupported};
use crate::modules::search::deadline::OnTimeout;
use crate::modules::search::index::Index;
use crate::modules::search::matching::{Matches, Query, Scorer, Scoring, Wanted};
use crate::modules::search::pipeline::{Plan, Reader, Row, Slot, Step, Value};
use crate::modules::search::profile::Profile;
use crate::modules::search::query::Kind;
use crate::modules::search::settings::{Settings, on_out_of_memory};
use crate::modules::search::{Search, with_stack};
use crate::protocol::{Args, Bytes, Reply, Result, text};

/// FT.SEARCH index query [option ...]
pub fn search(search: &mut Search, cx: &mut Context, args: Args) -> Result<Reply> {
    with_stack(|| run(search, cx, args, true, None))
}

/// FT.AGGREGATE index query [option | step ...]
pub fn aggregate(search: &mut Search, cx: &mut Context, args: Args) -> Result<Reply> {
    with_stack(|| run(search, cx, args, false, None))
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

pub fn run(
    search: &mut Search,
    cx: &mut Context,
    mut args: Args,
    is_search: bool,
    mut profile: Option<&mut Profile>,
) -> Result<Reply> {
    let name = args.next()?;
    if search.is_out_of_memory(cx)? {
        let has_cursor = args.rest().iter().any(|word| word.eq_ignore_ascii_case(b"WITHCURSOR"));
        let reply = out_of_memory(cx.protocol());
        return Ok(if has_cursor { vec![reply, 0.into()].into() } else { reply });
    }
    let (entry, settings) = (search.open(cx, name)?, Settings::of(cx));
    let index = &*entry.index;
    let mut request = Request::parse(args, is_search, &index.schema, &settings)?;
    let deadline = request.deadline(&settings);
    request.markings.check(&index.schema)?;
    let form = request.json_form(&index.schema, cx.protocol())?;
    let scoring = request.scoring(&settings)?;
    let query = request.query(index)?;
    check_distance_names(&query, index)?;
    profile.iter_mut().for_each(|profile| profile.parsing = profile.lap());
    entry.dialects[usize::from(request.dialect) - 1] = true;
    let on_worker = settings.has_workers && !cx.in_script && !cx.in_transaction;
    let mut plan = Plan::new(&index.schema, form, on_worker);
    let distances = Vec::from_iter(query.distance_names().map(|name| (name, plan.columns.computed(name))));
    let score = request.adds_scores.then(|| plan.columns.computed(b"__score"));
    let (wanted, mut layout) = match is_search {
        true => plan_search(&mut request, &query, &scoring, &mut plan)?,
        false => plan_aggregation(&request, &scoring, &mut plan)?,
    };
    let matches = query.run(index, &settings, wanted, &deadline, profile.as_deref_mut())?;
    layout.total = is_search.then(|| request.total(matches.total));
    layout.is_cut_short = matches.is_cut_short;
    let mut pipeline = plan.start(rows(matches, &distances, score));
    pipeline.gathers_rows = settings.on_timeout != OnTimeout::Return || on_out_of_memory(cx) == b"fail";
    let Some(options) = request.cursor else {
        let most = if is_search { settings.max_search_results } else { settings.max_aggregate_results };
        let mut chunk = pipeline.read(cx, index, most, &deadline, profile.as_deref_mut())?;
        chunk.rows.iter_mut().for_each(|row| request.markings.apply(row, &pipeline.columns, &index.schema));
        if let Some(profile) = profile {
            profile.warnings.extend(layout.warning(&chunk));
            if request.markings.are_wanted() {
                profile.processed("Highlighter", chunk.rows.len());
            }
        }
        return Ok(layout.reply(chunk, &pipeline, &index.schema, cx.protocol()));
    };
    if request.markings.are_wanted() {
        return Err(unsupported("HIGHLIGHT or SUMMARIZE with a cursor"));
    }
    entry.start_cursor(cx, Cursor { pipeline, layout, options, expires_at: 0 }, &settings, &deadline)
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

fn plan_search<'s>(
    request: &mut Request,
    query: &Query,
    scoring: &'s Scoring,
    plan: &mut Plan,
) -> Result<(Wanted<'s>, Layout)> {
    let arrangement = request.steps.arrangement();
    let (offset, count) = (arrangement.offset, *arrangement.count.get_or_insert(Plan::DEFAULT_COUNT));
    let (end, is_sorted) = (offset.saturating_add(count), !arrangement.keys.is_empty());
    let has_text = query.root.nodes().any(|node| matches!(node.kind, Kind::Word(_) | Kind::Pattern(_)));
    let is_ranked = !is_sorted && count > 0 && (has_text || !request.stops_early());
    // Ranking alone gives the first page.
    let is_needed = |step: &&Step| {
        !(is_ranked && offset == 0 && request.steps.0.len() == 1 && matches!(step, Step::Arrange(_)))
    };
    request.steps.0.iter().filter(is_needed).try_for_each(|step| plan.add(step))?;
    let mut layout = Layout::new(request.shown, plan.sort_key);
    match &request.returned {
        _ if request.shown.no_fields || count == 0 => {}
        Some(fields) => layout.only = Some(plan.load(fields)),
        None => plan.load_all(),
    }
    let wanted = Wanted {
        scoring: (is_ranked || request.shown.scores).then_some(scoring),
        terms: request.markings.are_wanted(),
        best: if count == 0 { Some(0) } else { is_ranked.then_some(end) },
    };
    Ok((wanted, layout))
}

fn plan_aggregation<'s>(
    request: &Request,
    scoring: &'s Scoring,
    plan: &mut Plan,
) -> Result<(Wanted<'s>, Layout)> {
    let reads_all = |step: &Step| match step {
        Step::Arrange(arrangement) => !arrangement.keys.is_empty(),
        other => matches!(other, Step::Group { .. }),
    };
    plan.counts_all = request.counts == Some(true) && !request.steps.0.iter().any(reads_all);
    let is_scored = request.adds_scores || request.shown.scores;
    if is_scored && scoring.scorer == Scorer::StandardNormalised {
        plan.read_ahead(Reader::Normaliser);
    }
    request.steps.0.iter().try_for_each(|step| plan.add(step))?;
    let wanted = Wanted { scoring: is_scored.then_some(scoring), terms: plan.needs_terms, best: None };
    Ok((wanted, Layout::new(request.shown, plan.sort_key)))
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
