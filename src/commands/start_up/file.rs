//! Reads a redis.conf, or an ACL file, into directives.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::Directive;
use crate::protocol::{quoting, text};

const DEEPEST_INCLUDE: usize = 16;

/// The directives in a file's contents, without blank lines and comments.
pub fn parse(path: &Path, contents: &[u8]) -> Result<Vec<Directive>, String> {
    if contents.contains(&0) {
        return Err(format!("{} holds a zero byte, as UTF-16 text does; save it as UTF-8", path.display()));
    }
    let lines = contents.split(|&byte| byte == b'\n');
    let lines = lines.flat_map(|line| line.trim_ascii_end().split(|&byte| byte == b'\r'));
    let mut directives = Vec::new();
    for (line, number) in lines.zip(1..) {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        let place = format!("{}, line {number}", path.display());
        if !line.starts_with(b"#") {
            let words = quoting::split(line).ok_or_else(|| format!("{place}: unbalanced quotes"))?;
            directives.extend(Directive::of_words(words, place, path.parent()));
        }
    }
    Ok(directives)
}

/// Puts the directives of each included file in place of its `include`.
pub fn follow_includes(directives: Vec<Directive>) -> Result<Vec<Directive>, String> {
    let mut all = Vec::new();
    directives.into_iter().try_for_each(|directive| add(directive, &mut all, 0)).map(|()| all)
}

fn add(directive: Directive, all: &mut Vec<Directive>, depth: usize) -> Result<(), String> {
    if directive.name != "include" {
        all.push(directive);
        return Ok(());
    }
    if depth == DEEPEST_INCLUDE {
        return Err(directive.refusal("the files include each other in a circle"));
    }
    let included = read_named(&directive, all)?;
    included.into_iter().try_for_each(|directive| add(directive, all, depth + 1))
}

/// The directives of the files that a directive names, by a path or a pattern.
///
/// Redis looks in the `dir` that is in force. A test has no say in its working directory, so after that
/// this looks beside the file that names them.
pub fn read_named(directive: &Directive, earlier: &[Directive]) -> Result<Vec<Directive>, String> {
    let name = text(directive.value()?);
    let dirs = earlier.iter().filter(|earlier| earlier.name == "dir").filter_map(|dir| dir.values.first());
    let working = PathBuf::from_iter(dirs.map(|dir| text(dir).into_owned()));
    let found = [Some(&working), directive.folder.as_ref()].into_iter().flatten();
    let found = found.map(|folder| matching(folder, &name)).find(|paths| !paths.is_empty());
    let paths = found.unwrap_or_else(|| Vec::from_iter((!is_pattern(&name)).then(|| working.join(&*name))));
    let mut directives = Vec::new();
    for path in paths {
        let unread = |error: io::Error| directive.refusal(format!("cannot read {}: {error}", path.display()));
        directives.extend(parse(&path, &fs::read(&path).map_err(unread)?)?);
    }
    Ok(directives)
}

fn is_pattern(name: &str) -> bool {
    name.contains(['*', '?', '['])
}

fn matching(folder: &Path, name: &str) -> Vec<PathBuf> {
    if folder.join(name).exists() {
        return vec![folder.join(name)];
    }
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(name);
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    glob::glob_with(&pattern.to_string_lossy(), options).into_iter().flatten().flatten().collect()
}
