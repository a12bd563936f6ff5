//! A query's tree as FT.EXPLAIN shows it.

use std::ops::Bound::{self, Excluded, Included};

use super::{Kind, Node, Reach, VectorQuery};
use crate::modules::search::index::Index;
use crate::modules::search::pipeline::general;
use crate::modules::search::schema::{ALL_FIELDS, FieldMask};
use crate::modules::search::text::Pattern;
use crate::protocol::text;

impl Node {
    pub fn explain(&self, index: &Index) -> String {
        let mut out = String::new();
        self.write(index, 0, &mut out);
        out
    }

    fn write(&self, index: &Index, depth: usize, out: &mut String) {
        let indent = "  ".repeat(depth);
        *out += &indent;
        let is_text = !matches!(self.kind, Kind::Numbers(..) | Kind::Circle(..) | Kind::Keys(_));
        if self.fields == 0 || self.fields != ALL_FIELDS && is_text {
            *out += &format!("@{}:", field_names(index, self.fields));
        }
        let name = |field: &usize| text(&index.schema.fields[*field].name);
        let mut block = |opening: &str| {
            *out += &format!("{opening}\n");
            self.children.iter().for_each(|child| child.write(index, depth + 1, out));
            format!("{indent}}}")
        };
        let ending = match &self.kind {
            Kind::Word(word) | Kind::Derived(word) => {
                let shown = if word.is_empty() { "\"\"".into() } else { text(word) };
                let origin = if matches!(self.kind, Kind::Derived(_)) { "(expanded)" } else { "" };
                let weight = self.weight.filter(|weight| *weight != 1.0);
                let weight = weight.map(|weight| format!(" => {{$weight: {};}}", general(weight, 6)));
                *out += &format!("{shown}{origin}{}\n", weight.unwrap_or_default());
                return;
            }
            Kind::Everything => "<WILDCARD>".into(),
            Kind::Nothing => "<empty>".into(),
            Kind::Pattern(Pattern::Prefix(word)) => format!("PREFIX{{{}*}}", text(word)),
            Kind::Pattern(Pattern::Suffix(word)) => format!("SUFFIX{{*{}}}", text(word)),
            Kind::Pattern(Pattern::Infix(word)) => format!("INFIX{{*{}*}}", text(word)),
            Kind::Pattern(Pattern::Wildcard(word)) => format!("WILDCARD{{{}}}", text(word)),
            Kind::Pattern(Pattern::Fuzzy(word, _)) => format!("FUZZY{{{}}}", text(word)),
            Kind::And => block("INTERSECT {"),
            Kind::Phrase => block("EXACT {"),
            Kind::Or => block("UNION {"),
            Kind::Not => block("NOT{"),
            Kind::Optional => block("OPTIONAL{"),
            Kind::Tags(field) => block(&format!("TAG:@{} {{", name(field))),
            Kind::Numbers(field, (min, max)) => {
                let ((min, above), (max, below)) = (end(*min), end(*max));
                format!("NUMERIC {{{min:.6} {above} @{} {below} {max:.6}}}", name(field))
            }
            Kind::Circle(field, circle) => {
                let (centre, unit) = (circle.centre, circle.unit.unwrap_or_default().0);
                let place = format!("{:.6},{:.6}", centre.longitude, centre.latitude);
                format!("GEO {}:{{{place} --> {:.6} {unit}}}", name(field), circle.radius)
            }
            Kind::Shape(_, relation, _, written) => {
                format!("GEOSHAPE{{{} {}}}", *relation as u8, text(written))
            }
            Kind::Missing(field) => format!("ISMISSING{{{}}}", name(field)),
            Kind::Keys(keys) => {
                let ids = keys.iter().filter_map(|key| index.documents.id_of(key));
                format!("IDS {{{}}}", String::from_iter(ids.map(|id| format!("{id},"))))
            }
            Kind::Vector(query) => {
                let opening =
                    if self.children.is_empty() { "VECTOR".into() } else { block("VECTOR {") + " =>" };
                format!("{opening} {{{}}}", describe(query, &name(&query.field)))
            }
        };
        *out += &format!("{ending}{}\n", self.attributes());
    }

    fn attributes(&self) -> String {
        let mut shown = String::new();
        if self.weight() != 1.0 {
            shown += &format!(" $weight: {};", general(self.weight(), 6));
        }
        if let Some(slop) = self.slop {
            shown += &format!(" $slop: {slop};");
        }
        if self.slop.is_some() || self.in_order {
            shown += &format!(" $inorder: {};", self.in_order);
        }
        if shown.is_empty() { shown } else { format!(" => {{{shown} }}") }
    }
}

fn end(bound: Bound<f64>) -> (f64, &'static str) {
    match bound {
        Included(number) => (number, "<="),
        Excluded(number) => (number, "<"),
        Bound::Unbounded => (f64::INFINITY, "<="),
    }
}

fn field_names(index: &Index, mask: FieldMask) -> String {
    let name = |bit: FieldMask| {
        let field = index.schema.fields.iter().find(|field| field.text().is_some_and(|text| text.bit == bit));
        field.map_or("n/a".into(), |field| text(&field.name))
    };
    let bits = (0..FieldMask::BITS).map(|place| 1 << place).filter(|bit| mask & bit != 0);
    if mask == 0 { "NULL".into() } else { Vec::from_iter(bits.map(name)).join("|") }
}

fn describe(query: &VectorQuery, field: &str) -> String {
    let mut shown = match query.reach {
        Reach::Nearest(count) => format!("K={count} nearest vectors to"),
        Reach::Within(radius) => {
            format!("Vectors that are within {} distance radius from", general(radius, 6))
        }
    };
    shown += &format!(" `${}` in vector index associated with field @{field}", text(&query.parameter));
    for (option, value) in &query.options {
        shown += &format!(", {} = {}", text(option), text(value));
    }
    if let Some(name) = &query.distance_name {
        shown += &format!(", yields distance as `{}`", text(name));
    }
    shown
}
