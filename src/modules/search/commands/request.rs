//! The arguments of FT.SEARCH and FT.AGGREGATE, which share most of them, and the query that they make.

use super::highlighting::Markings;
use crate::commands::geo::Point;
use crate::modules::search::arguments::{Blame, SearchArgs, error, named, unknown_argument};
use crate::modules::search::deadline::{Deadline, OnTimeout};
use crate::modules::search::index::{Circle, Index};
use crate::modules::search::matching::{Query, Scorer, Scoring};
use crate::modules::search::pipeline::{Loaded, Steps, loaded_fields};
use crate::modules::search::query::{self, Expansion, Kind, Node, Parameters, Syntax, UNITS};
use crate::modules::search::schema::{ALL_FIELDS, Schema};
use crate::modules::search::settings::Settings;
use crate::modules::search::source::JsonForm;
use crate::modules::search::text::Language;
use crate::protocol::{Args, Argv, Protocol, Result, text};

const READ_SIZE: usize = 1000;

#[derive(Default)]
pub struct Request<'a> {
    pub is_search: bool,
    pub query: &'a [u8],
    pub dialect: u8,
    pub parameters: Parameters<'a>,
    pub steps: Steps<'a>,
    pub shown: Shown,
    pub returned: Option<Vec<Loaded<'a>>>,
    pub markings: Markings<'a>,
    pub cursor: Option<CursorOptions>,
    /// WITHCOUNT or WITHOUTCOUNT, if one was given.
    pub counts: Option<bool>,
    pub adds_scores: bool,
    pub scorer: Option<&'a [u8]>,
    /// It needs neither scores nor marks.
    is_plain: bool,
    timeout: Option<u64>,
    explains_scores: bool,
    expands_json: bool,
    tanh_factor: Option<u64>,
    payload: Option<&'a [u8]>,
    pub language: Option<&'a [u8]>,
    expander: Option<&'a [u8]>,
    verbatim: bool,
    keeps_stop_words: bool,
    slop: Option<u32>,
    in_order: bool,
    in_fields: Argv<'a>,
    filters: Vec<Node>,
}

/// What a reply has for each result.
#[derive(Clone, Copy, Default)]
pub struct Shown {
    pub keys: bool,
    pub scores: bool,
    pub payloads: bool,
    pub sort_keys: bool,
    pub no_fields: bool,
}

#[derive(Clone, Copy)]
pub struct CursorOptions {
    pub read_size: usize,
    pub max_idle: i64,
}

