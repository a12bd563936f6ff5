//! The modules, as MODULE LIST, HELLO and INFO show them.

use std::io::Write;

use crate::dispatch::table::{self, Module};
use crate::engine::{Context, Options, Version};
use crate::protocol::{Args, Reply, Result};

/// Where Redis's own container image has them.
const FOLDER: &str = "/usr/local/lib/redis/modules/";

/// From 8.0 on, a module has the number of the release that it comes with.
fn version_of(module: &Module, options: &Options) -> i64 {
    let Version(major, minor, patch) = options.version_of_modules();
    module.version.min(i64::from(major) * 10_000 + i64::from(minor) * 100 + i64::from(patch))
}

pub fn listed_modules(options: &Options) -> Reply {
    Reply::array(table::modules(options).iter().map(|module| {
        let path = if module.is_built_in() { String::new() } else { format!("{FOLDER}/{}", module.file) };
        Reply::map([
            ("name", Reply::from(module.name)),
            ("ver", version_of(module, options).into()),
            ("path", path.into()),
            ("args", Reply::EMPTY),
        ])
    }))
}

/// MODULE LIST
pub fn module_list(cx: &mut Context, _: Args) -> Result<Reply> {
    Ok(listed_modules(&cx.state.options))
}

/// INFO's Modules section.
pub(super) fn describe(cx: &mut Context, out: &mut Vec<u8>) {
    let modules = table::modules(&cx.state.options);
    for module in modules {
        let users = modules.iter().filter(|user| user.uses.contains(&module.name));
        let used_by = Vec::from_iter(users.map(|user| user.name)).join("|");
        let (name, version, using) =
            (module.name, version_of(module, &cx.state.options), module.uses.join("|"));
        let more_options = if module.is_built_in() { "|handle-repl-async-load" } else { "" };
        _ = write!(
            out,
            "module:name={name},ver={version},api=1,filters=0,usedby=[{used_by}],using=[{using}],"
        );
        _ = write!(out, "options=[handle-io-errors{more_options}]\r\n");
    }
}

/// The sections that modules add to INFO. One is wanted by its own name or by its module's.
pub(super) fn sections(cx: &mut Context, is_wanted: impl Fn(&str) -> bool) -> Vec<(&'static str, String)> {
    let mut wanted = Vec::new();
    for module in table::modules(&cx.state.options) {
        let is_whole = ["everything", "modules", module.name].into_iter().any(&is_wanted);
        let sections = module.info.map(|info| info(cx)).unwrap_or_default();
        wanted.extend(sections.into_iter().filter(|section| is_whole || is_wanted(section.0)));
    }
    wanted
}
