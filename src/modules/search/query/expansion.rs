//! What happens to a parsed query before it runs: checks, then stems, sounds and synonyms.

use std::ops::Bound::{Excluded, Included};

use super::{Kind, Node};
use crate::modules::search::arguments::error;
use crate::modules::search::index::{Entries, FieldIndex, Index};
use crate::modules::search::schema::{ALL_FIELDS, Field, FieldKind, Schema};
use crate::modules::search::text::{Language, SOUND, STEM, SYNONYM, lowercase, marked, sound_of, unescape};
use crate::protocol::{Result, text};

pub struct Expansion<'a> {
    pub index: &'a Index,
    pub language: Language,
    pub stems: bool,
    pub sounds: bool,
    pub synonyms: bool,
}

impl Expansion<'_> {
    pub fn apply(&self, node: &mut Node) -> Result<()> {
        let word = match &node.kind {
            _ if node.verbatim => return Ok(()),
            Kind::Tags(_) => return Ok(()),
            Kind::Word(word) => word,
            _ => return node.children.iter_mut().try_for_each(|child| self.apply(child)),
        };
        let schema = &self.index.schema;
        let derived = |term, fields| Node { fields, ..Node::new(Kind::Derived(term)) };
        let stemmed = if node.fields == ALL_FIELDS {
            ALL_FIELDS
        } else {
            node.fields & schema.text_mask(|_, text| text.stems)
        };
        if stemmed == 0 {
            return Ok(());
        }
        let mut forms = Vec::new();
        if self.synonyms {
            let groups = self.index.synonyms.get(&**word).into_iter().flatten();
            forms.extend(groups.map(|group| derived(marked(SYNONYM, group), node.fields)));
        }

        let is_phonetic = node.fields & schema.text_mask(|_, text| text.phonetic) != 0;
        if node.phonetic.is_some() && !is_phonetic && self.sounds {
            return Err(error!("SEARCH_QUERY_BAD field does not support phonetics"));
        }
        if self.sounds && is_phonetic && node.phonetic != Some(false) {
            forms.extend(sound_of(word).map(|sound| derived(marked(SOUND, &sound), node.fields)));
        }
        if self.stems {
            let stem = self.language.stem(word);
            forms.push(derived(marked(STEM, &stem), stemmed));
            if *stem != **word {
                forms.push(derived(stem.into_owned(), stemmed));
            }
        }
        if !forms.is_empty() {
            let union = Node { fields: node.fields, ..Node::new(Kind::Or) };
            let original = std::mem::replace(node, union);
            node.children = [original].into_iter().chain(forms).collect();
        }
        Ok(())
    }
}

impl Node {
    /// Gives tags the form that they have in the index. While the field is unused, only patterns change.
    pub fn normalise_tags(&mut self, index: &Index) {
        let Kind::Tags(field) = self.kind else {
            return self.children.iter_mut().for_each(|child| child.normalise_tags(index));
        };
        if !matches!(&index.fields[field], FieldIndex { entries: Entries::Tags(_), is_used: true, .. }) {
            for tag in &mut self.children {
                if let Kind::Pattern(pattern) = &mut tag.kind {
                    *pattern = pattern.with_text(unescape(pattern.text()));
                }
            }
            return;
        }
        let is_exact = matches!(index.schema.fields[field].kind, FieldKind::Tag { case_sensitive: true, .. });
        let normalised = |tag: &[u8]| if is_exact { unescape(tag) } else { lowercase(&unescape(tag)) };
        for tag in &mut self.children {
            let parts =
                if tag.children.is_empty() { std::slice::from_mut(tag) } else { &mut tag.children[..] };
            for part in parts {
                match &mut part.kind {
                    Kind::Word(word) => *word = normalised(word),
                    Kind::Pattern(pattern) => *pattern = pattern.with_text(normalised(pattern.text())),
                    _ => {}
                }
            }
        }
    }

    /// Refuses what parses but cannot be asked of this index. `minds_order` is for SLOP and INORDER.
    ///
    /// Redis has one flag both for a query that `is_plain`, needing neither scores nor marks, and for having
    /// met an INDEXEMPTY tag. Once it has met any tag, that flag says whether a word may be empty. Returns it.
    pub fn check(&self, schema: &Schema, minds_order: bool, mut is_plain: bool) -> Result<bool> {
        let mut has_met_tag = false;
        for node in self.nodes() {
            if let Kind::Tags(field) = node.kind {
                (has_met_tag, is_plain) = (true, is_plain || schema.fields[field].indexes_empty);
            }
            node.check_alone(schema, minds_order, has_met_tag.then_some(is_plain))?;
        }
        Ok(is_plain)
    }

    fn check_alone(&self, schema: &Schema, minds_order: bool, tags_allow_empty: Option<bool>) -> Result<()> {
        match &self.kind {
            Kind::Word(word) if word.is_empty() && schema.refuses_empty_words() => {
                let allowed = schema.text_mask(|field, _| field.indexes_empty);
                if !tags_allow_empty.unwrap_or(self.fields == ALL_FIELDS || self.fields & allowed != 0) {
                    return Err(error!(
                        "SEARCH_SYNTAX Use `INDEXEMPTY` in field creation in order to index and query for empty strings"
                    ));
                }
            }
            Kind::Numbers(field, (Included(min) | Excluded(min), Included(max) | Excluded(max)))
                if min > max && schema.refuses_empty_words() =>
            {
                let name = text(&schema.fields[*field].name);
                return Err(error!(
                    "SEARCH_SYNTAX Invalid numeric range (min > max): @{name}:[{min:.6} {max:.6}]"
                ));
            }
            Kind::And if !self.verbatim && (minds_order || self.slop.is_some() || self.in_order) => {
                let is_unordered = |field: &&Field| {
                    field.path.can_match_several()
                        && field.text().is_some_and(|text| text.bit & self.fields != 0)
                };
                if let Some(field) = schema.fields.iter().find(is_unordered) {
                    let name = text(&field.name);
                    return Err(error!(
                        "SEARCH_ORDER_OPTION_BAD slop/inorder are not supported for field with undefined ordering `{name}`"
                    ));
                }
            }
            Kind::Circle(_, circle) => circle.check()?,
            _ => {}
        }
        Ok(())
    }
}
