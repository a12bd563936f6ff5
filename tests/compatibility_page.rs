//! Keeps the generated part of docs/compatibility.md in step with the tables. UPDATE_DOCS=1 rewrites it.

use std::collections::BTreeMap;
use std::fmt::Write;

use redlet::catalog;
use redlet::engine::config::{SETTINGS, Setting};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/compatibility.md");
const MARKER: &str = "<!-- The rest is generated: UPDATE_DOCS=1 cargo test --test compatibility_page -->\n";

fn generated() -> String {
    let mut groups: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for command in catalog::commands().iter().filter(|command| command.depth == 1) {
        groups.entry(command.group).or_default().push(command.name.to_uppercase());
    }
    let count: usize = groups.values().map(Vec::len).sum();
    let mut page = format!(
        "\n## Commands\n\nAll {count}, with their subcommands.\n\n| Group | Commands |\n| --- | --- |\n"
    );
    for (group, mut names) in groups {
        names.sort();
        writeln!(page, "| {group} | {} |", names.join(" ")).unwrap();
    }
    let settings = |wanted: fn(&Setting) -> bool| {
        let mut names =
            Vec::from_iter(SETTINGS.iter().filter(|setting| wanted(setting)).map(|setting| setting.name()));
        names.sort();
        names.join(", ")
    };
    let (active, inert) = (settings(Setting::takes_effect), settings(Setting::is_inert));
    write!(
        page,
        "\n## Settings\n\nThese take effect: {active}.\n\nThese are stored and have no effect: {inert}.\n"
    )
    .unwrap();
    page
}

#[test]
fn the_page_lists_what_the_tables_hold() {
    let page = std::fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let (written, listed) = page.split_once(MARKER).expect("the page has its marker");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, [written, MARKER, &generated()].concat()).unwrap();
    } else {
        assert_eq!(listed, generated());
    }
}
