//! Random choice of several elements, as SRANDMEMBER, HRANDFIELD and ZRANDMEMBER make it.

use fastrand::Rng;

use crate::protocol::{Args, Error, Reply, Result};

/// count [WITHVALUES]
#[derive(Clone, Copy)]
pub struct Sample {
    /// A negative count allows repeats.
    count: i64,
    pub with_values: bool,
}

impl Sample {
    pub fn of(count: i64) -> Sample {
        Sample { count, with_values: false }
    }

    /// `with_values` is the keyword that may follow the count, if the command has one.
    pub fn parse(mut args: Args, with_values: Option<&str>) -> Result<Sample> {
        let count = args.int_in(-i64::MAX..=i64::MAX)?;
        let with_values = with_values.is_some_and(|keyword| args.eat(keyword));
        args.end()?;
        if with_values && count.abs() > i64::MAX / 2 {
            return Err(Error::fixed("ERR value is out of range"));
        }
        Ok(Sample { count, with_values })
    }

    /// The indexes chosen among `len`, which is not zero.
    pub fn indexes(self, rng: &mut Rng, len: usize) -> Result<Vec<usize>> {
        if self.count >= 0 {
            return Ok(distinct_indexes(rng, self.count as usize, len));
        }
        let count = self.count.unsigned_abs();
        Reply::check_generated(count << u32::from(self.with_values))?;
        Ok((0..count).map(|_| rng.usize(..len)).collect())
    }
}

/// Up to `count` different indexes below `len`, ascending. Every such choice is equally likely.
pub fn distinct_indexes(rng: &mut Rng, count: usize, len: usize) -> Vec<usize> {
    let count = count.min(len);
    let mut chosen = Vec::with_capacity(count);
    if count > len / 8 {
        for index in 0..len {
            if rng.usize(..len - index) < count - chosen.len() {
                chosen.push(index);
            }
        }
    }
    while chosen.len() < count {
        chosen.resize_with(count, || rng.usize(..len));
        chosen.sort();
        chosen.dedup();
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_index_is_chosen_about_equally_often() {
        for count in [3, 30] {
            let (mut rng, mut times) = (Rng::with_seed(1), [0; 40]);
            for _ in 0..40_000 / count {
                let chosen = distinct_indexes(&mut rng, count, 40);
                assert!(chosen.len() == count && chosen.is_sorted_by(|a, b| a < b));
                chosen.into_iter().for_each(|index| times[index] += 1);
            }
            assert!(times.iter().all(|times| (880..1120).contains(times)), "{times:?}");
        }
    }
}
