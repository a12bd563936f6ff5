//! JSON.DEL and JSON.CLEAR.

use super::JsonArgs;
use super::editing::{Done, order, write};
use crate::engine::{Context, Event};
use crate::modules::json::path::Path;
use crate::modules::json::value::{Array, Json, Key, Object};
use crate::protocol::{Args, Reply, Result};

/// JSON.DEL key [path]
pub fn delete(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, path) = (args.next()?, args.optional_path()?);
    write(cx, key, Event::module("json.del"), |edit| {
        let Some(root) = edit.root.as_deref_mut() else { return Ok(0.into()) };
        if Path::is_root(path) {
            edit.done = Done::Removal;
            return Ok(1.into());
        }
        let mut locations: Vec<_> =
            Path::parse(path)?.locate(root, |_| true)?.into_iter().flatten().collect();
        locations.sort_by(|one, other| order(one, other));
        locations.dedup_by(|inner, outer| inner.len() > outer.len() && inner.starts_with(outer));
        let mut deleted = 0;
        for siblings in locations.chunk_by(|one, other| one[..one.len() - 1] == other[..other.len() - 1]) {
            let keys = siblings.iter().filter_map(|location| location.last());
            deleted += root.edit(&siblings[0][..siblings[0].len() - 1], |parent| Ok(remove(parent, keys)))?;
        }
        if deleted > 0 {
            edit.done = if root.child_count() == 0 { Done::Removal } else { Done::Change };
        }
        Ok(deleted.into())
    })
}

/// Returns how many of these children there were. Indexes do not rise, and one that is repeated removes
/// the element that has moved into its place.
fn remove<'a>(parent: &mut Json, keys: impl Iterator<Item = &'a Key>) -> usize {
    let before = parent.child_count();
    if let Some(object) = parent.as_object_mut() {
        return keys.filter(|key| matches!(key, Key::Name(name) if object.remove(name))).count();
    }
    let indexes = keys.filter_map(|key| if let Key::Index(index) = key { Some(*index) } else { None });
    if let Some(array) = parent.as_array_mut() {
        array.remove_each(&Vec::from_iter(indexes));
    }
    before - parent.child_count()
}

/// JSON.CLEAR key [path]
pub fn clear(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, path) = (args.next()?, args.optional_path().unwrap_or("."));
    args.no_more()?;
    write(cx, key, Event::module("json.clear"), |edit| {
        let is_clearable =
            |value: &Json| value.child_count() > 0 || value.as_f64().is_some_and(|number| number != 0.0);
        let root = edit.existing()?;
        let locations = Path::parse(path)?.locate(root, is_clearable)?;
        let cleared = edit.each(&locations, |root, location| {
            root.edit(location, |value| {
                *value = emptied(value);
                Ok(())
            })
        })?;
        Ok(cleared.iter().flatten().count().into())
    })
}

fn emptied(value: &Json) -> Json {
    match value {
        Json::Array(array) => Array::in_lane(array.lane(), std::iter::empty()).into(),
        Json::Object(_) => Object::empty().into(),
        _ => Json::Int(0),
    }
}
