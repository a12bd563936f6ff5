//! Adding entries, and the settings that decide what can be added.

use super::bookkeeping_changed;
use super::ids::{self, NewId};
use super::trim::{TrimOptions, XTRIM};
use crate::engine::{Context, Event, Ttl};
use crate::protocol::{Args, Argv, Bytes, Error, Reply, Result, number};
use crate::types::Stream;
use crate::types::stream::{Id, Limits, MAX_BYTES, content_token};

/// Who is adding an entry, and what tells it from their others: a token, or else its contents.
struct Origin<'a> {
    producer: &'a [u8],
    token: Option<&'a [u8]>,
}

struct Addition<'a> {
    creates: bool,
    origin: Option<Origin<'a>>,
    trim: TrimOptions,
    id: NewId,
    words: Argv<'a>,
}

fn non_empty<'a>(word: &'a [u8], message: &'static str) -> Result<&'a [u8]> {
    if word.is_empty() { Err(Error::fixed(message)) } else { Ok(word) }
}

impl<'a> Addition<'a> {
    fn parse(mut args: Args<'a>) -> Result<Addition<'a>> {
        let (mut creates, mut origin, mut trim) = (true, None, TrimOptions::default());
        let id = loop {
            let Some(word) = args.peek() else { break NewId::Automatic };
            // The usual case, which need not be compared with every option.
            if !word.first().is_some_and(u8::is_ascii_alphabetic) {
                break NewId::parse(args.next()?)?;
            }
            let by_content = args.remaining() > 1 && args.eat("IDMPAUTO");
            if by_content || (args.remaining() > 2 && args.eat("IDMP")) {
                if origin.is_some() {
                    return Err(Error::fixed("ERR syntax error, IDMP/IDMPAUTO specified multiple times"));
                }
                origin = Some(Origin::parse(&mut args, by_content)?);
            } else if args.eat("NOMKSTREAM") {
                creates = false;
            } else if !trim.eat(&mut args)? {
                break NewId::parse(args.next()?)?;
            }
        };
        if origin.is_some() && id != NewId::Automatic {
            return Err(Error::fixed(
                "ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs",
            ));
        }
        trim.check(false)?;
        let words = args.rest();
        if words.is_empty() || words.len() % 2 == 1 {
            return Err(Error::arity("xadd"));
        }
        if id == NewId::Exact(Id::MIN) {
            return Err(Error::fixed("ERR The ID specified in XADD must be greater than 0-0"));
        }
        Ok(Addition { creates, origin, trim, id, words })
    }
}

impl<'a> Origin<'a> {
    fn parse(args: &mut Args<'a>, by_content: bool) -> Result<Origin<'a>> {
        if by_content {
            let producer =
                non_empty(args.next()?, "ERR syntax error, IDMPAUTO requires a non-empty producer ID")?;
            return Ok(Origin { producer, token: None });
        }
        let producer = non_empty(args.next()?, "ERR syntax error, IDMP requires a non-empty producer ID")?;
        let token = non_empty(args.next()?, "ERR syntax error, IDMP requires a non-empty idempotent ID")?;
        Ok(Origin { producer, token: Some(token) })
    }

    fn token(&self, words: Argv) -> Bytes {
        self.token.map_or_else(|| content_token(words)[..].into(), Bytes::from)
    }
}

/// XADD key [NOMKSTREAM] [IDMPAUTO pid|IDMP pid iid] [trimming options] <*|id> field value [field value ...]
pub fn xadd(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, addition) = (args.next()?, Addition::parse(args)?);
    let (now, thresholds) = (cx.now(), cx.thresholds());
    let Some(stream) = cx.get_mut::<Stream>(key)? else {
        if !addition.creates {
            return Ok(Reply::Nil);
        }
        cx.set(key, Stream::new(&thresholds), Ttl::Clear);
        return xadd(cx, Args::new(args.all(), 1));
    };
    let record = addition.origin.map(|origin| (origin.producer, origin.token(addition.words)));
    stream.producers.sweep(now);
    if let Some(id) =
        record.as_ref().and_then(|(producer, token)| stream.producers.find(producer, token, now))
    {
        stream.producers.duplicates = stream.producers.duplicates.wrapping_add(1);
        bookkeeping_changed(cx, key, 1);
        return Ok(id.into());
    }
    if stream.last_id == Id::MAX {
        return Err(Error::fixed(
            "ERR The stream has exhausted the last possible ID, unable to add more items",
        ));
    }
    let too_low =
        Error::fixed("ERR The ID specified in XADD is equal or smaller than the target stream top item");
    let id = addition.id.after(stream.last_id, now).ok_or(too_low)?;
    if addition.words.iter().map(|word| word.len()).sum::<usize>() > MAX_BYTES {
        return Err(Error::fixed("ERR Elements are too large to be stored"));
    }
    stream.add(id, addition.words, &thresholds);
    if let Some((producer, token)) = record {
        stream.producers.record(producer, &token, id, now);
    }
    let trimmed = addition.trim.apply(stream, &thresholds);
    cx.changed(key, Event::stream("xadd"));
    cx.wake(key);
    if trimmed > 0 {
        cx.notify(key, XTRIM);
    }
    Ok(id.into())
}

/// XIDMPRECORD key pid iid stream-id
pub fn xidmprecord(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, producer, token, id) = (args.next()?, args.next()?, args.next()?, ids::exact(args.next()?)?);
    non_empty(producer, "ERR producer ID must be non-empty")?;
    non_empty(token, "ERR idempotent ID must be non-empty")?;
    let now = cx.now();
    let stream = cx.get_mut::<Stream>(key)?.ok_or(Error::NO_SUCH_KEY)?;
    if !stream.log.contains(id) {
        return Err(Error::fixed("ERR No such message in stream"));
    }
    match stream.producers.find(producer, token, now) {
        Some(known) if known == id => {}
        Some(_) => {
            return Err(Error::fixed("ERR IID already exists for this producer with a different stream ID"));
        }
        None => {
            stream.producers.record(producer, token, id, now);
            bookkeeping_changed(cx, key, 1);
        }
    }
    Ok(Reply::OK)
}

