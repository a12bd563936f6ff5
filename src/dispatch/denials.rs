//! Adds to ACL LOG.

use super::client_info::describe_client;
use crate::engine::Context;
use crate::engine::acl::Denial;

/// A refusal like one among this many recent ones, within this time, only raises that one's count.
const GROUPED_ENTRIES: usize = 10;
const GROUPED_MILLISECONDS: u64 = 60_000;

pub fn log_denial(cx: &mut Context, reason: &'static str, object: &[u8], user: &[u8]) {
    let context = if cx.in_script {
        "lua"
    } else if cx.in_transaction || cx.client().transaction.is_some() {
        "multi"
    } else {
        "toplevel"
    };
    let (now, client_info, most) = (cx.now(), describe_client(cx, cx.client), cx.state.config.acllog_max_len);
    *cx.state.stats.denials.entry(reason).or_default() += 1;
    let acl = &mut cx.state.acl;
    let alike = acl.log.iter().take(GROUPED_ENTRIES).position(|old| {
        (old.reason, old.context, &old.object[..], &old.user[..]) == (reason, context, object, user)
            && old.last_at.abs_diff(now) <= GROUPED_MILLISECONDS
    });
    let (id, count, first_at) = match alike.and_then(|place| acl.log.remove(place)) {
        Some(old) => (old.id, old.count + 1, old.first_at),
        None => (acl.next_log_id, 1, now),
    };
    acl.next_log_id += u64::from(count == 1);
    let (object, user) = (object.into(), user.into());
    acl.log.push_front(Denial {
        id,
        count,
        reason,
        context,
        object,
        user,
        client_info,
        first_at,
        last_at: now,
    });
    acl.log.truncate(most as usize);
}
