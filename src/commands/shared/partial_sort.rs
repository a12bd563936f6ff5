//! Bentley and McIlroy's quicksort ("Engineering a Sort Function"), cut short.
//!
//! Redis uses it when only the first few results are wanted. It is not stable, so only the same method
//! picks the same ones among equals.

/// Puts the `count` items of lowest `key` first, in order.
pub fn sort_first<T>(mut items: &mut [T], mut count: usize, key: impl Fn(&T) -> f64 + Copy) {
    while count > 0 && items.len() >= 7 {
        let (less, greater) = partition(items, key);
        let (front, back) = items.split_at_mut(items.len() - greater);
        let left_over = count.saturating_sub(front.len());
        // Recursing into the smaller part keeps the stack shallow.
        if less < greater {
            sort_first(&mut front[..less], count, key);
            (items, count) = (back, left_over);
        } else {
            sort_first(back, left_over, key);
            items = &mut front[..less];
        }
    }
    if count > 0 {
        items.sort_by(|a, b| key(a).total_cmp(&key(b)));
    }
}

fn pivot<T>(items: &[T], key: impl Fn(&T) -> f64) -> usize {
    let less = |a: usize, b: usize| key(&items[a]) < key(&items[b]);
    let median = |a, b, c| match (less(a, b), less(a, c)) {
        (true, _) if less(b, c) => b,
        (false, _) if less(c, b) => b,
        (true, true) | (false, false) => c,
        _ => a,
    };
    let (middle, last, step) = (items.len() / 2, items.len() - 1, items.len() / 8);
    let around = |at: usize| median(at - step, at, at + step);
    match items.len() {
        ..=7 => middle,
        8..=40 => median(0, middle, last),
        _ => median(around(step), around(middle), around(last - step)),
    }
}

/// Arranges the items as less than, equal to and greater than a pivot. Returns how many are less and greater.
fn partition<T>(items: &mut [T], key: impl Fn(&T) -> f64 + Copy) -> (usize, usize) {
    items.swap(0, pivot(items, key));
    let (pivot, len) = (key(&items[0]), items.len());
    // Equal items gather at both ends while `low..high` is still unseen.
    let (mut equal_low, mut low, mut high, mut equal_high) = (1, 1, len, len);
    while low < high {
        if key(&items[low]) <= pivot {
            if key(&items[low]) == pivot {
                items.swap(equal_low, low);
                equal_low += 1;
            }
            low += 1;
        } else {
            high -= 1;
            if key(&items[high]) == pivot {
                equal_high -= 1;
                items.swap(high, equal_high);
            } else if key(&items[high]) < pivot {
                items.swap(low, high);
                low += 1;
            }
        }
    }
    let (less, greater) = (low - equal_low, equal_high - high);
    let (front, back) = (equal_low.min(less), greater.min(len - equal_high));
    (0..front).for_each(|at| items.swap(at, low - front + at));
    (0..back).for_each(|at| items.swap(low + at, len - back + at));
    (less, greater)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_items_are_those_of_a_full_sort() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in 1..200 {
            let (mut items, count) = (Vec::from_iter((0..len).map(|_| rng.u8(..40))), rng.usize(..=len));
            let mut sorted = items.clone();
            sorted.sort();
            sort_first(&mut items, count, |&item| item.into());
            assert_eq!(items[..count], sorted[..count]);
        }
    }
}
