//! A small sorted set in a single allocation.

use std::ops::Range;

use super::partition_point;
use crate::protocol::{are_equal, quick_hash};
use crate::types::packed::rounded_up;

/// The most members, and the longest one, that this form can hold.
pub const LIMIT: usize = u8::MAX as usize;
const HEADER: usize = 2;

/// The count and the width of a score; then, each in rank order, the members' lengths, their tags, the
/// scores and the members; then spare room. Scores are integers of 1 to 4 bytes while they all fit, else doubles.
#[derive(Clone)]
pub struct Small(Box<[u8]>);

/// A byte by which a search passes over most members.
#[inline]
fn tag_of(member: &[u8]) -> u8 {
    quick_hash(member) as u8
}

fn width_of(score: f64) -> usize {
    match score as i32 {
        whole if f64::from(whole) != score => 8,
        -0x80..0x80 => 1,
        -0x8000..0x8000 => 2,
        -0x80_0000..0x80_0000 => 3,
        _ => 4,
    }
}

#[inline]
fn decode(score: &[u8]) -> f64 {
    match *score {
        [a] => (a as i8).into(),
        [a, b] => i16::from_le_bytes([a, b]).into(),
        [a, b, c] => (i32::from_le_bytes([0, a, b, c]) >> 8).into(),
        [a, b, c, d] => i32::from_le_bytes([a, b, c, d]).into(),
        _ => f64::from_le_bytes(score.try_into().expect("a score is 1 to 4 bytes, or 8")),
    }
}

#[inline]
fn encode(score: f64, to: &mut [u8]) {
    match to.len() {
        8 => to.copy_from_slice(&score.to_le_bytes()),
        _ => to.iter_mut().zip((score as i32).to_le_bytes()).for_each(|(to, byte)| *to = byte),
    }
}

#[inline]
fn total(lengths: &[u8]) -> usize {
    // Eight at a time, into four sums of 16 bits, which the multiplication then adds up.
    const LANES: u64 = 0x0001_0001_0001_0001;
    let (words, rest) = lengths.as_chunks();
    let in_pairs = |word: u64| (word & (0xff * LANES)) + (word >> 8 & (0xff * LANES));
    let sums: u64 = words.iter().map(|&word| in_pairs(u64::from_ne_bytes(word))).sum();
    rest.iter().fold((sums.wrapping_mul(LANES) >> 48) as usize, |total, &length| total + usize::from(length))
}

/// A copy of `data` with room for `size` bytes.
fn allocate(data: &[u8], size: usize) -> Box<[u8]> {
    let mut copy = Vec::with_capacity(rounded_up(size));
    copy.extend_from_slice(data);
    copy.resize(rounded_up(size), 0);
    copy.into()
}

impl Small {
    pub fn new() -> Small {
        Small(allocate(&[0, 1], HEADER))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0[0].into()
    }

    #[inline]
    fn width(&self) -> usize {
        self.0[1].into()
    }

    #[inline]
    fn lengths(&self) -> &[u8] {
        &self.0[HEADER..][..self.len()]
    }

    #[inline]
    fn tag_offset(&self, rank: usize) -> usize {
        HEADER + self.len() + rank
    }

    #[inline]
    fn score_offset(&self, rank: usize) -> usize {
        self.tag_offset(self.len()) + rank * self.width()
    }

    #[inline]
    fn member_offset(&self, rank: usize) -> usize {
        self.score_offset(self.len()) + total(&self.lengths()[..rank])
    }

    #[inline]
    pub fn score(&self, rank: usize) -> f64 {
        decode(&self.0[self.score_offset(rank)..][..self.width()])
    }

    #[inline]
    pub fn member(&self, rank: usize) -> &[u8] {
        &self.0[self.member_offset(rank)..][..self.lengths()[rank].into()]
    }

    /// The rank of `member`.
    #[inline]
    pub fn find(&self, member: &[u8]) -> Option<usize> {
        let tags = &self.0[self.tag_offset(0)..][..self.len()];
        memchr::memchr_iter(tag_of(member), tags).find(|&rank| are_equal(self.member(rank), member))
    }

    fn rank(&self, member: &[u8], score: f64) -> usize {
        partition_point(self.len(), |rank| {
            let other = self.score(rank);
            other < score || (other == score && self.member(rank) < member)
        })
    }

    /// The bytes, at least `size` of them.
    #[inline]
    fn writable(&mut self, size: usize) -> &mut [u8] {
        if size > self.0.len() {
            self.0 = allocate(&self.0, size);
        }
        &mut self.0
    }

    fn widen(&mut self, width: usize) {
        let (old, len) = (self.clone(), self.len());
        let members = &old.0[old.member_offset(0)..old.member_offset(len)];
        let data = self.writable(HEADER + len * (2 + width) + members.len());
        data[1] = width as u8;
        let (scores, rest) = data[HEADER + 2 * len..].split_at_mut(len * width);
        scores.chunks_mut(width).enumerate().for_each(|(rank, to)| encode(old.score(rank), to));
        rest[..members.len()].copy_from_slice(members);
    }

