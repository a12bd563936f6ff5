//! FT.PROFILE

use super::{hybrid, querying};
use crate::engine::Context;
use crate::modules::facts;
use crate::modules::search::arguments::SearchArgs;
use crate::modules::search::profile::Profile;
use crate::modules::search::{Search, with_stack};
use crate::protocol::{Args, Error, Protocol, Reply, Result};

#[derive(Clone, Copy, PartialEq)]
enum Command {
    Search,
    Aggregate,
    Hybrid,
}

const COMMANDS: [(&str, Command); 3] =
    [("SEARCH", Command::Search), ("AGGREGATE", Command::Aggregate), ("HYBRID", Command::Hybrid)];

/// FT.PROFILE index SEARCH|AGGREGATE|HYBRID [LIMITED] QUERY query ...
pub fn profile(search: &mut Search, cx: &mut Context, mut args: Args) -> Result<Reply> {
    let name = args.next()?;
    search.find(cx, name)?;
    if args.all()[3..].iter().any(|word| word.eq_ignore_ascii_case(b"WITHCURSOR")) {
        return Err(Error::fixed("FT.PROFILE does not support cursor"));
    }
    let command =
        args.one_of(&COMMANDS).map_err(|_| Error::fixed("No `SEARCH`, `AGGREGATE`, or `HYBRID` provided"))?;
    let (mut profile, is_hybrid) = (Profile::new(args.eat("LIMITED")), command == Command::Hybrid);
    if !args.eat("QUERY") {
        return Err(Error::fixed("The QUERY keyword is expected"));
    }
    let words = [&[name], args.rest()].concat();
    let results = with_stack(|| match is_hybrid {
        true => hybrid::run(search, cx, Args::new(&words, 0), Some(&mut profile)),
        false => {
            querying::run(search, cx, Args::new(&words, 0), command == Command::Search, Some(&mut profile))
        }
    })?;
    let (shard, coordinator) = match is_hybrid {
        true => (facts(std::mem::take(&mut profile.sides)), profile.reply()),
        false => (profile.reply(), Reply::Map(Vec::new())),
    };
    let profile = facts([("Shards", Reply::array([shard])), ("Coordinator", coordinator)]);
    Ok(match (results, cx.protocol()) {
        (Reply::Map(parts), Protocol::Resp2) if is_hybrid => Reply::array(parts.into_iter().chain([profile])),
        (Reply::Map(parts), Protocol::Resp3) if is_hybrid => {
            Reply::Map([parts, vec![Reply::status("Profile"), profile]].concat())
        }
        (results, Protocol::Resp2) => Reply::array([results, profile]),
        (results, Protocol::Resp3) => facts([("Results", results), ("Profile", profile)]),
    })
}
