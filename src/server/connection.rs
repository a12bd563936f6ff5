//! One socket's input and output.

use std::io::{self, ErrorKind};

use super::sockets::Socket;
use crate::dispatch::session::run_buffered;
use crate::engine::{ClientKey, Context, Hangup};
use crate::memory;
use crate::protocol::encode;
use crate::protocol::request::Requests;

/// With this much unsent, a client's commands wait until it reads.
const MAX_UNSENT: usize = 32 << 20;
const MAX_UNSENT_PUSHES: usize = 64 << 10;
/// One turn reads and writes about this much, so that a busy client cannot starve the others.
const TURN: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    /// By the client's own doing, as with QUIT or a malformed request.
    OnceSent,
    /// It was killed or passed a limit, and may never read what is unsent.
    Now,
}

pub struct Connection {
    pub socket: Box<dyn Socket>,
    pub client: ClientKey,
    requests: Requests,
    output: Vec<u8>,
    sent: usize,
    input_ended: bool,
    ending: Option<Ending>,
    /// Whether the last turn ran nothing, because too much was unsent.
    held_back: bool,
    /// Whether there is work left that no event will announce.
    pub needs_another_turn: bool,
}

impl Connection {
    pub fn new(socket: Box<dyn Socket>, client: ClientKey) -> Connection {
        let (requests, output) = Default::default();
        let (input_ended, ending, held_back, needs_another_turn) = Default::default();
        Connection {
            socket,
            client,
            requests,
            output,
            sent: 0,
            input_ended,
            ending,
            held_back,
            needs_another_turn,
        }
    }

    /// `to_the_end` asks for a read that finds nothing, the only way to learn that the peer has closed.
    pub fn read(&mut self, buffer: &mut [u8], to_the_end: bool) -> io::Result<()> {
        self.needs_another_turn = false;
        for _ in 0..TURN / buffer.len() {
            let Some(count) = unless_blocked(|| self.socket.read(buffer))? else { return Ok(()) };
            self.requests.feed(&buffer[..count]);
            self.input_ended = count == 0;
            // On Linux a short read has drained the socket, and the next bytes will raise a new event.
            if count == 0 || (count < buffer.len() && !to_the_end && cfg!(target_os = "linux")) {
                return Ok(());
            }
        }
        self.needs_another_turn = true;
        Ok(())
    }

    pub fn run_commands(&mut self, cx: &mut Context) {
        let limits = cx.state.request_limits(self.client);
        // Unless the client is blocked, Redis would have run its requests by now, not buffered them.
        if self.requests.buffered() > if cx.client().is_blocked() { limits.request } else { limits.total() } {
            cx.state.hang_up(self.client, Hangup::Closed);
        }
        if self.ending.is_none() && cx.client().hangup == Some(Hangup::Closed) {
            self.ending = Some(Ending::Now);
        }
        // Pushes that the peer is not reading stay in the outbox, which has a limit.
        let has_work = self.requests.buffered() > 0 || self.ending.is_some();
        let most = if has_work { MAX_UNSENT } else { MAX_UNSENT_PUSHES };
        if self.unsent() < most && memory::fits(4 * self.unsent()) {
            let (output, enough) = (&mut self.output, MAX_UNSENT + self.sent);
            // A turn takes the whole outbox, or a subscriber would fall behind a busy publisher.
            let enough = enough.min(output.len() + TURN + cx.client().backlog().1);
            run_buffered(cx, &mut self.requests, |reply, protocol| {
                encode(&reply, protocol, output);
                reply.discard();
                output.len() < enough
            });
            self.needs_another_turn |= output.len() >= enough;
            self.held_back = false;
        } else {
            self.held_back = true;
        }
        if cx.client().hangup == Some(Hangup::Closed) {
            self.ending.get_or_insert(Ending::OnceSent);
            self.needs_another_turn |= cx.client().has_mail() && !self.held_back;
            self.requests = Requests::default();
        }
    }

    pub fn write(&mut self) -> io::Result<()> {
        let before = self.unsent();
        while self.unsent() > 0 {
            let Some(count) = unless_blocked(|| self.socket.write(&self.output[self.sent..]))? else { break };
            self.sent += count;
        }
        if self.sent > self.output.len() / 2 {
            self.output.drain(..self.sent);
            self.sent = 0;
        }
        if self.output.is_empty() {
            self.output.shrink_to(64 << 10);
        }
        self.needs_another_turn |= self.held_back && self.unsent() < before;
        Ok(())
    }

    /// All that the peer has sent and that has not run, for a connection that is closing.
    pub fn take_requests(&mut self, buffer: &mut [u8]) -> Requests {
        while self.held_back && self.read(buffer, true).is_ok() && self.needs_another_turn {}
        std::mem::take(&mut self.requests)
    }

    pub fn is_over(&self) -> bool {
        let has_finished = !self.needs_another_turn && self.unsent() == 0;
        self.ending == Some(Ending::Now) || (has_finished && (self.input_ended || self.ending.is_some()))
    }

    fn unsent(&self) -> usize {
        self.output.len() - self.sent
    }
}

fn unless_blocked(mut transfer: impl FnMut() -> io::Result<usize>) -> io::Result<Option<usize>> {
    loop {
        match transfer() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(None),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result.map(Some),
        }
    }
}
