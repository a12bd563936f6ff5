//! FT.PROFILE. Redis also times each of its iterators and processors, which redlet does not have.

use std::time::Instant;

use super::{hybrid, querying};
use crate::engine::Context;
use crate::modules::facts;
use crate::modules::search::Search;
use crate::modules::search::arguments::SearchArgs;
use crate::protocol::{Args, Error, Protocol, Reply, Result};

type Handler = fn(&mut Search, &mut Context, Args) -> Result<Reply>;

/// With whether the profile becomes part of the command's own reply.
const COMMANDS: [(&str, (Handler, bool)); 3] = [
    ("SEARCH", (querying::search, false)),
    ("AGGREGATE", (querying::aggregate, false)),
    ("HYBRID", (hybrid::hybrid, true)),
];

/// FT.PROFILE index SEARCH|AGGREGATE|HYBRID [LIMITED] QUERY query ...
pub fn profile(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let name = args.next()?;
    search.find(cx, name)?;
    if args.all()[3..].iter().any(|word| word.eq_ignore_ascii_case(b"WITHCURSOR")) {
        return Err(Error::fixed("FT.PROFILE does not support cursor"));
    }
    let (handler, is_merged) =
        args.one_of(&COMMANDS).map_err(|_| Error::fixed("No `SEARCH`, `AGGREGATE`, or `HYBRID` provided"))?;
    args.eat("LIMITED");
    if !args.eat("QUERY") {
        return Err(Error::fixed("The QUERY keyword is expected"));
    }
    let (words, started) = ([&[name], args.rest()].concat(), Instant::now());
    let results = handler(search, cx, Args::new(&words, 0))?;
    let shard = facts([("Total profile time", started.elapsed().as_secs_f64() * 1000.0)]);
    let profile = facts([("Shards", Reply::array([shard])), ("Coordinator", Reply::Map(Vec::new()))]);
    Ok(match (results, cx.protocol()) {
        (Reply::Map(parts), Protocol::Resp2) if is_merged => Reply::array(parts.into_iter().chain([profile])),
        (Reply::Map(parts), Protocol::Resp3) if is_merged => {
            Reply::Map([parts, vec![Reply::status("Profile"), profile]].concat())
        }
        (results, Protocol::Resp2) => Reply::array([results, profile]),
        (results, Protocol::Resp3) => facts([("Results", results), ("Profile", profile)]),
    })
}