impl<'a> Request<'a> {
    /// `args` is at the query.
    pub fn parse(
        mut args: Args<'a>,
        is_search: bool,
        schema: &Schema,
        settings: &Settings,
    ) -> Result<Request<'a>> {
        let start = args.remaining();
        let mut request =
            Request { is_search, query: args.next()?, dialect: settings.dialect, ..Request::default() };
        request.shown.keys = is_search;
        while let Some(option) = args.keyword() {
            let is_known = request.common_option(&option, &mut args, settings)?
                || is_search && request.search_option(&option, &mut args, schema)?
                || request.query_option(&option, &mut args)?
                || request.steps.parse(&option, &mut args)?;
            if !is_known {
                return Err(unknown_argument(option.as_typed, start - args.remaining() - 1, "<main>"));
            }
        }
        if let Some(fields) = &mut request.returned {
            request.markings.has_return = true;
            fields.sort_by_key(|field| request.markings.rank(field.name.unwrap_or(field.path)));
        }
        if request.explains_scores && !request.shown.scores {
            return Err(error!("SEARCH_PARSE_ARGS EXPLAINSCORE must be accompanied with WITHSCORES"));
        }
        let is_ranked = is_search && request.steps.arrangement().keys.is_empty();
        request.is_plain =
            !(is_ranked || request.shown.scores || request.adds_scores || request.markings.are_wanted());
        Ok(request)
    }

    /// From now. A cursor that ran out of time would go on where it stopped, so it need not stop.
    pub fn deadline(&self, settings: &Settings) -> Deadline {
        match self.cursor.is_some() && settings.on_timeout != OnTimeout::Fail {
            true => Deadline::default(),
            false => Deadline::after(self.timeout.unwrap_or(settings.timeout), settings.on_timeout),
        }
    }

    /// Those that FT.HYBRID has too.
    pub fn common_option(&mut self, option: &[u8], args: &mut Args<'a>, settings: &Settings) -> Result<bool> {
        let complaint = |text: &str| error!("SEARCH_PARSE_ARGS {text}");
        match option {
            b"LIMIT" => self.limit(args, settings)?,
            b"PARAMS" => self.add_parameters(args.counted().of("PARAMS")?)?,
            b"TIMEOUT" if args.remaining() == 0 => return Err(complaint("Need argument for TIMEOUT")),
            b"TIMEOUT" => {
                self.timeout = Some(
                    args.size().map_err(|_| complaint("TIMEOUT requires a non negative integer"))? as u64,
                )
            }
            b"DIALECT" => self.dialect = dialect(args)?,
            b"FORMAT" => {
                let format = args.optional().ok_or_else(|| complaint("Need an argument for FORMAT"))?;
                self.expands_json = named(&[("EXPAND", true), ("STRING", false)], format)
                    .ok_or_else(|| complaint(&format!("FORMAT {} is not supported", text(format))))?;
            }
            b"WITHCURSOR" => {
                let cursor = self
                    .cursor
                    .insert(CursorOptions { read_size: READ_SIZE, max_idle: settings.cursor_max_idle });
                loop {
                    if args.eat("COUNT") {
                        cursor.read_size = args.positive().of("COUNT")?;
                    } else if args.eat("MAXIDLE") {
                        cursor.max_idle = args.at_least(1).of("MAXIDLE")?.min(settings.cursor_max_idle);
                    } else {
                        break;
                    }
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn query_option(&mut self, option: &[u8], args: &mut Args<'a>) -> Result<bool> {
        let name = text(option);
        match option {
            b"INFIELDS" => self.in_fields = args.counted().of(&name)?,
            b"INKEYS" => {
                let keys = args.counted().of(&name)?.iter().map(|&key| key.into());
                self.filters.retain(|filter| !matches!(filter.kind, Kind::Keys(_)));
                self.filters.push(Node::new(Kind::Keys(keys.collect())));
            }
            b"SLOP" => self.slop = u32::try_from(args.at_least(i64::MIN).of(&name)? as i32).ok(),
            b"LANGUAGE" => self.language = Some(args.word().of(&name)?),
            b"EXPANDER" => self.expander = Some(args.word().of(&name)?),
            b"SCORER" => self.scorer = Some(args.word().of(&name)?),
            b"PAYLOAD" => self.payload = Some(args.word().of(&name)?),
            b"BM25STD_TANH_FACTOR" => {
                let factor = args.size().ok().filter(|factor| (1..=10_000).contains(factor));
                let refusal =
                    || error!("SEARCH_PARSE_ARGS BM25STD_TANH_FACTOR must be between 1 and 10000 inclusive");
                self.tanh_factor = Some(factor.ok_or_else(refusal)? as u64);
            }
            b"INORDER" => self.in_order = true,
            b"VERBATIM" => self.verbatim = true,
            b"NOSTOPWORDS" => self.keeps_stop_words = true,
            b"WITHSCORES" => self.shown.scores = true,
            b"WITHSORTKEYS" => self.shown.sort_keys = true,
            b"WITHPAYLOADS" => self.shown.payloads = true,
            b"NOCONTENT" => self.shown.no_fields = true,
            b"EXPLAINSCORE" => self.explains_scores = true,
            b"WITHCOUNT" => self.counts = Some(true),
            b"WITHOUTCOUNT" => self.counts = Some(false),
            b"ADDSCORES" if !self.is_search => self.adds_scores = true,
            b"ADDSCORES" => return Err(error!("SEARCH_PARSE_ARGS ADDSCORES is not supported on FT.SEARCH")),
            b"RETURN" | b"HIGHLIGHT" | b"SUMMARIZE" => {
                return Err(error!("SEARCH_PARSE_ARGS {name} is not supported on FT.AGGREGATE"));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn search_option(&mut self, option: &[u8], args: &mut Args<'a>, schema: &Schema) -> Result<bool> {
        match option {
            b"RETURN" => {
                let fields = loaded_fields(args.counted().of("RETURN")?, "RETURN")?;
                self.shown.no_fields |= fields.is_empty();
                self.returned = Some(fields);
            }
            b"SORTBY" => {
                let keys = &mut self.steps.arrangement().keys;
                if !keys.is_empty() {
                    return Err(error!("SEARCH_PARSE_ARGS Multiple SORTBY steps are not allowed"));
                }
                let name = args.optional().ok_or_else(|| error!("SEARCH_PARSE_ARGS Bad SORTBY arguments"))?;
                keys.push((name, args.eat("ASC") || !args.eat("DESC")));
            }
            b"HIGHLIGHT" => self.markings.parse_highlight(args)?,
            b"SUMMARIZE" => self.markings.parse_summary(args)?,
            b"FILTER" => {
                let Ok(&[name, min, max]) = args.take(3) else {
                    return Err(error!("SEARCH_PARSE_ARGS FILTER requires 3 arguments"));
                };
                let ends = (query::bound(min, true)?, query::bound(max, false)?);
                self.filters.push(Node::new(
                    schema.position(name).map_or(Kind::Nothing, |at| Kind::Numbers(at, ends)),
                ));
            }
            b"GEOFILTER" if args.remaining() < 5 => {
                return Err(error!("SEARCH_PARSE_ARGS GEOFILTER requires 5 arguments"));
            }
            b"GEOFILTER" => {
                let field = schema.position(args.next()?);
                let centre =
                    Point { longitude: args.real().of("<lon>")?, latitude: args.real().of("<lat>")? };
                let (radius, name) = (args.real().of("<radius>")?, args.next()?);
                let unit = UNITS.into_iter().find(|unit| name.eq_ignore_ascii_case(unit.0.as_bytes()));
                unit.ok_or_else(|| error!("SEARCH_PARSE_ARGS Unknown distance unit {}", text(name)))?;
                let circle = Circle { centre, radius, unit };
                self.filters.push(Node::new(field.map_or(Kind::Nothing, |at| Kind::Circle(at, circle))));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn limit(&mut self, args: &mut Args, settings: &Settings) -> Result<()> {
        if args.remaining() < 2 {
            return Err(error!("SEARCH_PARSE_ARGS LIMIT requires two arguments"));
        }
        let (Ok(offset), Ok(count)) = (args.size(), args.size()) else {
            return Err(error!("SEARCH_PARSE_ARGS LIMIT needs two numeric arguments"));
        };
        let most = if self.is_search { settings.max_search_results } else { settings.max_aggregate_results };
        if count == 0 && offset != 0 {
            return Err(error!("SEARCH_LIMIT_OVER The `offset` of the LIMIT must be 0 when `num` is 0"));
        } else if count > most {
            return Err(error!("SEARCH_LIMIT_OVER LIMIT exceeds maximum of {most}"));
        } else if offset > settings.max_search_results {
            return Err(error!(
                "SEARCH_LIMIT_OVER OFFSET exceeds maximum of {}",
                settings.max_search_results
            ));
        }
        let arrangement = self.steps.arrangement();
        (arrangement.offset, arrangement.count) = (offset, Some(count));
        Ok(())
    }

    fn add_parameters(&mut self, words: Argv<'a>) -> Result<()> {
        if !self.parameters.is_empty() {
            return Err(error!(
                "SEARCH_ADD_ARGS Multiple PARAMS are not allowed. Parameters can be defined only once"
            ));
        }
        let (pairs @ [_, ..], []) = words.as_chunks() else {
            return Err(error!("SEARCH_ADD_ARGS Parameters must be specified in PARAM VALUE pairs"));
        };
        match pairs.iter().find(|[name, value]| self.parameters.insert(name, value).is_some()) {
            Some([name, _]) => Err(error!("SEARCH_ADD_ARGS Duplicate parameter `{}`", text(name))),
            None => Ok(()),
        }
    }

    /// Dialect 4 stops counting at the end of the page, unless told otherwise.
    pub fn stops_early(&self) -> bool {
        !self.counts.unwrap_or(self.dialect < 4)
    }

    /// What FT.SEARCH reports for so many matches.
    pub fn total(&mut self, matches: usize) -> usize {
        let (stops_early, page) = (self.stops_early(), self.steps.arrangement());
        match page.count.filter(|&count| stops_early && count > 0) {
            Some(count) => matches.saturating_sub(page.offset).min(count),
            None => matches,
        }
    }

    pub fn json_form(&self, schema: &Schema, protocol: Protocol) -> Result<JsonForm> {
        match self.expands_json {
            true if protocol == Protocol::Resp2 => {
                Err(error!("SEARCH_VALUE_BAD EXPAND format is only supported with RESP3"))
            }
            true if !schema.on_json => {
                Err(error!("SEARCH_VALUE_BAD EXPAND format is only supported with JSON"))
            }
            true => Ok(JsonForm::Expanded),
            false => Ok(if self.dialect >= 3 { JsonForm::All } else { JsonForm::First }),
        }
    }

    pub fn scoring(&self, settings: &Settings) -> Result<Scoring> {
        let named = |name| {
            Scorer::named(name).ok_or_else(|| error!("SEARCH_QUERY_BAD No such scorer {}", text(name)))
        };
        Ok(Scoring {
            scorer: self.scorer.map_or(Ok(settings.scorer), named)?,
            explains: self.explains_scores,
            tanh_factor: self.tanh_factor.unwrap_or(settings.tanh_factor),
            payload: self.payload.map(Into::into),
        })
    }

    pub fn tree(&self, written: &[u8], schema: &Schema) -> Result<Node> {
        let drops_stop_words = !self.keeps_stop_words;
        query::parse(
            written,
            &Syntax { schema, parameters: &self.parameters, dialect: self.dialect, drops_stop_words },
        )
    }

    pub fn query(&mut self, index: &Index) -> Result<Query> {
        self.language(&index.schema)?;
        let root = self.tree(self.query, &index.schema)?;
        self.prepare(root, index)
    }

    fn language(&self, schema: &Schema) -> Result<Language> {
        let named = |name| {
            Language::named(name).ok_or_else(|| error!("SEARCH_QUERY_BAD No such language"))?.supported()
        };
        self.language.map_or(Ok(schema.language), named)
    }

    pub fn prepare(&mut self, root: Node, index: &Index) -> Result<Query> {
        let schema = &index.schema;
        let is_plain = root.check(schema, self.slop.is_some() || self.in_order, self.is_plain)?;
        let mut root = self.filters.drain(..).fold(root, Node::filtered);
        root.normalise_tags(index);
        let expands = |name: &[u8]| {
            !self.verbatim && self.expander.is_none_or(|given| given == name || given == b"DEFAULT")
        };
        let (stems, sounds, synonyms) = (expands(b"SBSTEM"), expands(b"PHONETIC"), expands(b"SYNONYM"));
        Expansion { index, language: self.language(schema)?, stems, sounds, synonyms }.apply(&mut root)?;
        let listed = schema.text_mask(|field, _| self.in_fields.contains(&&*field.name));
        let fields = if self.in_fields.is_empty() { ALL_FIELDS } else { listed };
        Ok(Query { root, fields, slop: self.slop, in_order: self.in_order, dialect: self.dialect, is_plain })
    }
}

pub fn dialect(args: &mut Args) -> Result<u8> {
    if args.remaining() == 0 {
        return Err(error!("SEARCH_PARSE_ARGS Need an argument for DIALECT"));
    }
    let dialect = args.size().ok().filter(|dialect| (1..=4).contains(dialect));
    Ok(dialect
        .ok_or_else(|| error!("SEARCH_PARSE_ARGS DIALECT requires a non negative integer >=1 and <= 4"))?
        as u8)
}
