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
        let is_size = self.token.is_size();
        let count = if is_size { self.advance() } else { self.expect(Class::Parameter)? };
        let name = self.field_name()?;
        let vector = self.expect(Class::Parameter)?;
        let field = self.field(name, "VECTOR")?.unwrap_or_default();
        if !command.text.eq_ignore_ascii_case(b"KNN") {
            return Err(located("Syntax error: Expecting Vector Similarity command", command));
        }
        let mut query = self.vector_query(field, vector, |parser| {
            Reach::Nearest(match is_size {
                true => number::parse_unsigned(count.text).unwrap_or(u64::MAX) as usize,
                false => parser.numeric(count, |value| usize::try_from(number::parse_int(value)?).ok()),
            })
        });
        let mut options = Vec::new();
        while !matches!(self.token.class, Class::Mark(b']') | Class::As) {
            options.push((self.name()?, self.term_token()?));
        }
        if self.token.class == Class::As {
            self.advance();
            query.distance_name = Some(self.term()?.into());
        }
        query
            .options
            .extend(options.into_iter().map(|(name, value)| (name.text.into(), self.value(value).into())));
        self.expect(Class::Mark(b']'))?;
        let mut node = self.leaf(Kind::Vector(query));
        if let Some(filter) = filter {
            node.push(filter);
        }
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
        let query = self.vector_query(field, vector, |parser| Reach::Within(parser.real(radius)));
        Ok(self.leaf(Kind::Vector(query)))
    }

    /// Redis looks up the vector before any other parameter.
    fn vector_query(
        &mut self,
        field: usize,
        vector: Token<'a>,
        reach: impl FnOnce(&mut Self) -> Reach,
    ) -> Box<VectorQuery> {
        let (parameter, vector, reach) = (vector.text.into(), self.value(vector).into(), reach(self));
        Box::new(VectorQuery { field, reach, vector, parameter, options: Vec::new(), distance_name: None })
    }

    fn name(&mut self) -> Result<Token<'a>> {
        let is_name = self.is_at_term() && !matches!(self.token.class, Class::Number | Class::Parameter);
        if is_name { Ok(self.advance()) } else { Err(self.unexpected()) }
    }

    pub fn term(&mut self) -> Result<&'a [u8]> {
        self.term_token().map(|token| self.value(token))
    }

    fn term_token(&mut self) -> Result<Token<'a>> {
        if self.is_at_term() { Ok(self.advance()) } else { Err(self.unexpected()) }
    }
}
