//! CLIENT TRACKING and the subcommands that go with it.

use super::client::either;
use crate::engine::Context;
use crate::engine::tracking::{Mode, Tracker};
use crate::protocol::{Args, Error, Reply, Result};

#[derive(Default)]
struct Options<'a> {
    redirect: Option<u64>,
    prefixes: Vec<&'a [u8]>,
    broadcast: bool,
    opt_in: bool,
    opt_out: bool,
    skips_own_writes: bool,
}

impl<'a> Options<'a> {
    fn parse(cx: &Context, mut args: Args<'a>) -> Result<Options<'a>> {
        let mut options = Options::default();
        while let Some(option) = args.keyword() {
            match (&*option, args.remaining()) {
                (b"REDIRECT", 1..) if options.redirect.is_some() => {
                    return Err(Error::fixed("ERR A client can only redirect to a single other client"));
                }
                (b"REDIRECT", 1..) => {
                    let id = args.int()? as u64;
                    let missing = Error::fixed("ERR The client ID you want redirect to does not exist");
                    options.redirect = cx.state.client_with_id(id).ok_or(missing).map(|_| Some(id))?;
                }
                (b"PREFIX", 1..) => options.prefixes.push(args.next()?),
                (b"BCAST", _) => options.broadcast = true,
                (b"OPTIN", _) => options.opt_in = true,
                (b"OPTOUT", _) => options.opt_out = true,
                (b"NOLOOP", _) => options.skips_own_writes = true,
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }

    fn mode(&self, current: Option<Mode>) -> Result<Mode> {
        let switching = |what| {
            Error::new(format!(
                "ERR You can't switch {what} before disabling tracking for this client, and then re-enabling it \
                 with a different mode."
            ))
        };
        if !self.broadcast && !self.prefixes.is_empty() {
            return Err(Error::fixed("ERR PREFIX option requires BCAST mode to be enabled"));
        }
        if current.is_some_and(|mode| (mode == Mode::Broadcast) != self.broadcast) {
            return Err(switching("BCAST mode on/off"));
        }
        match (self.broadcast, self.opt_in, self.opt_out, current) {
            (true, false, false, _) => Ok(Mode::Broadcast),
            (true, ..) => Err(Error::fixed("ERR OPTIN and OPTOUT are not compatible with BCAST")),
            (_, true, true, _) => Err(Error::fixed("ERR You can't specify both OPTIN mode and OPTOUT mode")),
            (_, true, _, Some(Mode::OptOut)) | (_, _, true, Some(Mode::OptIn)) => {
                Err(switching("OPTIN/OPTOUT mode"))
            }
            (_, true, ..) => Ok(Mode::OptIn),
            (_, _, true, _) => Ok(Mode::OptOut),
            _ => Ok(Mode::EveryRead),
        }
    }

    fn check_overlaps(&self, current: Option<&Tracker>) -> Result<()> {
        let existing =
            current.into_iter().flat_map(|tracker| &tracker.prefixes).map(|old| (&old[..], "an existing"));
        for (place, prefix) in self.prefixes.iter().enumerate() {
            let later = self.prefixes[place + 1..].iter().map(|other| (*other, "another provided"));
            let mut others = existing.clone().chain(later);
            if let Some((other, which)) =
                others.find(|(other, _)| other.starts_with(prefix) || prefix.starts_with(other))
            {
                let middle = format!("' overlaps with {which} prefix '");
                let advice = b"'. Prefixes for a single client must not overlap.";
                return Err(Error::new(
                    [b"ERR Prefix '", *prefix, middle.as_bytes(), other, advice].concat(),
                ));
            }
        }
        Ok(())
    }
}

fn tracker<'a>(cx: &'a Context) -> Option<&'a Tracker> {
    cx.state.tracking.tracker(cx.client().id)
}

/// CLIENT TRACKING <ON | OFF> [REDIRECT client-id] [PREFIX prefix ...] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]
pub fn client_tracking(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (mut switch, client, id) = (args, cx.client, cx.client().id);
    args.next()?;
    let mut options = Options::parse(cx, args)?;
    if !either(&mut switch, "ON", "OFF")? {
        cx.state.tracking.stop(id);
        return Ok(Reply::OK);
    }
    let mode = options.mode(tracker(cx).map(|tracker| tracker.mode))?;
    options.check_overlaps(tracker(cx))?;
    if mode == Mode::Broadcast && options.prefixes.is_empty() {
        options.prefixes.push(b"");
    }
    cx.state.wake_sleepers();
    let tracker = cx.state.tracking.start(id);
    (tracker.client, tracker.mode, tracker.skips_own_writes) = (client, mode, options.skips_own_writes);
    (tracker.redirect, tracker.redirect_is_broken) = (options.redirect, false);
    tracker.prefixes.extend(options.prefixes.into_iter().map(Into::into));
    Ok(Reply::OK)
}

/// CLIENT CACHING <YES | NO>
pub fn client_caching(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let id = cx.client().id;
    let tracker = cx.state.tracking.tracker_mut(id).ok_or(Error::fixed(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled",
    ))?;
    let (word, needed, name) = if either(&mut args, "YES", "NO")? {
        ("YES", Mode::OptIn, "OPTIN")
    } else {
        ("NO", Mode::OptOut, "OPTOUT")
    };
    if tracker.mode != needed {
        return Err(Error::new(format!(
            "ERR CLIENT CACHING {word} is only valid when tracking is enabled in {name} mode."
        )));
    }
    tracker.caching_given = true;
    Ok(Reply::OK)
}

/// CLIENT GETREDIR
pub fn client_getredir(cx: &mut Context, _: Args) -> Result<Reply> {
    Ok(tracker(cx).map_or(-1, |tracker| tracker.redirect.unwrap_or(0) as i64).into())
}

/// CLIENT TRACKINGINFO
pub fn client_trackinginfo(cx: &mut Context, args: Args) -> Result<Reply> {
    let flags = tracker(cx).map_or(vec![("off", true)], |tracker| {
        vec![
            ("on", true),
            ("bcast", tracker.mode == Mode::Broadcast),
            ("optin", tracker.mode == Mode::OptIn),
            ("caching-yes", tracker.mode == Mode::OptIn && tracker.caching_given),
            ("optout", tracker.mode == Mode::OptOut),
            ("caching-no", tracker.mode == Mode::OptOut && tracker.caching_given),
            ("noloop", tracker.skips_own_writes),
            ("broken_redirect", tracker.redirect_is_broken),
        ]
    });
    Ok(Reply::map([
        ("flags", Reply::set(flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0))),
        ("redirect", client_getredir(cx, args)?),
        ("prefixes", Reply::array(tracker(cx).into_iter().flat_map(|tracker| &tracker.prefixes))),
    ]))
}
