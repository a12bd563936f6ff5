//! The scorers, and how EXPLAINSCORE words them. Redis keeps its constants and a document's score in 32 bits.

use super::Hit;
use super::matcher::{Joint, Matcher, Reason};
use crate::modules::search::index::Index;
use crate::protocol::{Bytes, Reply, text};

#[derive(Clone, Copy, PartialEq)]
pub enum Scorer {
    Standard,
    StandardNormalised,
    StandardTanh,
    Bm25,
    TfIdf,
    TfIdfByLength,
    DisMax,
    DocumentScore,
    Hamming,
}

const SCORERS: [(&str, Scorer); 9] = [
    ("BM25STD", Scorer::Standard),
    ("BM25STD.NORM", Scorer::StandardNormalised),
    ("BM25STD.TANH", Scorer::StandardTanh),
    ("BM25", Scorer::Bm25),
    ("TFIDF", Scorer::TfIdf),
    ("TFIDF.DOCNORM", Scorer::TfIdfByLength),
    ("DISMAX", Scorer::DisMax),
    ("DOCSCORE", Scorer::DocumentScore),
    ("HAMMING", Scorer::Hamming),
];

const K1: f32 = 1.2;

pub struct Scoring {
    pub scorer: Scorer,
    pub explains: bool,
    pub tanh_factor: u64,
    pub payload: Option<Bytes>,
}

/// A score, with its explanation if that is wanted.
type Scored = (f64, Option<Box<Reply>>);

/// What the parts of a match are scored against.
struct Setting<'a> {
    scoring: &'a Scoring,
    length: u32,
    average_length: f64,
    keeps_frequencies: bool,
}

impl Scorer {
    pub fn named(name: &[u8]) -> Option<Scorer> {
        SCORERS.iter().find(|(known, _)| known.as_bytes() == name).map(|(_, scorer)| *scorer)
    }
}

impl Scoring {
    #[inline]
    fn noted(&self, score: f64, note: impl FnOnce() -> String) -> Scored {
        (score, self.explains.then(|| Box::new(Reply::status(note()))))
    }

    #[inline]
    fn over(
        &self,
        score: f64,
        parts: impl IntoIterator<Item = Box<Reply>>,
        note: impl FnOnce() -> String,
    ) -> Scored {
        let whole = || match Vec::from_iter(parts.into_iter().map(|part| *part)) {
            parts if parts.is_empty() => Reply::status(note()),
            parts => vec![Reply::status(note()), parts.into()].into(),
        };
        (score, self.explains.then(|| Box::new(whole())))
    }

    /// The match of a KNN query's filter is scored as one of two parts, of which the distance is the other.
    pub(super) fn score(&self, hit: &mut Hit, matcher: &Matcher, index: &Index, is_filter: bool) {
        let (score, explanation) = self.whole(matcher, index, is_filter);
        hit.score = score;
        if let Some(explanation) = explanation {
            hit.details.get_or_insert_default().explanation = Some(*explanation);
        }
    }

    fn whole(&self, matcher: &Matcher, index: &Index, is_filter: bool) -> Scored {
        let statistics = index.documents.statistics(matcher.id);
        let (own, average_length) = (f64::from(statistics.score), index.documents.average_length());
        let keeps_frequencies = index.schema.keeps.frequencies;
        let parts = || {
            let setting =
                Setting { scoring: self, length: statistics.length, average_length, keeps_frequencies };
            let (words, explanation) = setting.part(matcher);
            if !is_filter || self.scorer == Scorer::DisMax {
                return (words, explanation);
            }
            setting.sum(words, 1.0, setting.leaf(Reason::Plain(0), 1.0).1.into_iter().chain(explanation))
        };
        let spread = || if is_filter { 1 } else { matcher.spread() };
        match self.scorer {
            Scorer::Standard | Scorer::StandardNormalised | Scorer::StandardTanh => {
                let (words, parts) = parts();
                let note = || format!("Final BM25 : words BM25 {words:.2} * document score {own:.2}");
                let (score, plain) = self.over(own * words, parts, note);
                if self.scorer != Scorer::StandardTanh {
                    return (score, plain);
                }
                let factor = self.tanh_factor;
                let note = || {
                    format!("Final Normalized BM25 : tanh(stretch factor 1/{factor} * Final BM25 {score:.2})")
                };
                self.over((1.0 / factor as f64 * score).tanh(), plain, note)
            }
            Scorer::Bm25 => {
                let ((words, parts), slop) = (parts(), spread());
                let note =
                    || format!("Final BM25 : words BM25 {words:.2} * document score {own:.2} / slop {slop}");
                self.over(own * words / f64::from(slop), parts, note)
            }
            Scorer::TfIdf | Scorer::TfIdfByLength => {
                let (norm, name) = match self.scorer {
                    Scorer::TfIdf => (statistics.top_frequency, "max frequency"),
                    _ => (statistics.length, "length"),
                };
                if own == 0.0 {
                    return self.noted(0.0, || "Document score is 0".into());
                }
                if norm == 0 {
                    return self.noted(0.0, || format!("Document {name} is 0"));
                }
                let ((words, parts), slop) = (parts(), spread());
                self.over(own * words / f64::from(norm) / f64::from(slop), parts, || {
                    format!("Final TFIDF : words TFIDF {words:.2} * document score {own:.2} / norm {norm} / slop {slop}")
                })
            }
            Scorer::DisMax => parts(),
            Scorer::DocumentScore => self.noted(own, || format!("Document's score is {own:.2}")),
            Scorer::Hamming => {
                self.hamming(index.documents.get(matcher.id).and_then(|found| found.payload.as_ref()))
            }
        }
    }

