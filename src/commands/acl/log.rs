//! ACL LOG: the commands and logins that were refused.

use crate::commands::shared::subcommand_syntax;
use crate::engine::Context;
use crate::protocol::{Args, Reply, Result};

/// ACL LOG [count | RESET]
pub fn acl_log(cx: &mut Context, mut args: Args) -> Result<Reply> {
    if args.remaining() > 1 {
        return Err(subcommand_syntax(&args));
    }
    if args.eat("RESET") {
        cx.state.acl.log.clear();
        return Ok(Reply::OK);
    }
    let (count, now) = (if args.remaining() == 1 { args.int()?.max(0) } else { 10 }, cx.now());
    Ok(Reply::array(cx.state.acl.log.iter().take(count as usize).map(|denial| {
        Reply::map([
            ("count", Reply::from(denial.count)),
            ("reason", denial.reason.into()),
            ("context", denial.context.into()),
            ("object", denial.object.clone().into()),
            ("username", denial.user.clone().into()),
            ("age-seconds", ((now - denial.last_at) as f64 / 1000.0).into()),
            ("client-info", denial.client_info.clone().into()),
            ("entry-id", denial.id.into()),
            ("timestamp-created", denial.first_at.into()),
            ("timestamp-last-updated", denial.last_at.into()),
        ])
    })))
}
