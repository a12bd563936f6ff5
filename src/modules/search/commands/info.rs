//! FT.INFO. The counts are Redis's; the sizes are those of redlet's own structures.

use super::status;
use crate::engine::Context;
use crate::modules::facts;
use crate::modules::search::Search;
use crate::modules::search::arguments::name_of;
use crate::modules::search::index::{Collections, Document, Entries, Failures, Index, Posting};
use crate::modules::search::pipeline::Value;
use crate::modules::search::schema::{Algorithm, ELEMENTS, Field, FieldKind, METRICS, Schema, VectorField};
use crate::modules::search::settings::Settings;
use crate::modules::search::text::Language;
use crate::protocol::{Args, Error, Protocol, Reply, Result};

type Facts = Vec<(&'static str, Reply)>;

/// FT.INFO index
pub fn info(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let name = args.next()?;
    args.end().map_err(|_| Error::arity("FT.INFO"))?;
    search.open(cx, name)?;
    let (name, cursors) = (search.resolve(name).unwrap_or_default(), search.cursor_count());
    let entry = &search.indexes[&name];
    let (index, schema) = (&*entry.index, &entry.index.schema);
    let attributes = schema.fields.iter().map(|field| attribute(field, cx.protocol()));
    let mut info = vec![
        ("index_name", status(&name)),
        ("index_options", options(schema)),
        ("index_definition", definition(schema)),
        ("attributes", Reply::array(attributes)),
        ("num_docs", index.documents.len().into()),
        ("max_doc_id", index.documents.ever_added.into()),
        ("num_terms", index.terms.words().count().into()),
    ];
    info.extend(sizes(index));
    info.extend([
        ("hash_indexing_failures", index.failures.count.into()),
        ("total_indexing_time", 0.0.into()),
        ("indexing", 0.into()),
        ("percent_indexed", 1.0.into()),
        ("number_of_uses", entry.uses.into()),
        ("cleaning", 0.into()),
    ]);
    if schema.lifetime.is_none() {
        info.push(("gc_stats", collections(&index.collections)));
    }
    let counts = [cursors, cursors, Settings::of(cx).cursor_limit, entry.cursors.len()].map(Reply::from);
    info.push((
        "cursor_stats",
        facts(["global_idle", "global_total", "index_capacity", "index_total"].into_iter().zip(counts)),
    ));
    info.extend(schema.stop_words.as_ref().map(|words| ("stopwords_list", Reply::array(words))));
    let dialects =
        ["dialect_1", "dialect_2", "dialect_3", "dialect_4"].into_iter().zip(entry.dialects.map(Reply::from));
    info.extend([
        ("dialect_stats", facts(dialects)),
        ("Index Errors", facts(failures(&index.failures).chain([("background indexing status", Reply::OK)]))),
        (
            "field statistics",
            Reply::array((0..schema.fields.len()).map(|place| field_statistics(index, place))),
        ),
    ]);
    Ok(facts(info))
}

fn collections(collections: &Collections) -> Reply {
    let (count, total) = (collections.count as f64, collections.time.as_millis() as f64);
    facts([
        ("bytes_collected", collections.bytes as f64),
        ("total_ms_run", total),
        ("total_cycles", count),
        ("average_cycle_time_ms", if count == 0.0 { f64::NAN } else { total / count }),
        ("last_run_time_ms", collections.last_time.as_millis() as f64),
        // These count races between a collection and writes, which cannot happen here.
        ("gc_numeric_trees_missed", 0.0),
        ("gc_blocks_denied", 0.0),
    ])
}

fn flags(flags: impl IntoIterator<Item = (&'static str, bool)>) -> impl Iterator<Item = Reply> {
    flags.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| Reply::status(name))
}

fn options(schema: &Schema) -> Reply {
    Reply::array(flags([
        ("NOFREQS", !schema.keeps.frequencies),
        ("NOFIELDS", !schema.keeps.fields),
        ("NOOFFSETS", !schema.keeps.positions),
        ("NOHL", !schema.keeps.highlights),
        ("MAXTEXTFIELDS", schema.many_text_fields),
    ]))
}

fn definition(schema: &Schema) -> Reply {
    let [language, score, payload] = [&schema.language_field, &schema.score_field, &schema.payload_field]
        .map(|path| path.as_ref().map(|path| status(path.text())));
    let entries = [
        ("key_type", Some(status(if schema.on_json { "JSON" } else { "HASH" }))),
        ("prefixes", Some(Reply::array(schema.prefixes.iter().map(status)))),
        ("filter", schema.filter.as_ref().map(|(written, _)| status(written))),
        (
            "default_language",
            (schema.language != Language::default()).then(|| status(schema.language.name())),
        ),
        ("language_field", language),
        ("default_score", (schema.score != 0.0).then(|| schema.score.into())),
        ("score_field", score),
        ("payload_field", payload),
        ("indexes_all", Some(status(schema.indexes_all.to_string()))),
    ];
    facts(entries.into_iter().filter_map(|(label, value)| Some((label, value?))))
}

fn names(field: &Field) -> Facts {
    vec![("identifier", status(field.path.text())), ("attribute", status(&field.name))]
}

fn attribute(field: &Field, protocol: Protocol) -> Reply {
    let mut entries = names(field);
    entries.push(("type", status(field.type_name())));
    match &field.kind {
        FieldKind::Text(text) => entries.push(("WEIGHT", text.weight.into())),
        FieldKind::Tag { separator, .. } => entries.push(("SEPARATOR", status(separator.as_slice()))),
        FieldKind::Shape { flat } => {
            entries.push(("coord_system", status(if *flat { "FLAT" } else { "SPHERICAL" })))
        }
        FieldKind::Vector(vector) => entries.extend(vector_options(vector)),
        FieldKind::Numeric | FieldKind::Geo => {}
    }
    let flags = flags([
        ("CASESENSITIVE", matches!(field.kind, FieldKind::Tag { case_sensitive: true, .. })),
        ("SORTABLE", field.sortable.is_some()),
        ("UNF", field.unnormalised),
        ("NOSTEM", field.text().is_some_and(|text| !text.stems)),
        ("NOINDEX", !field.indexed),
        ("WITHSUFFIXTRIE", field.suffix_trie),
        ("INDEXEMPTY", field.indexes_empty),
        ("INDEXMISSING", field.indexes_missing),
    ]);
    match protocol {
        Protocol::Resp3 => facts(entries.into_iter().chain([("flags", Reply::array(flags))])),
        Protocol::Resp2 => {
            Reply::array(entries.into_iter().flat_map(|(label, value)| [status(label), value]).chain(flags))
        }
    }
}

fn vector_options(vector: &VectorField) -> Facts {
    let mut entries = vec![
        ("algorithm", status(vector.algorithm.name())),
        ("data_type", status(name_of(&ELEMENTS, vector.element))),
        ("dim", vector.dimensions.into()),
        ("distance_metric", status(name_of(&METRICS, vector.metric))),
    ];
    match vector.algorithm {
        Algorithm::Flat => {}
        Algorithm::Hnsw => {
            entries.extend([("M", vector.links.into()), ("ef_construction", vector.building_effort.into())])
        }
        Algorithm::Vamana => {
            let is_compressed = vector.compression != 0;
            entries.extend([
                ("graph_max_degree", vector.links.into()),
                ("construction_window_size", vector.building_effort.into()),
                // What Redis Open Source uses for any compression that is asked for.
                ("compression", status(if is_compressed { "GlobalSQ8" } else { "NO_COMPRESSION" })),
            ]);
            entries.extend(is_compressed.then(|| ("training_threshold", vector.training_threshold.into())));
        }
    }
    entries
}

fn failures(failures: &Failures) -> impl Iterator<Item = (&'static str, Reply)> {
    let (error, key) =
        failures.last.as_ref().map_or((&b"N/A"[..], &b"N/A"[..]), |(error, key)| (error.text(), key));
    [
        ("indexing failures", failures.count.into()),
        ("last indexing error", status(error)),
        ("last indexing error key", key.into()),
    ]
    .into_iter()
}

fn field_statistics(index: &Index, place: usize) -> Reply {
    let mut entries = names(&index.schema.fields[place]);
    entries.push(("Index Errors", facts(failures(&index.fields[place].failures))));
    if let Entries::Vectors(vectors) = &index.fields[place].entries {
        entries.push(("memory", vectors.size().into()));
        entries.extend(
            ["marked_deleted", "direct_hnsw_insertions", "flat_buffer_size"].map(|label| (label, 0.into())),
        );
    }
    facts(entries)
}

fn sizes(index: &Index) -> Facts {
    let [mut records, mut lists, mut positions, mut words, mut tags, mut vectors, mut shapes] = [0; 7];
    for (term, postings) in index.terms.iter() {
        (records, lists) = (records + postings.list.len(), lists + 1);
        (positions, words) = (positions + postings.position_count(), words + term.len());
    }
    for field in &index.fields {
        match &field.entries {
            Entries::Text => {}
            Entries::Tags(all) => {
                (records, lists) = (records + all.values().map(Vec::len).sum::<usize>(), lists + all.len());
                tags += all.keys().map(|tag| tag.len()).sum::<usize>();
            }
            Entries::Numbers(numbers) | Entries::Places(numbers) => records += numbers.len(),
            Entries::Shapes(all) => shapes += all.iter().map(|(_, shape)| shape.size()).sum::<usize>(),
            Entries::Vectors(all) => (records, vectors) = (records + all.len(), vectors + all.size()),
        }
    }
    let documents = index.documents.len();
    let sortable_fields = index.schema.fields.iter().filter(|field| field.sortable.is_some()).count();
    let (inverted, offsets) = (records * size_of::<Posting>(), positions * size_of::<u32>());
    let (table, sortables) =
        (documents * size_of::<Document>(), documents * sortable_fields * size_of::<Value>());
    let keys = index.documents.iter().map(|document| document.key.len()).sum::<usize>();
    let ratio = |a: usize, b: usize| Reply::Double(f64::from(a as f32 / b as f32));
    let megabytes = |bytes| ratio(bytes, 1 << 20);
    vec![
        ("num_records", records.into()),
        ("inverted_sz_mb", megabytes(inverted)),
        ("vector_index_sz_mb", megabytes(vectors)),
        ("total_inverted_index_blocks", lists.into()),
        ("offset_vectors_sz_mb", megabytes(offsets)),
        ("doc_table_size_mb", megabytes(table)),
        ("sortable_values_size_mb", megabytes(sortables)),
        ("key_table_size_mb", megabytes(keys)),
        ("tag_overhead_sz_mb", megabytes(tags)),
        ("text_overhead_sz_mb", megabytes(words)),
        (
            "total_index_memory_sz_mb",
            megabytes(inverted + vectors + offsets + table + sortables + keys + tags + words),
        ),
        ("geoshapes_sz_mb", megabytes(shapes)),
        ("records_per_doc_avg", ratio(records, documents)),
        ("bytes_per_record_avg", ratio(inverted, records)),
        ("offsets_per_term_avg", ratio(positions, records)),
        ("offset_bits_per_record_avg", ratio(8 * offsets, positions)),
    ]
}