    /// Adds a member that is not yet in the set and is within the limits.
    pub fn add(&mut self, member: &[u8], score: f64) {
        if width_of(score) > self.width() {
            self.widen(width_of(score));
        }
        let (rank, width) = (self.rank(member, score), self.width());
        let (length_at, tag_at, score_at, member_at) =
            (HEADER + rank, self.tag_offset(rank), self.score_offset(rank), self.member_offset(rank));
        let end = member_at + total(&self.lengths()[rank..]);
        let data = self.writable(end + 2 + width + member.len());
        data.copy_within(member_at..end, member_at + 2 + width + member.len());
        data.copy_within(score_at..member_at, score_at + 2 + width);
        data.copy_within(tag_at..score_at, tag_at + 2);
        data.copy_within(length_at..tag_at, length_at + 1);
        data[0] += 1;
        data[length_at] = member.len() as u8;
        data[tag_at + 1] = tag_of(member);
        encode(score, &mut data[score_at + 2..][..width]);
        data[member_at + 2 + width..][..member.len()].copy_from_slice(member);
    }

    /// Gives a new score to `member`, which is at `rank`.
    pub fn rescore(&mut self, rank: usize, member: &[u8], score: f64) {
        if width_of(score) > self.width() {
            self.widen(width_of(score));
        }
        let stays = (rank == 0 || self.score(rank - 1) < score)
            && (rank + 1 == self.len() || score < self.score(rank + 1));
        let before = if stays { rank } else { self.rank(member, score) };
        let to = before - usize::from(before > rank);
        if to != rank {
            self.move_member(rank, to, member);
        }
        let (at, width) = (self.score_offset(to), self.width());
        encode(score, &mut self.0[at..][..width]);
    }

    /// Moves all of `member` but its score, and only those that lie between its two ranks.
    fn move_member(&mut self, from: usize, to: usize, member: &[u8]) {
        let (low, high, tag) = (from.min(to), from.max(to) + 1, self.0[self.tag_offset(from)]);
        let (start, width) = (self.member_offset(low), self.width());
        let members = start..start + total(&self.lengths()[low..high]);
        let (tags, scores) =
            (self.tag_offset(low)..self.tag_offset(high), self.score_offset(low)..self.score_offset(high));
        // Makes room for so many bytes at the other end of a span, and says where.
        let shift = |data: &mut [u8], span: Range<usize>, size: usize| {
            let (gap, rest, rest_to) = match from < to {
                true => (span.end - size, span.start + size..span.end, span.start),
                false => (span.start, span.start..span.end - size, span.start + size),
            };
            data.copy_within(rest, rest_to);
            gap
        };
        let data = &mut self.0[..];
        data[shift(data, HEADER + low..HEADER + high, 1)] = member.len() as u8;
        data[shift(data, tags, 1)] = tag;
        shift(data, scores, width);
        let gap = shift(data, members, member.len());
        data[gap..][..member.len()].copy_from_slice(member);
    }

    pub fn remove(&mut self, Range { start, end }: Range<usize>) {
        let kept = [
            HEADER + end..self.tag_offset(start),
            self.tag_offset(end)..self.score_offset(start),
            self.score_offset(end)..self.member_offset(start),
            self.member_offset(end)..self.member_offset(self.len()),
        ];
        let data = &mut self.0;
        data[0] -= (end - start) as u8;
        let used = kept.into_iter().fold(HEADER + start, |to, from| {
            data.copy_within(from.clone(), to);
            to + from.len()
        });
        if used + 64 < data.len() / 2 {
            self.0 = allocate(&data[..used], used);
        }
    }

    #[inline]
    pub fn range(&self, Range { start, end }: Range<usize>) -> Iter<'_> {
        let lengths = &self.lengths()[start..end];
        Iter {
            lengths,
            width: self.width(),
            scores: &self.0[self.score_offset(start)..self.score_offset(end)],
            members: &self.0[self.member_offset(start)..][..total(lengths)],
        }
    }

    pub fn heap_size(&self) -> usize {
        self.0.len()
    }
}

pub struct Iter<'a> {
    lengths: &'a [u8],
    width: usize,
    scores: &'a [u8],
    members: &'a [u8],
}

impl<'a> Iterator for Iter<'a> {
    type Item = (&'a [u8], f64);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let length = usize::from(*self.lengths.split_off_first()?);
        Some((self.members.split_off(..length)?, decode(self.scores.split_off(..self.width)?)))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.lengths.len(), Some(self.lengths.len()))
    }
}

impl DoubleEndedIterator for Iter<'_> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<Self::Item> {
        let length = usize::from(*self.lengths.split_off_last()?);
        let member = self.members.split_off(self.members.len() - length..)?;
        Some((member, decode(self.scores.split_off(self.scores.len() - self.width..)?)))
    }
}
