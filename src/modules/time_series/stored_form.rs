//! A series in a dump, and its other facts as a type.

use std::collections::VecDeque;

use super::Sample;
use super::aggregation::{Aggregator, State};
use super::buckets::Buckets;
use super::chunk::{Chunk, Encoding, PLAIN_SIZE};
use super::compaction::Rule;
use super::gorilla;
use super::series::{Options, Policy, Series};
use super::settings::is_chunk_size;
use crate::protocol::Bytes;
use crate::protocol::number::format_double;
use crate::rdb::{self, Fault, ModuleReader, ModuleWriter, ensure};
use crate::types::{Element, Elements, ModuleType};

const UNSOUND: &str = "a time series does not add up";
/// The encodings of Redis Stack 7.2, of Redis 8.0 and of Redis 8.6.
const OLDEST: u16 = 7;
const WITH_IGNORE: u16 = 8;
const WITH_NAN: u16 = 9;

impl ModuleType for Series {
    const NAME: &str = "TSDB-TYPE";
    const VERSION: u16 = WITH_NAN;

    fn length(&self) -> usize {
        self.stored_count()
            - self.samples(0..=u64::MAX).take_while(|sample| sample.time < self.horizon()).count()
    }

    fn heap_size(&self) -> usize {
        self.memory()
    }

    fn save(&self, out: &mut ModuleWriter) {
        let Options { retention, chunk_size, encoding, policy, ignore } = self.options;
        let last = self.last().unwrap_or_default();
        // The other end of a link is not in the payload of a DUMP.
        let (source, rules) =
            if out.is_payload() { (None, &[][..]) } else { (self.source.as_ref(), &*self.rules) };
        out.string(&self.name);
        write(out, [retention, chunk_size as u64, encoding as u64, last.time]);
        out.double(last.value);
        write(
            out,
            [self.stored_count() as u64, policy.map_or(0, |policy| policy as u64), source.is_some().into()],
        );
        source.inspect(|source| out.string(source));
        out.unsigned(ignore.0);
        out.double(ignore.1);
        out.unsigned(self.labels().len() as u64);
        for (name, value) in self.labels() {
            out.string(name);
            out.string(value);
        }
        out.unsigned(rules.len() as u64);
        rules.iter().for_each(|rule| save_rule(out, rule));
        out.unsigned(self.chunks().len() as u64);
        self.chunks().iter().for_each(|chunk| save_chunk(out, chunk));
    }

    fn load(input: &mut ModuleReader, version: u16) -> rdb::Result<Series> {
        ensure((OLDEST..=WITH_NAN).contains(&version), "a time series is in an unknown encoding")?;
        let name = input.string()?;
        let [retention, chunk_size, flags, last_time] = read(input)?;
        let _last_value = input.double()?;
        let [_count, policy, has_source] = read(input)?;
        let source = (has_source != 0).then(|| input.string()).transpose()?.map(Bytes::from);
        let ignore = if version >= WITH_IGNORE { (input.unsigned()?, input.double()?) } else { (0, 0.0) };
        let labels = repeated(input, |input| Ok((input.string()?.into(), input.string()?.into())))?;
        let mut rules = repeated(input, |input| load_rule(input, version))?;
        // Redis lists them backwards after each load.
        rules.reverse();
        let encoding = if flags & Encoding::Uncompressed as u64 != 0 {
            Encoding::Uncompressed
        } else {
            Encoding::Compressed
        };
        let mut chunks = VecDeque::from(repeated(input, |input| load_chunk(input, encoding))?);
        if chunks.len() > 1 {
            chunks.retain(|chunk| chunk.count > 0);
        }
        let in_order = chunks.iter().is_sorted_by(|early, late| early.last().time < late.first.time);
        ensure(in_order && is_chunk_size(chunk_size as i64), UNSOUND)?;
        let policy = Policy::ALL.into_iter().find(|&known| known as u64 == policy);
        let options = Options { retention, chunk_size: chunk_size as usize, encoding, policy, ignore };
        let mut series = Series::with_chunks(&name, options, labels, chunks);
        series.set_last_time(last_time);
        (series.source, series.rules) = (source, rules);
        Ok(series)
    }

    fn elements(&self) -> Elements<'_> {
        let shown =
            |sample: Sample| Element::Field(Bytes::from_int(sample.time as i64), format_double(sample.value));
        Box::new(self.kept(0..=u64::MAX).map(shown))
    }
}

fn write<const COUNT: usize>(out: &mut ModuleWriter, numbers: [u64; COUNT]) {
    numbers.into_iter().for_each(|number| out.unsigned(number));
}

fn read<const COUNT: usize>(input: &mut ModuleReader) -> rdb::Result<[u64; COUNT]> {
    let mut numbers = [0; COUNT];
    for number in &mut numbers {
        *number = input.unsigned()?;
    }
    Ok(numbers)
}

/// A count, and then so many things.
fn repeated<T>(
    input: &mut ModuleReader,
    load: impl Fn(&mut ModuleReader) -> rdb::Result<T>,
) -> rdb::Result<Vec<T>> {
    (0..input.count()?).map(|_| load(input)).collect()
}

