//! Follows a path's steps through a document, a whole step at a time.

use std::borrow::Cow;

use smallvec::{SmallVec, smallvec};

use super::{Location, Match, Step};
use crate::memory::Growing;
use crate::modules::json::value::{Json, Key, Text};
use crate::protocol::{Error, Result};

/// A step may match this many values, and four more for each byte of the document.
const MATCHES: usize = 1 << 22;
/// A whole path may visit that many times as many.
const VISITS_PER_MATCH: usize = 16;
const TOO_MUCH: Error = Error::fixed("ERR path would exceed redlet's limit on the values that it visits");

pub struct Found<'a> {
    pub value: Match<'a>,
    /// How it was reached: its place in the trail, unless it is the root or there is no trail.
    link: Option<u32>,
}

type Frontier<'a> = SmallVec<[Found<'a>; 2]>;

/// For each value reached: its parent's link, its name in an object, and its position.
pub type Trail<'a> = SmallVec<[(Option<u32>, Option<&'a Text>, usize); 4]>;

/// One use of a path, with what is left of its limits.
pub struct Selection {
    max_matches: usize,
    visits_left: usize,
    /// Of the locations made so far.
    keys: usize,
    memory: Growing,
}

/// What a step has matched so far.
struct Reached<'a, 't> {
    found: Frontier<'a>,
    trail: Option<&'t mut Trail<'a>>,
}

impl<'a> Reached<'a, '_> {
    #[inline]
    fn child(&mut self, parent: &'a Json, link: Option<u32>, position: usize) -> Found<'a> {
        let (name, value) = match parent {
            Json::Object(object) => {
                (Some(&object.names()[position]), Cow::Borrowed(&object.values()[position]))
            }
            Json::Array(array) => (None, array.at(position)),
            _ => unreachable!("only containers have children"),
        };
        let link = self.trail.as_mut().map(|trail| {
            trail.push((link, name, position));
            trail.len() as u32 - 1
        });
        Found { value, link }
    }

    #[inline]
    fn add(&mut self, parent: &'a Json, link: Option<u32>, positions: impl IntoIterator<Item = usize>) {
        for position in positions {
            let child = self.child(parent, link, position);
            self.found.push(child);
        }
    }

    /// Only containers, since a step that looks into them always follows. Returns the values visited.
    fn add_descendants(&mut self, parent: &'a Json, link: Option<u32>) -> usize {
        self.found.push(Found { value: Cow::Borrowed(parent), link });
        let mut visits = parent.nested().len();
        for (position, child) in parent.nested().iter().enumerate().filter(|(_, child)| child.is_container())
        {
            let link = self.child(parent, link, position).link;
            visits += self.add_descendants(child, link);
        }
        visits
    }
}

/// Counted from the end if negative, and never before the start.
fn position(index: i64, length: usize) -> usize {
    if index < 0 { length.saturating_sub(index.unsigned_abs() as usize) } else { index as usize }
}

impl Selection {
    pub fn new(root: &Json) -> Selection {
        let max_matches = (MATCHES + 4 * root.size()).min(u32::MAX as usize / 2);
        Selection {
            max_matches,
            visits_left: VISITS_PER_MATCH * max_matches,
            keys: 0,
            memory: Growing::default(),
        }
    }

    #[inline]
    pub fn spend(&mut self, visits: usize) -> Result<()> {
        self.visits_left = self.visits_left.checked_sub(visits).ok_or(TOO_MUCH)?;
        Ok(())
    }

    /// Asks to keep this many matches, or keys that lead to them.
    #[inline]
    fn hold(&self, count: usize) -> Result<()> {
        if count > self.max_matches {
            return Err(TOO_MUCH);
        }
        if self.memory.may_reach(count * size_of::<Found>()) { Ok(()) } else { Err(Error::NO_ROOM) }
    }

    /// To the filters among these steps, `$` is `root`.
    pub fn run<'a>(
        &mut self,
        steps: &[Step],
        root: &'a Json,
        trail: Option<&mut Trail<'a>>,
    ) -> Result<Frontier<'a>> {
        let mut reached =
            Reached { found: smallvec![Found { value: Cow::Borrowed(root), link: None }], trail };
        for step in steps {
            if reached.found.is_empty() {
                break;
            }
            for Found { value, link } in std::mem::take(&mut reached.found) {
                let before = reached.found.len();
                if let Cow::Borrowed(parent @ (Json::Array(_) | Json::Object(_))) = value {
                    self.take_step(step, parent, link, root, &mut reached)?;
                }
                self.spend(1 + reached.found.len() - before)?;
                self.hold(reached.found.len().max(reached.trail.as_ref().map_or(0, |trail| trail.len())))?;
            }
        }
        Ok(reached.found)
    }

    #[inline]
    fn take_step<'a>(
        &mut self,
        step: &Step,
        parent: &'a Json,
        link: Option<u32>,
        root: &'a Json,
        reached: &mut Reached<'a, '_>,
    ) -> Result<()> {
        let length = parent.child_count();
        if matches!(step, Step::Slice { .. } | Step::All | Step::Filter(_)) {
            self.hold(length)?;
        }
        let existing = |index: &i64| Some(position(*index, length)).filter(|&position| position < length);
        match (step, parent) {
            (Step::Name(name), Json::Object(object)) => reached.add(parent, link, object.position(name)),
            (Step::Names(names), Json::Object(object)) => {
                self.spend(names.len())?;
                reached.add(parent, link, names.iter().filter_map(|name| object.position(name)));
            }
            (Step::Index(index), Json::Array(_)) => reached.add(parent, link, existing(index)),
            (Step::Indexes(indexes), Json::Array(_)) => {
                self.spend(indexes.len())?;
                reached.add(parent, link, indexes.iter().filter_map(existing));
            }
            (&Step::Slice { start, end, stride }, Json::Array(_)) => {
                let range = position(start, length)..position(end, length).min(length);
                reached.add(parent, link, range.step_by(stride));
            }
            (Step::All, _) => reached.add(parent, link, 0..length),
            (Step::Filter(filter), _) => {
                for position in 0..length {
                    let child = match parent {
                        Json::Array(array) => array.at(position),
                        _ => Cow::Borrowed(&parent.nested()[position]),
                    };
                    if filter.accepts(&child, root, self)? {
                        reached.add(parent, link, [position]);
                    }
                }
            }
            (Step::Descendants, _) => self.spend(reached.add_descendants(parent, link))?,
            _ => {}
        }
        Ok(())
    }

    pub fn location(&mut self, trail: &Trail, found: &Found) -> Result<Location> {
        let (mut location, mut link) = (Location::new(), found.link);
        while let Some(&(parent, name, position)) = link.map(|link| &trail[link as usize]) {
            location.push(name.map_or(Key::Index(position), |name| Key::Name(name.clone())));
            link = parent;
        }
        location.reverse();
        self.keys += location.len();
        self.hold(self.keys / 2)?;
        Ok(location)
    }
}
