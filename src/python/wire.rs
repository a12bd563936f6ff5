//! The bytes on their way between redis-py and an engine.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::dispatch::session::run_buffered;
use crate::engine::{Context, Hangup};
use crate::protocol::request::{Limits, Requests};
use crate::protocol::{self, Error, Protocol, Reply};

const MAX_NOTES: usize = 64;
const MAX_UNREAD: usize = 64 << 10;
/// Longer than redis-py takes from sending to reading.
const ON_ITS_WAY: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Wire {
    pub requests: Requests,
    /// How many of the next requests the fast path has already run.
    pub already_run: usize,
    /// How long the slowest command took since the last were sent.
    pub longest: Duration,
    pub output: Output,
    pub hangup: Option<Hangup>,
    /// While a gate sends for the fast path: the replies among the output, as they were before encoding.
    pub kept: Option<(Vec<Reply>, Protocol)>,
}

#[derive(Default)]
pub struct Output {
    pub bytes: VecDeque<u8>,
    /// Errors among the bytes that come with an explanation, for which RESP has no room.
    pub notes: VecDeque<Error>,
    /// When a slow command's reply would come, had its sender been free to wait while it ran.
    pub arrival: Option<Instant>,
}

impl Output {
    pub fn write(&mut self, reply: &Reply, protocol: Protocol) {
        let inner = if let Reply::Array(items) = reply { &items[..] } else { std::slice::from_ref(reply) };
        for item in inner {
            if let Reply::Error(error) = item
                && error.note().is_some()
            {
                self.notes.drain(..self.notes.len().saturating_sub(MAX_NOTES));
                self.notes.push_back(error.clone());
            }
        }
        let mut bytes = Vec::from(std::mem::take(&mut self.bytes));
        protocol::encode(reply, protocol, &mut bytes);
        self.bytes = bytes.into();
    }
}

impl Wire {
    pub fn feed(&mut self, data: &[u8]) {
        const ANY_SIZE: Limits =
            Limits { argument: usize::MAX / 4, request: usize::MAX, authenticated: true };
        self.requests.feed(data);
        while self.already_run > 0 && matches!(self.requests.next(ANY_SIZE), Ok(Some(_))) {
            self.already_run -= 1;
        }
    }

    /// Runs the requests that can be run, and gathers the replies and pushes.
    pub fn pump(&mut self, cx: &mut Context, timeout: Duration, stopped: &AtomicBool) {
        let has_requests = self.requests.buffered() > 0;
        // Pushes that nobody is reading stay in the outbox, which has a limit.
        if has_requests || self.output.bytes.len() < MAX_UNREAD {
            let mut last_reply = Instant::now();
            run_buffered(cx, &mut self.requests, |reply, protocol| {
                let started = std::mem::replace(&mut last_reply, Instant::now());
                if has_requests {
                    self.longest = self.longest.max(last_reply - started);
                }
                self.output.write(&reply, protocol);
                if let Some(kept) = &mut self.kept {
                    kept.0.push(reply);
                    kept.1 = protocol;
                }
                !stopped.load(Relaxed)
            });
        }
        let longest = if self.already_run == 0 { std::mem::take(&mut self.longest) } else { Duration::ZERO };
        if longest > timeout {
            self.output.arrival = Some(Instant::now() + longest + ON_ITS_WAY);
        }
        if stopped.load(Relaxed) {
            self.requests = Requests::default();
        }
        self.hangup = cx.client().hangup.filter(|_| !cx.client().has_mail());
    }

    pub fn is_empty(&self) -> bool {
        self.output.bytes.is_empty()
            && self.requests.buffered() == 0
            && self.already_run == 0
            && self.hangup.is_none()
    }
}
