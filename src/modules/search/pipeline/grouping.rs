//! GROUPBY

use foldhash::HashMap;

use super::reducers::{Reducer, Tally};
use super::{Row, Slot, Value, table_order};
use crate::modules::search::arguments::error;
use crate::protocol::Result;

/// A row with lists joins a group for each combination of their items.
const MAX_GROUPS_OF_ROW: usize = 1_000_000;

#[derive(Clone)]
pub struct Grouping {
    /// Where each comes from and where it goes.
    pub keys: Vec<(Slot, Slot)>,
    pub reducers: Vec<(Reducer, Slot)>,
}

impl Grouping {
    pub fn apply(
        &self,
        rows: impl Iterator<Item = Result<Row>>,
        rng: &mut fastrand::Rng,
    ) -> Result<Vec<Row>> {
        let (mut places, mut hashes) = (HashMap::default(), Vec::new());
        let mut groups: Vec<(Row, Vec<Tally>)> = Vec::new();
        let (mut values, mut last_id) = (Vec::new(), 0);
        for row in rows {
            let row = row?;
            last_id = row.hit.id;
            let choices = |slot: Slot| match row.get(slot) {
                Some(Value::List { items, .. }) if !items.is_empty() => &items[..],
                None | Some(Value::List { .. }) => &[Value::Null],
                Some(value) => std::slice::from_ref(value),
            };
            let count =
                self.keys.iter().fold(1usize, |count, key| count.saturating_mul(choices(key.0).len()));
            if count > MAX_GROUPS_OF_ROW {
                return Err(error!(
                    "ERR a row would join more than redlet's limit of {MAX_GROUPS_OF_ROW} groups"
                ));
            }
            for combination in 0..count {
                let mut stride = count;
                values.clear();
                values.extend(self.keys.iter().map(|key| choices(key.0)).map(|items| {
                    stride /= items.len();
                    items[combination / stride % items.len()].clone()
                }));
                let hash = values.iter().fold(0, |hash, value| value.hash(hash));
                let place = *places.entry(hash).or_insert_with(|| {
                    let mut group = Row::default();
                    self.keys.iter().zip(values.drain(..)).for_each(|(key, value)| group.set(key.1, value));
                    groups.push((
                        group,
                        self.reducers.iter().map(|(reducer, _)| reducer.start.clone()).collect(),
                    ));
                    hashes.push(hash);
                    groups.len() - 1
                });
                for ((reducer, _), tally) in self.reducers.iter().zip(&mut groups[place].1) {
                    reducer.add(tally, &row, rng);
                }
            }
        }
        let finished = table_order::of_groups(&hashes).into_iter().map(|place| {
            let (mut group, tallies) = std::mem::take(&mut groups[place]);
            self.reducers.iter().zip(tallies).for_each(|((_, slot), tally)| group.set(*slot, tally.finish()));
            // It bears on the order of groups that tie.
            group.hit.id = last_id;
            group
        });
        Ok(finished.collect())
    }
}
