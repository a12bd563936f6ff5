//! `=>{$name: value; ...}`

use super::lexer::Class;
use super::parser::Parser;
use super::{Kind, Node};
use crate::modules::search::arguments::{error, named};
use crate::protocol::{Keyword, Result, number, text};

const TRUTHS: [(&str, bool); 4] = [("true", true), ("1", true), ("false", false), ("0", false)];

impl Parser<'_> {
    /// What follows the arrow.
    pub fn attributes(&mut self, node: Option<&mut Node>) -> Result<()> {
        self.expect(Class::Mark(b'{'))?;
        let mut attributes = Vec::new();
        let mut may_follow = true;
        while !self.eat(b'}') {
            if self.eat(b';') {
                may_follow = true;
                continue;
            }
            if !std::mem::take(&mut may_follow) {
                return Err(self.unexpected());
            }
            let name = self.expect(Class::Parameter)?.text;
            self.expect(Class::Mark(b':'))?;
            if self.token.is_parameter
                && !self.is_first_dialect()
                && !self.syntax.parameters.contains_key(self.token.text)
            {
                return Err(error!("SEARCH_PARAM_NOT_FOUND Parameter not found `{}`", text(self.token.text)));
            }
            attributes.push((name, self.term()?));
        }
        let Some(node) = node else { return Ok(()) };
        attributes.into_iter().try_for_each(|(name, value)| node.set(name, value))
    }
}

impl Node {
    pub fn set(&mut self, name: &[u8], value: &[u8]) -> Result<()> {
        let invalid = || error!("SEARCH_SYNTAX Invalid value ({}) for `{}`", text(value), text(name));
        match (&*Keyword::new(name), &mut self.kind) {
            (b"WEIGHT", _) => {
                let weight = number::parse_double(value).filter(|weight| *weight >= 0.0);
                self.weight = Some(weight.ok_or_else(invalid)?);
            }
            (b"SLOP", _) => {
                let slop = number::parse_int(value).filter(|slop| *slop >= -1).ok_or_else(invalid)?;
                self.slop = u32::try_from(slop as i32).ok();
            }
            (b"INORDER", _) => self.in_order = named(&TRUTHS, value).ok_or_else(invalid)?,
            (b"PHONETIC", _) => self.phonetic = Some(named(&TRUTHS, value).ok_or_else(invalid)?),
            (b"YIELD_DISTANCE_AS", Kind::Vector(query)) => {
                if let Some(earlier) = query.distance_name.replace(value.into()) {
                    let (earlier, value) = (text(&earlier), text(value));
                    return Err(error!(
                        "SEARCH_FIELD_DUP Distance field was specified twice for vector query: {earlier} and {value}"
                    ));
                }
            }
            // It shares K out among a cluster's shards, and means nothing to one server.
            (b"SHARD_K_RATIO", Kind::Vector(_)) => {
                let ratio = number::parse_double(value).ok_or_else(|| {
                    error!("SEARCH_QUERY_BAD Invalid shard k ratio value '{}'", text(value))
                })?;
                if ratio <= 0.0 || ratio > 1.0 {
                    return Err(error!(
                        "SEARCH_QUERY_BAD Invalid shard k ratio value: Shard k ratio must be greater than 0 and \
                         at most 1 (got {ratio})"
                    ));
                }
            }
            (
                b"EF_RUNTIME"
                | b"EPSILON"
                | b"HYBRID_POLICY"
                | b"BATCH_SIZE"
                | b"SEARCH_WINDOW_SIZE"
                | b"USE_SEARCH_HISTORY"
                | b"SEARCH_BUFFER_CAPACITY",
                Kind::Vector(query),
            ) => query.options.push((name.into(), value.into())),
            _ => return Err(error!("SEARCH_OPTION_INVALID Invalid attribute {}", text(name))),
        }
        Ok(())
    }
}
