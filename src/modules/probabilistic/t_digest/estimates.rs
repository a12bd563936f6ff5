//! What a compressed t-digest says about its values. With no centroid, every answer is NaN.

use super::digest::TDigest;

/// Two neighbouring centroids, and the weight that lies before the middle of the left one.
struct Gap {
    before: f64,
    left: (f64, f64),
    right: (f64, f64),
}

impl Gap {
    fn weight(&self) -> f64 {
        (self.left.1 + self.right.1) / 2.0
    }

    /// A centroid of one value has no spread, so its half of the gap is not interpolated.
    fn exact_parts(&self) -> (f64, f64) {
        let part = |weight| if weight == 1.0 { 0.5 } else { 0.0 };
        (part(self.left.1), part(self.right.1))
    }
}

/// A digest laid out so that each question takes one binary search.
pub struct Estimates<'a> {
    digest: &'a TDigest,
    /// The weight before each centroid, and last the total.
    before: Vec<f64>,
}

impl<'a> Estimates<'a> {
    pub fn of(digest: &'a TDigest) -> Estimates<'a> {
        let sums = digest.merged().iter().scan(0.0, |sum, centroid| {
            *sum += centroid.weight as f64;
            Some(*sum)
        });
        Estimates { digest, before: [0.0].into_iter().chain(sums).collect() }
    }

    pub fn weight(&self) -> f64 {
        self.digest.weight() as f64
    }

    /// The mean and the weight of a centroid.
    fn centroid(&self, at: usize) -> (f64, f64) {
        let centroid = self.digest.merged()[at];
        (centroid.mean, centroid.weight as f64)
    }

    fn gap_after(&self, at: usize) -> Gap {
        let left = self.centroid(at);
        Gap { before: self.before[at] + left.1 / 2.0, left, right: self.centroid(at + 1) }
    }

    /// Unlike `quantile`, it never goes below the smallest value.
    pub fn at_rank(&self, rank: i64) -> f64 {
        let quantile = rank as f64 / self.weight();
        let is_first = self.digest.merged().len() > 1 && quantile * self.weight() < 1.0;
        if is_first { self.digest.min } else { self.quantile(quantile) }
    }

    pub fn quantile(&self, quantile: f64) -> f64 {
        let (&TDigest { min, max, .. }, total) = (self.digest, self.weight());
        let last = match self.digest.merged() {
            [] => return f64::NAN,
            [only] => return only.mean,
            all => all.len() - 1,
        };
        let index = quantile * total;
        let ((first_mean, first_weight), (last_mean, last_weight)) = (self.centroid(0), self.centroid(last));
        if first_weight > 1.0 && index < first_weight / 2.0 {
            return min + (index - 1.0) / (first_weight / 2.0 - 1.0) * (first_mean - min);
        }
        if index > total - 1.0 {
            return max;
        }
        if last_weight > 1.0 && total - index <= last_weight / 2.0 {
            return max - (total - index - 1.0) / (last_weight / 2.0 - 1.0) * (max - last_mean);
        }
        let holder = self.before[1..=last].partition_point(|&before| before <= index);
        let is_past_middle = index >= self.before[holder] + self.centroid(holder).1 / 2.0;
        let gap =
            self.gap_after(if is_past_middle { holder } else { holder.saturating_sub(1) }.min(last - 1));
        let (exact_left, exact_right) = gap.exact_parts();
        let (from_left, to_right) = (index - gap.before, gap.before + gap.weight() - index);
        if exact_left > 0.0 && from_left < 0.5 {
            return gap.left.0;
        }
        if exact_right > 0.0 && to_right <= 0.5 {
            return gap.right.0;
        }
        let (from_left, to_right) = (from_left - exact_left, to_right - exact_right);
        let value = (gap.left.0 * to_right + gap.right.0 * from_left) / (to_right + from_left);
        value.min(gap.right.0).max(gap.left.0)
    }

    /// The share of the values below `value`, with half of those equal to it.
    pub fn cdf(&self, value: f64) -> f64 {
        let (&TDigest { min, max, .. }, total, centroids) =
            (self.digest, self.weight(), self.digest.merged());
        let Some(last) = centroids.len().checked_sub(1) else { return f64::NAN };
        if value < min || value > max {
            return f64::from(value > max);
        }
        let ((first_mean, first_weight), (last_mean, last_weight)) = (self.centroid(0), self.centroid(last));
        if value < first_mean {
            return (1.0 + (value - min) / (first_mean - min) * (first_weight / 2.0 - 1.0)) / total;
        }
        if value > last_mean {
            return 1.0 - (1.0 + (max - value) / (max - last_mean) * (last_weight / 2.0 - 1.0)) / total;
        }
        let below = centroids.partition_point(|centroid| centroid.mean < value);
        let equal = centroids[below..].partition_point(|centroid| centroid.mean <= value);
        if below == last && equal > 0 {
            return 1.0 - 0.5 / total;
        }
        if equal > 0 || below == 0 || below > last {
            return (self.before[below] + (self.before[below + equal] - self.before[below]) / 2.0) / total;
        }
        let gap = self.gap_after(below - 1);
        let (exact_left, exact_right) = gap.exact_parts();
        let spread = gap.weight() - exact_left - exact_right;
        let part =
            if spread == 0.0 { 0.0 } else { spread * (value - gap.left.0) / (gap.right.0 - gap.left.0) };
        (gap.before + exact_left + part) / total
    }

    /// The mean of the values between two quantiles.
    pub fn trimmed_mean(&self, low: f64, high: f64) -> f64 {
        let (start, end) = ((self.weight() * low).floor(), (self.weight() * high).ceil());
        let (mut sum, mut count) = (0.0, 0.0);
        for (centroid, &before) in
            self.digest.merged().iter().zip(&self.before).take_while(|&(_, &before)| before < end)
        {
            let weight = centroid.weight as f64;
            let taken = (weight - (start - before).max(0.0).min(weight)).min(end - before);
            sum += centroid.mean * taken;
            count += taken;
        }
        sum / count
    }
}
