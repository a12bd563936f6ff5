//! Paths into a document: `$` paths, and the legacy ones, which are read as if they began with `$.`.

mod filter;
mod select;
mod syntax;

use std::borrow::Cow;

use smallvec::SmallVec;

use self::filter::Filter;
use self::select::Selection;
use super::value::{Json, Key, Text};
use crate::protocol::Result;

/// A value of a document; owned if it was unpacked from an array of numbers.
pub type Match<'a> = Cow<'a, Json>;
pub type Matches<'a> = SmallVec<[Match<'a>; 1]>;
/// The keys that lead from the root to a value.
pub type Location = SmallVec<[Key; 4]>;

#[derive(Clone, Debug)]
pub struct Path {
    steps: SmallVec<[Step; 4]>,
}

#[derive(Clone, Debug)]
enum Step {
    Name(Text),
    Index(i64),
    Names(Box<[Text]>),
    Indexes(Box<[i64]>),
    Slice {
        start: i64,
        end: i64,
        stride: usize,
    },
    All,
    Filter(Box<Filter>),
    /// A value and all that it holds, parents first.
    Descendants,
}

/// How a path to one place ends.
pub enum End {
    Name(Text),
    Index,
}

impl Path {
    pub const ROOT: Path = Path { steps: SmallVec::new_const() };

    /// The error is Redis's.
    pub fn parse(text: &str) -> Result<Path> {
        if Path::is_root(text) {
            return Ok(Path::ROOT);
        }
        let steps = match (Path::is_legacy(text), text.starts_with('.')) {
            (false, _) => syntax::parse(text),
            (true, true) => syntax::parse(&["$", text].concat()),
            (true, false) => syntax::parse(&["$.", text].concat()),
        }?;
        Ok(Path { steps })
    }

    /// For the commands that pass over an invalid path. One past a limit is still an error.
    pub fn parse_if_valid(text: &str) -> Result<Option<Path>> {
        match Path::parse(text) {
            Err(error) if error.text().starts_with(syntax::INVALID.as_bytes()) => Ok(None),
            other => other.map(Some),
        }
    }

    pub fn is_root(text: &str) -> bool {
        matches!(text, "$" | ".")
    }

    pub fn is_legacy(text: &str) -> bool {
        !matches!(text.as_bytes(), [b'$'] | [b'$', b'.' | b'[', ..])
    }

    /// Whether it is made of single names and indexes, and so has at most one match.
    pub fn is_static(&self) -> bool {
        self.steps.iter().all(|step| matches!(step, Step::Name(_) | Step::Index(_)))
    }

    /// A static path's parent, and its last step.
    pub fn split_last(mut self) -> Option<(Path, End)> {
        match self.steps.pop().filter(|_| self.is_static())? {
            Step::Name(name) => Some((self, End::Name(name))),
            Step::Index(_) => Some((self, End::Index)),
            _ => None,
        }
    }

    /// The matches in Redis's order. It fails only past the limits on a path's work.
    pub fn select<'a>(&self, root: &'a Json) -> Result<Matches<'a>> {
        let found = Selection::new(root).run(&self.steps, root, None)?;
        Ok(found.into_iter().map(|found| found.value).collect())
    }

    /// Where each match is; None for one that is not `wanted`.
    pub fn locate(&self, root: &Json, wanted: impl Fn(&Json) -> bool) -> Result<Vec<Option<Location>>> {
        let (mut selection, mut trail) = (Selection::new(root), select::Trail::new());
        let found = selection.run(&self.steps, root, Some(&mut trail))?;
        let locate = |found: select::Found| wanted(&found.value).then(|| selection.location(&trail, &found));
        found.into_iter().map(locate).map(Option::transpose).collect()
    }
}
