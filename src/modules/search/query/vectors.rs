//! `=>[KNN ...]` and `[VECTOR_RANGE ...]`

use super::lexer::{Class, Token};
use super::parser::{Parser, located};
use super::{Kind, Node, Reach, VectorQuery};
use crate::protocol::{Bytes, Result, number};

impl<'a> Parser<'a> {
    /// What follows the arrow.
    pub fn nearest(&mut self, filter: Option<Node>) -> Result<Node> {
        self.expect(Class::Mark(b'['))?;
        let command = self.name()?;
        let is_size = self.token.class == Class::Number && self.token.text.iter().all(u8::is_ascii_digit);
        let count = if is_size { self.advance() } else { self.expect(Class::Parameter)? };
        let name = self.field_name()?;
        let vector = self.expect(Class::Parameter)?;
        let field = self.field(name, "VECTOR")?.unwrap_or_default();
        if !command.text.eq_ignore_ascii_case(b"KNN") {
            return Err(located("Syntax error: Expecting Vector Similarity command", command));
        }
        let count = match is_size {
            true => number::parse_unsigned(count.text).unwrap_or(u64::MAX) as usize,
            false => self.numeric(count, |value| usize::try_from(number::parse_int(value)?).ok()),
        };
        let mut query = self.vector_query(field, Reach::Nearest(count), vector);
        while !matches!(self.token.class, Class::Mark(b']') | Class::As) {
            let option = self.name()?;
            query.options.push((option.text.into(), self.term()?.into()));
        }
        if self.token.class == Class::As {
            self.advance();
            query.distance_name = Some(self.term()?.into());
        }
        self.expect(Class::Mark(b']'))?;
        let mut node = Node::with(Kind::Vector(query), filter);
        if self.token.class == Class::Arrow {
            self.advance();
            self.attributes(Some(&mut node))?;
        }
        if let Kind::Vector(query) = &mut node.kind {
            let field = &self.syntax.schema.fields[field].name;
            query.distance_name.get_or_insert_with(|| Bytes::from([b"__", &**field, b"_score"].concat()));
        }
        Ok(node)
    }

    /// What follows `command` in square brackets.
    pub fn within(&mut self, name: Token<'a>, command: Token<'a>) -> Result<Node> {
        let radius = self.quantity(false)?;
        let vector = self.expect(Class::Parameter)?;
        if !command.text.eq_ignore_ascii_case(b"VECTOR_RANGE") {
            return Err(located("Syntax error: expecting vector similarity range command", command));
        }
        self.expect(Class::Mark(b']'))?;
        let field = self.field(name, "VECTOR")?.unwrap_or_default();
        let reach = Reach::Within(self.real(radius));
        Ok(Node::new(Kind::Vector(self.vector_query(field, reach, vector))))
    }

    fn vector_query(&mut self, field: usize, reach: Reach, vector: Token<'a>) -> Box<VectorQuery> {
        let (parameter, vector) = (vector.text.into(), self.value(vector).into());
        Box::new(VectorQuery { field, reach, vector, parameter, options: Vec::new(), distance_name: None })
    }

    fn name(&mut self) -> Result<Token<'a>> {
        let is_name = self.is_at_term() && !matches!(self.token.class, Class::Number | Class::Parameter);
        if is_name { Ok(self.advance()) } else { Err(self.unexpected()) }
    }

    pub fn term(&mut self) -> Result<&'a [u8]> {
        if !self.is_at_term() {
            return Err(self.unexpected());
        }
        let token = self.advance();
        Ok(self.value(token))
    }
}
