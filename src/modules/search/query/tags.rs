//! `@field:{...}`

use super::lexer::{Class, Token};
use super::parser::{Parsed, Parser};
use super::{Kind, Node};
use crate::protocol::Result;

impl<'a> Parser<'a> {
    pub fn tags(&mut self, name: Token<'a>) -> Parsed {
        self.advance();
        let mut tags = vec![self.tag()?];
        loop {
            // Dialect 1 takes any number of closing braces, and goes on with the list after them.
            while self.is_first_dialect() && self.eat(b'}') {}
            if !self.eat(b'|') {
                break;
            }
            tags.push(self.tag()?);
        }
        if !self.is_first_dialect() {
            self.expect(Class::Mark(b'}'))?;
        }
        Ok(self.field(name, "TAG")?.map(|field| Node::with(Kind::Tags(field), tags)))
    }

    fn tag(&mut self) -> Result<Node> {
        if matches!(self.token.class, Class::Affix { .. } | Class::Wildcard) {
            return Ok(self.pattern(false));
        }
        let first = self.token;
        if first.class == Class::StopWord {
            self.advance();
            return Ok(Node::new(Kind::Word(first.text.to_vec())));
        }
        if !self.is_at_term() {
            return Err(self.unexpected());
        }
        let mut words = self.words(false);
        if self.is_at_term() && !self.is_first_dialect() {
            words = Node::with(Kind::And, [words]);
            while self.is_at_term() {
                words.push(self.word());
            }
        }
        // A lone word keeps its letter case and escapes until the field is known.
        Ok(if words.children.is_empty() {
            let word = self.value(first).to_vec();
            self.leaf(Kind::Word(word))
        } else {
            Node { verbatim: true, ..words }
        })
    }
}
