//! Queries on vectors, and their options.

use super::matcher::{Kind, Matcher, Role};
use super::{Hit, Scoring};
use crate::modules::search::arguments::{error, named};
use crate::modules::search::deadline::Deadline;
use crate::modules::search::index::{Entries, Index, Vectors};
use crate::modules::search::pipeline::general;
use crate::modules::search::query::{Reach, VectorQuery};
use crate::modules::search::schema::Algorithm;
use crate::protocol::{Keyword, Result, number};

const MAX_COUNT: usize = 1 << 58;

/// The `count` nearest documents, nearest first: of all, or of those that a filter has matched.
/// If the query `is_plain`, Redis forgets why they matched.
pub fn choose(
    index: &Index,
    query: &VectorQuery,
    count: usize,
    filtered: Option<Vec<Hit>>,
    is_plain: bool,
    scoring: Option<&Scoring>,
    deadline: &Deadline,
) -> Result<Vec<Hit>> {
    let Some((vectors, effort)) = checked(index, query, filtered.is_some())? else { return Ok(Vec::new()) };
    if count > MAX_COUNT {
        return Err(error!(
            "SEARCH_QUERY_BAD Error parsing vector similarity query: query KNN K parameter is too large, must \
             not exceed {MAX_COUNT}"
        ));
    }
    let among = filtered.as_ref().map(|hits| Vec::from_iter(hits.iter().map(|hit| hit.id)));
    let found = vectors.nearest(&query.vector, count, effort, among.as_deref(), deadline);
    let hits = found.into_iter().filter(|_| !deadline.has_passed()).map(|(id, distance)| {
        let earlier = filtered.as_ref().map(|hits| hits[hits.partition_point(|hit| hit.id < id)].clone());
        let mut hit = earlier.unwrap_or(Hit { id, ..Hit::default() });
        if is_plain || filtered.is_none() {
            hit.details.iter_mut().for_each(|details| details.terms.clear());
            let mut alone = distances(query, vec![(id, distance)]);
            alone.seek(id);
            scoring.inspect(|scoring| scoring.score(&mut hit, &alone, index, false));
        }
        let named = query.distance_name.iter().map(|name| (name.clone(), distance));
        hit.details.get_or_insert_default().distances.extend(named);
        hit
    });
    Ok(hits.collect())
}

pub fn within<'a>(index: &Index, query: &'a VectorQuery) -> Result<Option<Matcher<'a>>> {
    let (Some((vectors, _)), Reach::Within(radius)) = (checked(index, query, false)?, query.reach) else {
        return Ok(None);
    };
    if radius < 0.0 {
        return Err(error!(
            "SEARCH_QUERY_BAD Error parsing vector similarity query: negative radius ({}) given in a range query",
            general(radius, 6)
        ));
    }
    let found = vectors.within(&query.vector, radius);
    Ok((!found.is_empty()).then(|| distances(query, found)))
}

fn distances(query: &VectorQuery, found: Vec<(u32, f64)>) -> Matcher<'_> {
    let estimate = found.len();
    let (ids, distances): (Vec<_>, _) = found.into_iter().unzip();
    let role = query.distance_name.as_ref().map_or(Role::Plain(0), |name| Role::Distances(name, distances));
    Matcher::new(Kind::Listed { ids: ids.into(), at: 0, role }, 1.0, estimate)
}

/// The field's vectors and the effort asked for. Redis checks nothing while the field has never had a vector.
fn checked<'a>(
    index: &'a Index,
    query: &VectorQuery,
    is_filtered: bool,
) -> Result<Option<(&'a Vectors, usize)>> {
    let (Entries::Vectors(vectors), Some(field)) =
        (&index.fields[query.field].entries, index.schema.fields[query.field].vector())
    else {
        return Ok(None);
    };
    if vectors.is_unused() {
        return Ok(None);
    }
    if query.vector.len() != field.size() {
        return Err(error!(
            "SEARCH_QUERY_BAD Error parsing vector similarity query: query vector blob size ({}) does not match \
             index's expected size ({}).",
            query.vector.len(),
            field.size()
        ));
    }
    let effort = effort(query, field.algorithm, is_filtered)
        .map_err(|complaint| error!("{complaint} (Error parsing vector similarity parameters)"))?;
    Ok(Some((vectors, effort)))
}

/// Checks the options. Most choose how Redis approaches an answer that is exact here.
fn effort(query: &VectorQuery, algorithm: Algorithm, is_filtered: bool) -> Result<usize, &'static str> {
    const BAD_VALUE: &str = "SEARCH_VALUE_BAD Invalid value was given";
    let is_range = matches!(query.reach, Reach::Within(_));
    let (mut seen, mut effort, mut is_ad_hoc) = (Vec::new(), 0, false);
    for (name, value) in &query.options {
        let name = Keyword::new(name).to_vec();
        let positive = || number::parse_int(value).filter(|number| *number > 0).ok_or(BAD_VALUE);
        let checked = match (&name[..], algorithm) {
            (b"EF_RUNTIME", Algorithm::Hnsw) if !is_range => positive().map(|given| effort = given as usize),
            (b"SEARCH_WINDOW_SIZE", Algorithm::Vamana) => positive().map(|given| effort = given as usize),
            (b"SEARCH_BUFFER_CAPACITY", Algorithm::Vamana) => positive().map(drop),
            (b"USE_SEARCH_HISTORY", Algorithm::Vamana) => {
                named(&[("ON", ()), ("OFF", ()), ("AUTO", ())], value).ok_or(BAD_VALUE)
            }
            (b"EPSILON", Algorithm::Hnsw | Algorithm::Vamana) if is_range => {
                number::parse_double(value).filter(|epsilon| *epsilon > 0.0).map(drop).ok_or(BAD_VALUE)
            }
            (b"EPSILON", Algorithm::Hnsw | Algorithm::Vamana) => {
                Err("SEARCH_RANGE_ATTR_NON_RANGE range query attributes were sent for a non-range query")
            }
            (b"BATCH_SIZE" | b"HYBRID_POLICY", _) if !is_filtered => {
                Err("SEARCH_HYBRID_ATTR_NON_HYBRID hybrid query attributes were sent for a non-hybrid query")
            }
            (b"BATCH_SIZE", _) => positive().map(drop),
            (b"HYBRID_POLICY", _) => named(&[("ADHOC_BF", true), ("BATCHES", false)], value)
                .map(|policy| is_ad_hoc = policy)
                .ok_or("SEARCH_HYBRID_POLICY_BAD invalid hybrid policy was given"),
            _ => Err("SEARCH_OPTION_INVALID Invalid option"),
        };
        if seen.contains(&name) {
            return Err("SEARCH_PARAM_DUP Parameter was specified twice");
        }
        checked?;
        seen.push(name);
    }
    let is_irrelevant = |option: &[u8]| is_ad_hoc && seen.iter().any(|name| name == option);
    if is_irrelevant(b"BATCH_SIZE") {
        return Err("SEARCH_ADHOC_BATCH_SIZE_IRRELEVANT 'batch size' is irrelevant for the selected policy");
    }
    if is_irrelevant(b"EF_RUNTIME") {
        return Err("SEARCH_ADHOC_EF_RUNTIME_IRRELEVANT 'EF_RUNTIME' is irrelevant for the selected policy");
    }
    Ok(effort)
}
