//! The steps of FT.AGGREGATE and FT.HYBRID, as they are written.

use crate::modules::search::arguments::{Blame, SearchArgs, error};
use crate::protocol::{Args, Argv, Result, text};

const MAX_STEPS: usize = 1024;
const MAX_SORT_KEYS: usize = 8;

#[derive(Default)]
pub struct Steps<'a>(pub Vec<Step<'a>>);

pub enum Step<'a> {
    /// Everything, if there is no list.
    Load(Option<Argv<'a>>),
    Apply {
        expression: &'a [u8],
        name: &'a [u8],
    },
    Filter(&'a [u8]),
    Group {
        keys: Vec<&'a [u8]>,
        reductions: Vec<Reduction<'a>>,
    },
    Arrange(Arrangement<'a>),
}

pub struct Reduction<'a> {
    pub function: &'a [u8],
    pub arguments: Argv<'a>,
    pub name: Vec<u8>,
}

/// One step holds the SORTBY and the LIMIT that no GROUPBY stands between.
#[derive(Clone, Default)]
pub struct Arrangement<'a> {
    /// With whether each ascends.
    pub keys: Vec<(&'a [u8], bool)>,
    pub offset: usize,
    pub count: Option<usize>,
}

pub struct Loaded<'a> {
    pub path: &'a [u8],
    pub name: Option<&'a [u8]>,
}

/// The list after LOAD or RETURN.
pub fn loaded_fields<'a>(words: Argv<'a>, option: &str) -> Result<Vec<Loaded<'a>>> {
    let (mut args, mut fields) = (Args::new(words, 0), Vec::new());
    while let Some(path) = args.optional() {
        let no_name = || error!("SEARCH_PARSE_ARGS {option} path AS name - must be accompanied with NAME");
        let name = if args.eat("AS") { Some(args.optional().ok_or_else(no_name)?) } else { None };
        fields.push(Loaded { path, name });
    }
    Ok(fields)
}

impl<'a> Steps<'a> {
    /// Reads the step that `option` starts, if it is one.
    pub fn parse(&mut self, option: &[u8], args: &mut Args<'a>) -> Result<bool> {
        let step = match option {
            b"LOAD" if args.eat("*") => Step::Load(None),
            b"LOAD" if args.remaining() > 0 && args.clone().size().is_err() => {
                return Err(error!(
                    "SEARCH_PARSE_ARGS Bad arguments for LOAD: Expected number of fields or `*`"
                ));
            }
            b"LOAD" => Step::Load(Some(args.counted().of("LOAD")?)),
            b"FILTER" => Step::Filter(args.word().of("APPLY/FILTER")?),
            b"APPLY" => {
                let expression = args.word().of("APPLY/FILTER")?;
                let no_name = || error!("SEARCH_PARSE_ARGS AS needs argument");
                let name = if args.eat("AS") { args.optional().ok_or_else(no_name)? } else { expression };
                Step::Apply { expression, name }
            }
            b"GROUPBY" => group(args)?,
            b"SORTBY" => return self.sort(args).map(|()| true),
            _ => return Ok(false),
        };
        if self.0.len() >= MAX_STEPS {
            return Err(error!("ERR an aggregation has more than redlet's limit of {MAX_STEPS} steps"));
        }
        self.0.push(step);
        Ok(true)
    }

    pub fn arrangement(&mut self) -> &mut Arrangement<'a> {
        let last = self.0.iter().rposition(|step| matches!(step, Step::Arrange(_) | Step::Group { .. }));
        let place = last.filter(|&place| matches!(self.0[place], Step::Arrange(_))).unwrap_or_else(|| {
            self.0.push(Step::Arrange(Arrangement::default()));
            self.0.len() - 1
        });
        let Step::Arrange(arrangement) = &mut self.0[place] else {
            unreachable!("it was just found or added")
        };
        arrangement
    }

    fn sort(&mut self, args: &mut Args<'a>) -> Result<()> {
        let arrangement = self.arrangement();
        if !arrangement.keys.is_empty() {
            return Err(error!(
                "SEARCH_PARSE_ARGS Multiple SORTBY steps are not allowed. Sort multiple fields in a single step"
            ));
        }
        for word in args.counted().of("SORTBY")? {
            let ascends = word.eq_ignore_ascii_case(b"ASC");
            if let Some(name) = word.strip_prefix(b"@") {
                if arrangement.keys.len() == MAX_SORT_KEYS {
                    return Err(error!("SEARCH_LIMIT_OVER Cannot sort by more than {MAX_SORT_KEYS} fields"));
                }
                arrangement.keys.push((name, true));
            } else if !ascends && !word.eq_ignore_ascii_case(b"DESC") {
                return Err(error!(
                    "SEARCH_PARSE_ARGS MISSING ASC or DESC after sort field ({})",
                    text(word)
                ));
            } else if let Some(key) = arrangement.keys.last_mut() {
                key.1 = ascends;
            }
        }
        if args.eat("MAX") {
            arrangement.count = Some(args.size().of("MAX")?).filter(|&count| count > 0);
        }
        Ok(())
    }
}

fn group<'a>(args: &mut Args<'a>) -> Result<Step<'a>> {
    let key = |word: &&'a [u8]| {
        word.strip_prefix(b"@").ok_or_else(|| {
            let name = text(word);
            error!("SEARCH_PARSE_ARGS Bad arguments for GROUPBY: Unknown property `{name}`. Did you mean `@{name}`?")
        })
    };
    let keys = args.counted().of("GROUPBY")?.iter().map(key).collect::<Result<_>>()?;
    let mut reductions = Vec::new();
    while args.eat("REDUCE") {
        let function =
            args.optional().ok_or_else(|| error!("SEARCH_PARSE_ARGS Bad arguments for REDUCE: SUCCESS"))?;
        let arguments = args.counted().of(&text(function))?;
        let name = if args.eat("AS") {
            args.word().of("AS")?.to_vec()
        } else {
            let bare =
                arguments.iter().map(|word| &word[word.iter().take_while(|&&byte| byte == b'@').count()..]);
            [b"__generated_alias", function, &Vec::from_iter(bare).join(&b',')].concat().to_ascii_lowercase()
        };
        reductions.push(Reduction { function, arguments, name });
    }
    Ok(Step::Group { keys, reductions })
}