/// XCFGSET key [IDMP-DURATION idmp-duration] [IDMP-MAXSIZE idmp-maxsize]
pub fn xcfgset(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let key = args.next()?;
    let producers = &mut cx.get_mut::<Stream>(key)?.ok_or(Error::NO_SUCH_KEY)?.producers;
    if args.remaining() == 0 {
        return Err(Error::fixed("ERR At least one parameter must be specified"));
    }
    let (mut duration, mut max_size) = (None, None);
    while let Some(option) = args.keyword() {
        let (setting, name, max, unit) = match &*option {
            b"IDMP-DURATION" => (&mut duration, "IDMP-DURATION", Limits::MAX.duration, "seconds"),
            b"IDMP-MAXSIZE" => (&mut max_size, "IDMP-MAXSIZE", Limits::MAX.max_size, "entries"),
            _ => return Err(Error::SYNTAX),
        };
        let value = args.next()?;
        if setting.is_some() {
            return Err(Error::new(format!("ERR {name} specified multiple times")));
        }
        let value = u64::try_from(number::int(value)?).ok().filter(|value| (1..=max).contains(value));
        *setting =
            Some(value.ok_or_else(|| Error::new(format!("ERR {name} must be between 1 and {max} {unit}")))?);
    }
    let old = producers.limits();
    let limits =
        Limits { duration: duration.unwrap_or(old.duration), max_size: max_size.unwrap_or(old.max_size) };
    let changed = producers.set_limits(limits);
    bookkeeping_changed(cx, key, changed.into());
    Ok(Reply::OK)
}

/// XSETID key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]
pub fn xsetid(cx: &mut Context, mut args: Args) -> Result<Reply> {
    let (key, id) = (args.next()?, ids::exact(args.next()?)?);
    let too_low =
        |than: &str| Err(Error::new(format!("ERR The ID specified in XSETID is smaller than {than}")));
    let (mut added, mut max_deleted) = (None, Id::MIN);
    while let Some(option) = args.keyword() {
        match &*option {
            b"ENTRIESADDED" => {
                let count = u64::try_from(args.int()?);
                added = Some(count.map_err(|_| Error::fixed("ERR entries_added must be positive"))?);
            }
            b"MAXDELETEDID" => {
                max_deleted = ids::exact(args.next()?)?;
                if id < max_deleted {
                    return too_low("the provided max_deleted_entry_id");
                }
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    let stream = cx.get_mut::<Stream>(key)?.ok_or(Error::NO_SUCH_KEY)?;
    if id < stream.max_deleted_id {
        return too_low("current max_deleted_entry_id");
    }
    if stream.log.last_id().is_some_and(|top| id < top) {
        return too_low("the target stream top item");
    }
    if added.is_some_and(|added| added < stream.log.len() as u64) {
        return Err(Error::fixed(
            "ERR The entries_added specified in XSETID is smaller than the target stream length",
        ));
    }
    stream.last_id = id;
    stream.entries_added = added.unwrap_or(stream.entries_added);
    if max_deleted != Id::MIN {
        stream.max_deleted_id = max_deleted;
    }
    cx.notify(key, Event::stream("xsetid"));
    cx.changed_unwatched(key);
    Ok(Reply::OK)
}
