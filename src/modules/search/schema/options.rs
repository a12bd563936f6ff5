//! FT.CREATE's options, up to SCHEMA.

use super::Schema;
use crate::modules::search::arguments::{Blame, SearchArgs, error, named};
use crate::modules::search::pipeline::Expression;
use crate::modules::search::source::Path;
use crate::modules::search::text::{Language, lowercase};
use crate::protocol::{Args, Bytes, Result, number, text};

impl Schema {
    pub fn parse(mut args: Args) -> Result<Schema> {
        let mut schema = Schema::default();
        let [mut on, mut filter, mut language, mut score, mut index_all] = [None; 5];
        let [mut language_field, mut score_field, mut payload_field] = [None; 3];
        loop {
            let option = args.keyword().ok_or_else(|| error!("SEARCH_PARSE_ARGS No schema found"))?;
            let name = text(&option);
            match &*option {
                b"SCHEMA" => break,
                b"ON" => on = Some(args.word().of(&name)?),
                b"FILTER" => filter = Some(args.word().of(&name)?),
                b"LANGUAGE" => language = Some(args.word().of(&name)?),
                b"SCORE" => score = Some(args.word().of(&name)?),
                b"INDEXALL" => index_all = Some(args.word().of(&name)?),
                b"LANGUAGE_FIELD" => language_field = Some(args.word().of(&name)?),
                b"SCORE_FIELD" => score_field = Some(args.word().of(&name)?),
                b"PAYLOAD_FIELD" => payload_field = Some(args.word().of(&name)?),
                b"PREFIX" => {
                    schema.prefixes = args.counted().of(&name)?.iter().copied().map(Bytes::from).collect();
                }
                b"STOPWORDS" => {
                    let words = args.counted().of(&name)?;
                    schema.stop_words = Some(words.iter().map(|word| lowercase(word).into()).collect());
                }
                b"TEMPORARY" => {
                    schema.lifetime =
                        Some(args.at_least(i64::MIN).of(&name)?).filter(|&seconds| seconds != -1);
                }
                b"NOOFFSETS" => (schema.keeps.positions, schema.keeps.highlights) = (false, false),
                b"NOHL" => schema.keeps.highlights = false,
                b"NOFIELDS" => schema.keeps.fields = false,
                b"NOFREQS" => schema.keeps.frequencies = false,
                b"MAXTEXTFIELDS" => schema.many_text_fields = true,
                b"SKIPINITIALSCAN" => schema.skips_initial_scan = true,
                // Lets Redis index later, which a program cannot count on.
                b"ASYNC" => {}
                _ => {
                    return Err(error!(
                        "SEARCH_ARG_UNRECOGNIZED Unknown argument `{}`",
                        text(option.as_typed)
                    ));
                }
            }
        }
        if schema.many_text_fields && !schema.keeps.fields {
            return Err(error!("SEARCH_QUERY_BAD MAXTEXTFIELDS cannot be used with NOFIELDS"));
        }
        if let Some(on) = on {
            schema.on_json = named(&[("HASH", false), ("JSON", true)], on)
                .ok_or_else(|| error!("SEARCH_ADD_ARGS Invalid rule type: {}", text(on)))?;
        }
        if let Some(score) = score {
            schema.score = number::parse_double(score)
                .filter(|score| (0.0..=1.0).contains(score))
                .ok_or_else(|| error!("SEARCH_ADD_ARGS Invalid score"))?;
        }
        if let Some(name) = language {
            let known = Language::named(name).ok_or_else(|| error!("SEARCH_ADD_ARGS Invalid language"))?;
            schema.language = known.supported()?;
        }
        if let Some(choice) = index_all {
            schema.indexes_all = named(&[("ENABLE", true), ("DISABLE", false)], choice).ok_or_else(|| {
                error!("SEARCH_ADD_ARGS Invalid argument for `INDEXALL`, use ENABLE/DISABLE")
            })?;
        }
        if let Some(filter) = filter {
            schema.filter = Some((filter.into(), Expression::parse(filter)?));
        }
        if schema.prefixes.is_empty() {
            schema.prefixes.push(Bytes::default());
        }
        [schema.language_field, schema.score_field, schema.payload_field] =
            [language_field, score_field, payload_field].map(|path| Some(Path::new(path?, schema.on_json)));
        schema.add_fields(args)?;
        Ok(schema)
    }
}
