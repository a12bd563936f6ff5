//! The options by which a string command gives its key a deadline.

use crate::commands::shared::invalid_expire_time;
use crate::engine::{Context, Event, Ttl};
use crate::protocol::{Args, Error, Result, number};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    #[default]
    Unstated,
    Ex,
    Px,
    ExAt,
    PxAt,
    KeepTtl,
    Persist,
}

/// The time is kept as typed, because Redis checks it only after all the options.
#[derive(Clone, Copy, Default)]
pub struct Expiry<'a> {
    pub mode: Mode,
    pub time: &'a [u8],
}

impl<'a> Expiry<'a> {
    /// Reads `option` and its time. Of KEEPTTL and PERSIST a command has one, `timeless`.
    /// An option may be repeated, and the last one counts; different ones may not be mixed.
    #[inline]
    pub fn read(&mut self, option: &[u8], args: &mut Args<'a>, timeless: &[u8]) -> Result<()> {
        let (mode, time) = match option {
            b"EX" => (Mode::Ex, args.next()?),
            b"PX" => (Mode::Px, args.next()?),
            b"EXAT" => (Mode::ExAt, args.next()?),
            b"PXAT" => (Mode::PxAt, args.next()?),
            b"KEEPTTL" if option == timeless => (Mode::KeepTtl, self.time),
            b"PERSIST" if option == timeless => (Mode::Persist, self.time),
            _ => return Err(Error::SYNTAX),
        };
        if self.mode != Mode::Unstated && self.mode != mode {
            return Err(Error::SYNTAX);
        }
        *self = Expiry { mode, time };
        Ok(())
    }

    #[inline]
    pub fn resolve(self, cx: &mut Context, command: &Args, unstated: Ttl) -> Result<Ttl> {
        let (unit, base) = match self.mode {
            Mode::Unstated => return Ok(unstated),
            Mode::KeepTtl => return Ok(Ttl::Keep),
            Mode::Persist => return Ok(Ttl::Clear),
            Mode::Ex => (1000, cx.now()),
            Mode::Px => (1, cx.now()),
            Mode::ExAt => (1000, 0),
            Mode::PxAt => (1, 0),
        };
        let time = number::int(self.time)?.checked_mul(unit).filter(|&time| time > 0);
        let deadline = time.and_then(|time| time.checked_add(base)).map(Ttl::At);
        deadline.ok_or_else(|| invalid_expire_time(command))
    }
}

/// Changes the deadline of a key that exists, and returns the event to report if anything changed.
pub fn apply(cx: &mut Context, key: &[u8], ttl: Ttl) -> Option<Event> {
    let (deadline, event) = match ttl {
        Ttl::At(deadline) => (Some(deadline), Event::EXPIRE),
        Ttl::Clear if cx.deadline(key).is_some() => (None, Event::generic("persist")),
        Ttl::Clear | Ttl::Keep => return None,
    };
    cx.set_deadline(key, deadline);
    Some(event)
}