    fn hamming(&self, payload: Option<&Bytes>) -> Scored {
        let both = payload.zip(self.payload.as_ref()).filter(|(a, b)| a.len() == b.len() && !a.is_empty());
        let Some((a, b)) = both else {
            return self.noted(0.0, || "Payloads provided to scorer vary in length".into());
        };
        let bits: u64 = a.iter().zip(b.iter()).map(|(a, b)| u64::from((a ^ b).count_ones())).sum();
        let (length, score) = (a.len(), 1.0 / (bits + 1) as f64);
        self.noted(score, || {
            format!("String length is {length}. Bit count is {bits}. Result is (1 / count + 1) = {score:.2}")
        })
    }

    /// BM25STD.NORM divides by the highest score.
    pub(super) fn normalise(&self, hits: &mut [Hit]) {
        let top = hits.iter().map(|hit| hit.score).fold(0.0, f64::max);
        for hit in hits {
            let original = hit.score;
            hit.score = if top == 0.0 { original } else { original / top };
            if let Some(Reply::Array(parts)) =
                hit.details.as_mut().and_then(|details| details.explanation.as_mut())
            {
                let score = hit.score;
                parts[0] = Reply::status(format!(
                    "Final BM25STD.NORM: {score:.2} = Original Score: {original:.2} / Max Score: {top:.2}"
                ));
            }
        }
    }
}

impl Setting<'_> {
    fn part(&self, matcher: &Matcher) -> Scored {
        let (reason, weight) = matcher.reason();
        let Reason::Children(children, joint) = reason else { return self.leaf(reason, weight) };
        let scorer = self.scoring.scorer;
        let (mut sum, mut parts) = (0.0, Vec::new());
        for child in matcher.matching(children, joint) {
            let (score, explanation) = self.part(child);
            sum = if scorer == Scorer::DisMax && joint != Joint::All { score.max(sum) } else { sum + score };
            parts.extend(explanation);
        }
        self.sum(sum, weight, parts)
    }

    #[inline]
    fn sum(&self, sum: f64, weight: f64, parts: impl IntoIterator<Item = Box<Reply>>) -> Scored {
        self.scoring.over(weight * sum, parts, || match self.scoring.scorer {
            Scorer::TfIdf | Scorer::TfIdfByLength => {
                format!("(Weight {weight:.2} * total children TFIDF {sum:.2})")
            }
            Scorer::DisMax => format!("{:.2} = Weight {weight:.2} * children DISMAX {sum:.2}", weight * sum),
            _ => format!("(Weight {weight:.2} * children BM25 {sum:.2})"),
        })
    }

    fn leaf(&self, reason: Reason, weight: f64) -> Scored {
        let Setting { scoring, length, average_length, .. } = *self;
        let (term, count) = match reason {
            Reason::Term(term, frequency, _) => {
                (Some(term), if self.keeps_frequencies { frequency } else { 1 })
            }
            Reason::Plain(frequency) => (None, frequency),
            Reason::Number => (None, 1),
            _ => (None, 0),
        };
        let (frequency, rarity) = (f64::from(count), term.map_or(1.0, |term| term.rarity));
        match scoring.scorer {
            Scorer::DisMax => {
                let score = weight * frequency;
                scoring.noted(score, || format!("DISMAX {score:.2} = Weight {weight:.2} * Frequency {count}"))
            }
            Scorer::TfIdf | Scorer::TfIdfByLength => {
                let score = weight * frequency * rarity;
                scoring.noted(score, || match term {
                    Some(_) => {
                        format!("(TFIDF {score:.2} = Weight {weight:.2} * TF {count} * IDF {rarity:.2})")
                    }
                    None => format!("(TFIDF {score:.2} = Weight {weight:.2} * Frequency {count})"),
                })
            }
            Scorer::Bm25 if count == 0 => scoring.noted(0.0, || "Frequency 0 -> value 0".into()),
            Scorer::Bm25 => {
                let score =
                    weight * rarity * frequency / (frequency + f64::from(K1) * (0.5 + 0.5 * average_length));
                scoring.noted(score, || {
                    let idf = term.map(|_| format!(" * IDF {rarity:.2}")).unwrap_or_default();
                    format!(
                        "({score:.2} = Weight {weight:.2}{idf} * F {count} / (F {count} + k1 1.2 * (1 - b 0.5 + b 0.5 \
                         * Average Len {average_length:.2})))"
                    )
                })
            }
            _ if term.is_none() && !(matches!(reason, Reason::Plain(1..)) && weight != 0.0) => {
                scoring.noted(0.0, || "Irrelevant token -> score is 0".into())
            }
            _ => {
                let rarity = term.map_or(1.0, |term| term.standard_rarity);
                let damping = f64::from(K1) * (0.25 + f64::from(0.75 * length as f32) / average_length);
                let score = weight * rarity * frequency * f64::from(K1 + 1.0) / (frequency + damping);
                scoring.noted(score, || {
                    format!(
                        "{}: ({score:.2} = Weight {weight:.2} * IDF {rarity:.2} * (F {frequency:.2} * (k1 1.2 + 1)) / \
                         (F {frequency:.2} + k1 1.2 * (1 - b 0.75 + b 0.75 * Doc Len {length} / Average Doc Len \
                         {average_length:.2})))",
                        term.map_or("*".into(), |term| text(term.text))
                    )
                })
            }
        }
    }
}
