//! Failures that a test asks for.

use super::{Hangup, State};
use crate::protocol::{Bytes, Error};

#[derive(Clone, Debug)]
pub enum Failure {
    Hangup(Hangup),
    Reply(Error),
}

#[derive(Clone, Debug)]
pub struct Fault {
    /// Numbers in the command table; none for every command.
    pub commands: Vec<usize>,
    pub key_pattern: Option<Bytes>,
    pub failure: Failure,
    /// How many more times it strikes, if that is limited.
    pub times: Option<u64>,
    /// Whether the command runs first, and only its reply is lost.
    pub after: bool,
    pub hits: u64,
}

impl State {
    /// Closes every connection, as a server going down does.
    pub fn hang_up_on_all(&mut self) {
        for client in
            Vec::from_iter(self.clients.iter().map(|(key, _)| key).filter(|&key| key != State::OWN_CLIENT))
        {
            self.hang_up(client, Hangup::Closed);
        }
    }
}
