//! A connection that sends RESP bytes, whether over a socket or within the process.

use super::{execute, room};
use crate::engine::{Context, Hangup};
use crate::protocol::request::Requests;
use crate::protocol::{Protocol, Reply};

/// Runs the buffered commands of `cx`'s client until they run out, one blocks, or `send` returns false.
///
/// `send` is given every reply and push in the order that a socket would carry them.
pub fn run_buffered(
    cx: &mut Context,
    requests: &mut Requests,
    mut send: impl FnMut(Reply, Protocol) -> bool,
) {
    loop {
        while let Some(mail) = cx.client_mut().receive() {
            if !send(mail, cx.client().protocol) {
                return;
            }
        }
        let (client, limits) = (cx.client, cx.state.request_limits(cx.client));
        if cx.client().hangup.is_some() || cx.client().is_blocked() {
            return;
        }
        let reply = match requests.next(limits) {
            Ok(None) => return,
            Ok(Some(argv)) => execute(cx, &argv).map(room::sendable),
            Err(malformed) => {
                cx.state.hang_up(client, Hangup::Closed);
                Some(malformed.into())
            }
        };
        if reply.is_some_and(|reply| !send(reply, cx.client().protocol)) {
            return;
        }
    }
}
