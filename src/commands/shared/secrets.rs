//! Which of a command's words are passwords. Rows name these with `secrets`.

use super::is_one_of;
use crate::protocol::Argv;

fn follows(argv: Argv, place: usize, back: usize, options: &str) -> bool {
    place > back && is_one_of(argv[place - back], options)
}

pub fn after<const PLACE: usize>(_: Argv, place: usize) -> bool {
    place > PLACE
}

pub fn hello(argv: Argv, place: usize) -> bool {
    follows(argv, place, 1, "AUTH") || follows(argv, place, 2, "AUTH")
}

pub fn migrate(argv: Argv, place: usize) -> bool {
    follows(argv, place, 1, "AUTH AUTH2") || follows(argv, place, 2, "AUTH2")
}

pub fn config_set(argv: Argv, place: usize) -> bool {
    follows(argv, place, 1, "requirepass masterauth masteruser tls-key-file-pass tls-client-key-file-pass")
}