fn save_chunk(out: &mut ModuleWriter, chunk: &Chunk) {
    let Chunk { first, end, .. } = chunk;
    let (size, count) = (chunk.size as u64, chunk.count as u64);
    let mut bytes: Vec<u8> = if chunk.encoding == Encoding::Compressed {
        write(out, [size, count, end.position as u64, first.value.to_bits(), first.time]);
        write(out, [end.time, end.distance, end.value, end.leading.into(), end.trailing.into()]);
        chunk.gorilla_words().iter().flat_map(|word| word.to_le_bytes()).collect()
    } else {
        write(out, [first.time, count, size]);
        chunk
            .samples()
            .flat_map(|sample| [sample.time, sample.value.to_bits()])
            .flat_map(u64::to_le_bytes)
            .collect()
    };
    bytes.resize(chunk.size, 0);
    out.string(&bytes);
}

/// Only the samples are believed: they are encoded anew.
fn load_chunk(input: &mut ModuleReader, encoding: Encoding) -> rdb::Result<Chunk> {
    let (size, count, first) = if encoding == Encoding::Compressed {
        let [size, count, _, value, time, ..] = read::<10>(input)?;
        (size, count as usize, Sample { time, value: f64::from_bits(value) })
    } else {
        let [_, count, size] = read(input)?;
        (size, count as usize, Sample::default())
    };
    let bytes = input.string()?;
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect();
    // After the first, a compressed sample takes at least two bits.
    let room = if encoding == Encoding::Compressed { 1 + 4 * bytes.len() } else { bytes.len() / PLAIN_SIZE };
    ensure(size == bytes.len() as u64 && count <= room, UNSOUND)?;
    let chunk = if encoding == Encoding::Compressed {
        Chunk::of(encoding, bytes.len(), gorilla::decode(&words, first, count))
    } else {
        let sample = |&[time, value]: &[u64; 2]| Sample { time, value: f64::from_bits(value) };
        Chunk::of(encoding, bytes.len(), words.as_chunks().0[..count].iter().map(sample))
    };
    ensure(chunk.samples().is_sorted_by(|early, late| early.time < late.time), UNSOUND)?;
    Ok(chunk)
}

fn save_rule(out: &mut ModuleWriter, rule: &Rule) {
    let Rule { buckets, accumulator, .. } = rule;
    out.string(&rule.destination);
    write(out, [buckets.duration, buckets.alignment, accumulator.aggregator as u64]);
    write(out, [rule.open.unwrap_or(u64::MAX), accumulator.has_samples.into()]);
    let mut fields = |doubles: &[f64], last: Option<u64>| {
        doubles.iter().for_each(|&double| out.double(double));
        last.inspect(|&last| out.unsigned(last));
    };
    match accumulator.state {
        State::Extremes { min, max } => fields(&[max, min], None),
        State::Total(value) | State::Last(value) => fields(&[value], None),
        State::Mean { sum, count, overflowed } => fields(&[sum, count], Some(overflowed.into())),
        State::First(first) => fields(&[first.unwrap_or(0.0)], Some(first.is_none().into())),
        State::Moments { sum, squares, count } => fields(&[sum, squares], Some(count)),
        State::Weighted(weighted) => {
            fields(&[weighted.area], Some(weighted.previous.time));
            fields(&[weighted.previous.value], None);
            write(out, [weighted.edges.0, weighted.edges.1, weighted.covered.0, weighted.covered.1]);
            write(out, [(!weighted.has_lead_in).into(), weighted.count, 0]);
        }
    }
}

fn load_rule(input: &mut ModuleReader, version: u16) -> rdb::Result<Rule> {
    let destination = input.string()?;
    let [duration, alignment, aggregator, open] = read(input)?;
    let known = Aggregator::ALL.iter().find(|(known, _)| *known as u64 == aggregator);
    let (aggregator, _) = known.filter(|_| duration as i64 > 0).ok_or(Fault::Corrupt(UNSOUND))?;
    let mut rule = Rule::new(&destination, *aggregator, Buckets { duration, alignment });
    rule.open = (open != u64::MAX).then_some(open);
    rule.accumulator.has_samples =
        if version >= WITH_NAN { input.unsigned()? != 0 } else { rule.open.is_some() };
    match &mut rule.accumulator.state {
        State::Extremes { min, max } => (*max, *min) = (input.double()?, input.double()?),
        State::Total(value) | State::Last(value) => *value = input.double()?,
        State::Mean { sum, count, overflowed } => {
            (*sum, *count, *overflowed) = (input.double()?, input.double()?, input.unsigned()? != 0);
        }
        State::First(first) => {
            let value = input.double()?;
            *first = (input.unsigned()? == 0).then_some(value);
        }
        State::Moments { sum, squares, count } => {
            (*sum, *squares, *count) = (input.double()?, input.double()?, input.unsigned()?);
        }
        State::Weighted(weighted) => {
            weighted.area = input.double()?;
            weighted.previous = Sample { time: input.unsigned()?, value: input.double()? };
            let [start, end, from, to, is_first, count, _backwards] = read(input)?;
            (weighted.edges, weighted.covered) = ((start, end), (from, to));
            (weighted.has_lead_in, weighted.count) = (is_first == 0, count);
        }
    }
    Ok(rule)
}
