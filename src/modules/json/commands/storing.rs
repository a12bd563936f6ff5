//! JSON.SET, JSON.MSET and JSON.MERGE.

use std::cmp::Reverse;

use super::editing::{Done, Edit, check_depth, check_growth, write};
use super::{JsonArgs, WRONG_TYPE, parse_value, utf8};
use crate::engine::{Context, Event, Version};
use crate::modules::json::path::{End, Location, Path};
use crate::modules::json::value::{Json, Key, Lane, Object, Text};
use crate::modules::json::{Document, bson, parse};
use crate::protocol::{Args, Argv, Error, Keyword, Reply, Result};

const NOT_AT_ROOT: Error = Error::fixed("ERR new objects must be created at the root");

#[derive(Clone, Copy, Default, PartialEq)]
enum Condition {
    #[default]
    Always,
    IfAbsent,
    IfPresent,
}

#[derive(Default)]
struct Options {
    condition: Condition,
    floats: Option<Lane>,
    is_bson: bool,
}

impl Options {
    /// Only JSON.SET takes more than FORMAT.
    fn parse(mut args: Args, is_set: bool) -> Result<Options> {
        let mut options = Options::default();
        while let Some(word) = args.optional() {
            let may_have_condition = is_set && options.condition == Condition::Always;
            match &*Keyword::new(utf8(word)?.as_bytes()) {
                b"NX" if may_have_condition => options.condition = Condition::IfAbsent,
                b"XX" if may_have_condition => options.condition = Condition::IfPresent,
                b"FPHA" if is_set => {
                    options.floats = Some(match &*Keyword::new(args.text()?.as_bytes()) {
                        b"FP16" => Lane::F16,
                        b"BF16" => Lane::BF16,
                        b"FP32" => Lane::F32,
                        b"FP64" => Lane::F64,
                        _ => return Err(Error::fixed("ERR invalid FPHA type")),
                    });
                }
                b"FORMAT" => {
                    options.is_bson = match args.text()? {
                        "JSON" | "STRING" => false,
                        "BSON" => true,
                        _ => return Err(Error::fixed("ERR wrong format")),
                    };
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }

    fn value(&self, text: &str) -> Result<Json> {
        match self.is_bson {
            true => bson::parse(text.as_bytes()),
            false => parse(text, self.floats).map_err(|error| Error::new(error.to_string())),
        }
    }
}

/// Where a value goes.
enum Target {
    Root,
    Matches(Vec<Location>),
    /// A new member of the value at this location, if that is an object.
    NewMember(Location, Text),
    Nowhere,
}

impl Target {
    fn find(root: Option<&Json>, text: &str, condition: Condition) -> Result<Target> {
        let Some(root) = root else {
            return match condition {
                Condition::IfPresent => Ok(Target::Nowhere),
                _ if Path::is_root(text) => Ok(Target::Root),
                _ => Err(NOT_AT_ROOT),
            };
        };
        if Path::is_root(text) {
            return Ok(if condition == Condition::IfAbsent { Target::Nowhere } else { Target::Root });
        }
        let path = Path::parse(text)?;
        let matches: Vec<_> = path.locate(root, |_| true)?.into_iter().flatten().collect();
        if !matches.is_empty() && condition != Condition::IfAbsent {
            return Ok(Target::Matches(matches));
        }
        if condition == Condition::IfPresent {
            return Ok(Target::Nowhere);
        }
        match path.split_last().ok_or(Error::fixed("Err wrong static path"))? {
            (parent, End::Name(name)) => {
                let location = parent.locate(root, |_| true)?.pop().flatten();
                Ok(location.map_or(Target::Nowhere, |location| Target::NewMember(location, name)))
            }
            (_, End::Index) if matches.is_empty() => Err(Error::fixed("ERR array index out of range")),
            (_, End::Index) => Ok(Target::Nowhere),
        }
    }

    fn check_growth(&self, root: Option<&Json>, value: &Json) -> Result<()> {
        let (Target::Matches(locations), Some(root)) = (self, root) else { return Ok(()) };
        check_growth(root, locations.len(), std::slice::from_ref(value))
    }

    /// A place where the value would lie too deep is passed over.
    fn store(self, edit: &mut Edit, value: Json) -> Result<()> {
        match (self, edit.root.as_deref_mut()) {
            (Target::Root, _) => edit.set_root(value),
            (Target::Matches(mut locations), Some(root)) => {
                locations.sort_by_key(|location| Reverse(location.len()));
                let depth = value.depth();
                for location in locations.iter().filter(|location| check_depth(location, depth).is_ok()) {
                    match replace(root, location, value.clone()) {
                        Ok(()) => edit.done = Done::Change,
                        Err(error) if error == Error::NO_ROOM => return Err(error),
                        Err(_) => {}
                    }
                }
            }
            (Target::NewMember(parent, name), Some(root)) => {
                let is_added = add(root, &parent, &name, value) == Ok(true);
                edit.done = if is_added { Done::Change } else { Done::Nothing };
            }
            _ => {}
        }
        Ok(())
    }
}

fn replace(root: &mut Json, location: &[Key], value: Json) -> Result<()> {
    let (parent, last) = location.split_at(location.len().saturating_sub(1));
    root.edit(parent, |parent| {
        let (Some(array), [key]) = (parent.as_array_mut(), last) else {
            return parent.edit(last, |old| Ok(std::mem::replace(old, value))).map(drop);
        };
        let index = key.index().filter(|&index| index < array.len()).ok_or(Json::NO_SUCH_PATH)?;
        array.check_room()?;
        array.set(index, value);
        Ok(())
    })
}

fn add(root: &mut Json, parent: &[Key], name: &Text, value: Json) -> Result<bool> {
    check_depth(parent, 1 + value.depth())?;
    root.edit(parent, |parent| Ok(parent.as_object_mut().is_some_and(|object| object.add(name, value))))
}

fn ok_if_changed(edit: &Edit) -> Reply {
    if edit.done == Done::Nothing { Reply::Nil } else { Reply::OK }
}

/// JSON.SET key path json [NX|XX] [FPHA type] [FORMAT format]
pub fn set(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, path, text) = (args.next()?, args.text()?, args.text()?);
    let options = Options::parse(args, true)?;
    write(cx, key, Event::module("json.set"), |edit| {
        let value = options.value(text)?;
        let target = Target::find(edit.root.as_deref(), path, options.condition)?;
        target.check_growth(edit.root.as_deref(), &value)?;
        target.store(edit, value)?;
        Ok(ok_if_changed(edit))
    })
}

pub fn older_set(version: Version, argv: Argv) -> Result<()> {
    let has_floats = argv[4..].iter().any(|word| word.eq_ignore_ascii_case(b"FPHA"));
    if has_floats && version < Version::of("8.8.0") { Err(Error::SYNTAX) } else { Ok(()) }
}

/// JSON.MSET key path json [key path json ...]
///
/// Every path is followed before anything is stored, so none sees what an earlier one adds.
pub fn mset(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let mut planned = Vec::with_capacity(args.remaining() / 3);
    while let Some(key) = args.optional() {
        cx.changed_quietly(key);
        let root = cx.get_for_write::<Document>(key).map_err(|_| WRONG_TYPE)?.map(|document| &document.root);
        let target = Target::find(root, args.text()?, Condition::Always)?;
        let value = parse_value(args.text()?)?;
        target.check_growth(root, &value)?;
        planned.push((key, target, value));
    }
    for (key, target, value) in planned {
        write(cx, key, Event::module("json.mset"), |edit| target.store(edit, value))?;
    }
    Ok(Reply::OK)
}

/// JSON.MERGE key path json [FORMAT format]
pub fn merge(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, path, text) = (args.next()?, args.text()?, args.text()?);
    let options = Options::parse(args, false)?;
    write(cx, key, Event::module("json.merge"), |edit| {
        let patch = options.value(text)?;
        let target = Target::find(edit.root.as_deref(), path, Condition::Always)?;
        target.check_growth(edit.root.as_deref(), &patch)?;
        let (depth, mut is_changed) = (patch.depth(), false);
        match (target, edit.root.as_deref_mut()) {
            (Target::Root, None) => edit.set_root(patch),
            (Target::Root, Some(root)) => {
                apply(root, &patch);
                is_changed = true;
            }
            (Target::Matches(locations), Some(root)) => {
                for location in locations.iter().filter(|location| check_depth(location, depth).is_ok()) {
                    let merged = root.edit(location, |old| {
                        apply(old, &patch);
                        Ok(())
                    });
                    // Merging into one match can remove those inside it.
                    match merged {
                        Err(error) if error != Json::NO_SUCH_PATH => return Err(error),
                        merged => is_changed |= merged.is_ok(),
                    }
                }
            }
            (Target::NewMember(parent, name), Some(root)) => is_changed = add(root, &parent, &name, patch)?,
            _ => {}
        }
        if is_changed {
            edit.done = Done::Change;
        }
        Ok(ok_if_changed(edit))
    })
}

/// The merge patch of RFC 7396.
fn apply(target: &mut Json, patch: &Json) {
    let Json::Object(patch) = patch else { return *target = patch.clone() };
    let Some(object) = target.as_object_mut() else {
        *target = Object::empty().into();
        return apply(target, &Json::Object(patch.clone()));
    };
    for (name, member) in patch.iter() {
        if matches!(member, Json::Null) {
            object.remove(name);
        } else {
            object.add(name, Json::Null);
            object.edit(name, |old| apply(old, member));
        }
    }
}
