//! Operators and words. Both dialects climb by precedence, each with its own table.

use super::lexer::{Class, Lexer, Token};
use super::{Kind, Node, Parameters};
use crate::modules::search::arguments::error;
use crate::modules::search::schema::{ALL_FIELDS, Field, FieldMask, Schema};
use crate::modules::search::text::{Pattern, is_separator, lowercase, unescape};
use crate::protocol::{Error, Result, number, text};

/// How deep brackets and operators may nest. Redis stops at about the same depth.
const MAX_DEPTH: usize = 256;
const TOO_DEEP: Error =
    Error::fixed("SEARCH_SYNTAX Parser stack overflow. Try moving nested parentheses more to the left");

pub struct Syntax<'a> {
    pub schema: &'a Schema,
    pub parameters: &'a Parameters<'a>,
    pub dialect: u8,
    pub drops_stop_words: bool,
}

pub(super) struct Parser<'a> {
    pub syntax: &'a Syntax<'a>,
    pub query: &'a [u8],
    pub token: Token<'a>,
    lexer: Lexer<'a>,
    /// A fault in a parameter of the node that is being read.
    late_error: Option<Error>,
    /// In later dialects no field may be named after `@field:`, nor late in a union that began with words.
    text_only: bool,
    /// How many times a field has been named so far.
    named: usize,
    depth: usize,
}

/// An operator takes in what follows its operand while that ranks higher than itself.
#[derive(Clone, Copy)]
struct Ranks {
    or: u8,
    and: u8,
    not: u8,
    optional: u8,
    field: u8,
}

const LOWEST: u8 = 0;
const FIRST_DIALECT: Ranks = Ranks { optional: 1, not: 3, field: 5, and: 6, or: 7 };
const LATER_DIALECTS: Ranks = Ranks { or: 1, not: 3, optional: 3, and: 4, field: 6 };

/// A tree, or nothing where there were only stop words.
pub(super) type Parsed = Result<Option<Node>>;

pub fn parse(query: &[u8], syntax: &Syntax) -> Result<Node> {
    let mut lexer = Lexer::new(query, syntax.dialect == 1);
    let token = lexer.next();
    let mut parser =
        Parser { syntax, query, token, lexer, late_error: None, text_only: false, named: 0, depth: 0 };
    parser.mark_stop_word();
    let root = parser.whole()?.unwrap_or(Node::new(Kind::Nothing));
    parser.expect(Class::End)?;
    let fault = root.nodes().find_map(|node| node.fault.clone());
    fault.map_or(Ok(root), Err)
}

impl<'a> Parser<'a> {
    pub fn is_first_dialect(&self) -> bool {
        self.syntax.dialect == 1
    }

    pub fn advance(&mut self) -> Token<'a> {
        let token = std::mem::replace(&mut self.token, self.lexer.next());
        self.mark_stop_word();
        token
    }

    /// Reads on from after the next token, without moving the parser.
    pub fn lookahead(&self) -> Lexer<'a> {
        self.lexer.clone()
    }

    fn mark_stop_word(&mut self) {
        if self.is_first_dialect() && self.token.class == Class::Word && self.is_stop_word(self.token.text) {
            self.token.class = Class::StopWord;
        }
    }

    fn is_stop_word(&self, word: &[u8]) -> bool {
        self.syntax.drops_stop_words && self.syntax.schema.is_stop_word(&lowercase(word))
    }

    pub fn eat(&mut self, mark: u8) -> bool {
        let found = self.token.class == Class::Mark(mark);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, class: Class) -> Result<Token<'a>> {
        if self.token.class == class { Ok(self.advance()) } else { Err(self.unexpected()) }
    }

    pub fn unexpected(&self) -> Error {
        let mut near = self.token.text.to_vec();
        // Redis has by now written a field's name without its escapes over the name with them.
        if self.token.names_field && self.token.class != Class::Field {
            let plain = unescape(&near);
            near[..plain.len()].copy_from_slice(&plain);
        }
        located("Syntax error", Token { text: &near, is_quotable: true, ..self.token })
    }

    pub fn complain_later(&mut self, error: Error) {
        self.late_error.get_or_insert(error);
    }

    /// A node whose parameters have just been read.
    pub fn leaf(&mut self, kind: Kind) -> Node {
        Node { fault: self.late_error.take(), ..Node::new(kind) }
    }

    /// The token's text, or the value of the parameter that it names.
    pub fn value(&mut self, token: Token<'a>) -> &'a [u8] {
        if !token.is_parameter {
            return token.text;
        }
        self.syntax.parameters.get(token.text).copied().unwrap_or_else(|| {
            self.complain_later(error!("SEARCH_PARAM_NOT_FOUND Parameter not found `{}`", text(token.text)));
            &[]
        })
    }

    /// A field's place in the schema. Dialect 1 minds neither an unknown field nor one of another type.
    pub fn field(&self, token: Token, type_name: &str) -> Result<Option<usize>> {
        let place = self.syntax.schema.position(&unescape(token.text));
        match place.map(|place| &self.syntax.schema.fields[place]) {
            Some(field) if !self.is_first_dialect() && field.type_name() != type_name => {
                Err(located_field(&format!("Expected a {type_name} field"), token))
            }
            _ => Ok(place),
        }
    }

    /// Steps past a field's name.
    pub fn field_name(&mut self) -> Result<Token<'a>> {
        let token = self.expect(Class::Field)?;
        self.named += 1;
        self.check_known(Token { text: &unescape(token.text), ..token }).map(|()| token)
    }

    fn check_known(&self, token: Token) -> Result<()> {
        if self.is_first_dialect() || self.syntax.schema.field(token.text).is_some() {
            return Ok(());
        }
        let real = number::parse_double(token.text).filter(|_| token.class == Class::Number);
        let real = real.map(|real| format!("{real:.6}"));
        let text = real.as_ref().map_or(token.text, String::as_bytes);
        Err(located("Unknown field", Token { text, ..token }))
    }

    fn ranks(&self) -> Ranks {
        if self.is_first_dialect() { FIRST_DIALECT } else { LATER_DIALECTS }
    }

    /// The rank of the next token, if it can follow an operand.
    fn rank(&self) -> Option<u8> {
        Some(match (self.token.class, self.is_first_dialect()) {
            (Class::Mark(b'|'), _) => self.ranks().or,
            (Class::Arrow, true) => 8,
            (Class::Mark(b'~'), true) => 1,
            (Class::Mark(b'"'), true) => 2,
            (Class::Mark(b'-'), true) => 3,
            (Class::Field, true) => 5,
            (Class::Parameter, true) => return None,
            (Class::Word | Class::StopWord | Class::Number | Class::Affix { .. }, true) => 4,
            (Class::Mark(b'(' | b'%'), true) => 4,
            (Class::Field, false) if self.text_only => return None,
            (Class::Field | Class::IsMissing | Class::Word | Class::As | Class::Quoted, false) => 2,
            (Class::Mark(b'(' | b'"'), false) => 2,
            (Class::Mark(b'-' | b'~'), false) => 3,
            (Class::Arrow, false) => 5,
            (Class::Number | Class::Affix { .. } | Class::Parameter | Class::Wildcard, false) => 7,
            (Class::Mark(b'%'), false) => 7,
            _ => return None,
        })
    }

    fn whole(&mut self) -> Parsed {
        if self.token.class == Class::End {
            return Ok(None);
        }
        if !self.star()? {
            return self.expression(LOWEST);
        }
        if self.is_first_dialect() || self.token.class != Class::Arrow {
            return Ok(Some(Node::new(Kind::Everything)));
        }
        self.advance();
        self.nearest(None).map(Some)
    }

    /// Steps past a star that stands for every document, which later dialects allow in brackets.
    fn star(&mut self) -> Result<bool> {
        let (mut ahead, mut token, mut brackets) = (self.lookahead(), self.token, 0);
        while token.class == Class::Mark(b'(') && !self.is_first_dialect() {
            (token, brackets) = (ahead.next(), brackets + 1);
        }
        if token.class != Class::Mark(b'*') {
            return Ok(false);
        }
        self.lexer = ahead;
        self.advance();
        (0..brackets).try_for_each(|_| self.expect(Class::Mark(b')')).map(drop))?;
        Ok(true)
    }

    fn expression(&mut self, above: u8) -> Parsed {
        self.nested(|parser| {
            let named = parser.named;
            parser.operand().and_then(|left| parser.operators(left, named, above))
        })
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        self.depth += 1;
        let node = if self.depth > MAX_DEPTH { Err(TOO_DEEP) } else { parse(self) };
        self.depth -= 1;
        node
    }

    fn text_expression(&mut self, above: u8) -> Parsed {
        let text_only = std::mem::replace(&mut self.text_only, self.syntax.dialect > 1);
        self.expression(above).inspect(|_| self.text_only = text_only)
    }

    /// Goes on from an operand, before which so many fields had been `named`.
    fn operators(&mut self, mut left: Option<Node>, named: usize, above: u8) -> Parsed {
        while self.rank().is_some_and(|rank| rank > above) {
            if self.token.class == Class::Arrow {
                self.advance();
                if self.depth == 1 && !self.is_first_dialect() && self.token.class == Class::Mark(b'[') {
                    return self.nearest(left).map(Some);
                }
                self.attributes(left.as_mut())?;
            } else if self.eat(b'|') {
                left = self.union(left, named)?;
            } else {
                let right = self.expression(self.ranks().and)?;
                left = self.join(Kind::And, left, right);
            }
            if left.as_ref().is_some_and(|node| node.depth > MAX_DEPTH) {
                return Err(TOO_DEEP);
            }
        }
        Ok(left)
    }

    /// From after the first bar. In later dialects a union's first two parts decide how the others are read:
    /// if both are words, only words can follow, and if not, a later part of words begins a union of its own.
    fn union(&mut self, left: Option<Node>, named: usize) -> Parsed {
        let rank = self.ranks().or;
        let second = self.expression(rank)?;
        let (mut union, is_text) = (self.join(Kind::Or, left, second), self.named == named);
        while !self.is_first_dialect() && self.eat(b'|') {
            let named = self.named;
            let mut part = if is_text { self.text_expression(rank) } else { self.expression(rank) }?;
            if !is_text && self.named == named && self.eat(b'|') {
                part = self.nested(|parser| {
                    parser.union(part, named).and_then(|union| parser.operators(union, named, rank))
                })?;
            }
            union = self.join(Kind::Or, union, part);
        }
        Ok(union)
    }

    /// An operand that is already such a node takes the other in, whatever attributes it has.
    fn join(&self, kind: Kind, left: Option<Node>, right: Option<Node>) -> Option<Node> {
        let (mut left, mut right) = match (left, right) {
            (Some(left), Some(right)) => (left, right),
            (left, right) => return left.or(right),
        };
        let is_open = |node: &Node| {
            std::mem::discriminant(&node.kind) == std::mem::discriminant(&kind) && node.fields == ALL_FIELDS
        };
        if !is_open(&left) && is_open(&right) && !self.is_first_dialect() {
            std::mem::swap(&mut left, &mut right);
        } else if !is_open(&left) {
            left = Node::with(kind, [left]);
        }
        left.push(right);
        Some(left)
    }

    fn operand(&mut self) -> Parsed {
        // Where a field cannot be named, Redis takes the keyword for a word.
        if self.text_only && self.token.class == Class::IsMissing {
            self.token.class = Class::Word;
        }
        if self.rank().is_none() || matches!(self.token.class, Class::Arrow | Class::Mark(b'|')) {
            return Err(self.unexpected());
        }
        let node = match self.token.class {
            Class::Field => return self.of_field(),
            Class::IsMissing => self.missing()?,
            Class::Mark(b'%') => self.fuzzy()?,
            Class::Mark(b'"') => self.phrase_of_tokens()?,
            Class::Affix { .. } | Class::Wildcard => self.pattern(true),
            Class::Mark(mark) => {
                self.advance();
                return self.after_mark(mark);
            }
            Class::Quoted => phrase(self.advance().text),
            Class::StopWord => return Ok(self.skip()),
            Class::Word | Class::As if self.is_stop_word(self.token.text) => return Ok(self.skip()),
            _ => self.words(false),
        };
        Ok(Some(node))
    }

    fn skip(&mut self) -> Option<Node> {
        self.advance();
        None
    }

    fn after_mark(&mut self, mark: u8) -> Parsed {
        Ok(match mark {
            b'-' => self.expression(self.ranks().not)?.and_then(|mut node| match node.kind {
                Kind::Not => node.children.pop(),
                _ => Some(Node::with(Kind::Not, [node])),
            }),
            b'~' => self.expression(self.ranks().optional)?.map(|node| Node::with(Kind::Optional, [node])),
            _ => {
                let inside = self.expression(LOWEST)?;
                self.expect(Class::Mark(b')'))?;
                inside
            }
        })
    }

    /// One word. In dialect 1 a run of words is one operand, which only quotes let go on past a stop word.
    pub fn words(&mut self, quoted: bool) -> Node {
        let first = self.word();
        if !self.is_first_dialect() || !matches!(self.token.class, Class::Word | Class::Number) {
            return first;
        }
        let mut run = Node::with(Kind::And, [first, self.word()]);
        loop {
            match self.token.class {
                Class::Word => run.push(self.word()),
                Class::Number if quoted => run.push(self.word()),
                Class::StopWord if quoted => _ = self.advance(),
                _ => return run,
            }
        }
    }

    pub fn word(&mut self) -> Node {
        let token = self.advance();
        let is_number = token.class == Class::Number && !self.is_first_dialect();
        let value = self.value(token);
        let is_numeric_parameter = token.is_parameter && number::parse_double(value).is_some();
        let word = if is_number { value.to_vec() } else { lowercase(&unescape(value)) };
        Node { verbatim: is_number || is_numeric_parameter, ..self.leaf(Kind::Word(word)) }
    }

    /// In later dialects a quote is a token only if nothing closes it.
    fn phrase_of_tokens(&mut self) -> Result<Node> {
        self.advance();
        if !self.is_first_dialect() && self.token.class == Class::Parameter {
            self.advance();
        }
        if !self.is_first_dialect() || !matches!(self.token.class, Class::Word | Class::Number) {
            return Err(self.unexpected());
        }
        let mut node = self.words(true);
        self.expect(Class::Mark(b'"'))?;
        if matches!(node.kind, Kind::And) {
            node.kind = Kind::Phrase;
        }
        Ok(Node { verbatim: true, ..node })
    }

    /// A pattern in a tag keeps its letter case and escapes until the field is known.
    pub fn pattern(&mut self, in_text: bool) -> Node {
        let token = self.advance();
        let value = self.value(token);
        let affix = || match in_text {
            true if token.is_parameter => lowercase(&unescape(value)),
            true => unescape(value),
            false => value.to_vec(),
        };
        self.leaf(Kind::Pattern(match token.class {
            Class::Affix { prefix: true, suffix: true } => Pattern::Infix(affix()),
            Class::Affix { prefix: true, .. } => Pattern::Prefix(affix()),
            Class::Affix { .. } => Pattern::Suffix(affix()),
            _ => {
                let mut escaped = false;
                let kept = value.iter().copied().filter(|&byte| {
                    escaped = byte == b'\\' && !escaped;
                    !escaped
                });
                Pattern::Wildcard(kept.collect())
            }
        }))
    }

    fn fuzzy(&mut self) -> Result<Node> {
        let distance = (0..3).take_while(|_| self.eat(b'%')).count();
        if !self.is_at_term() && self.token.class != Class::StopWord {
            return Err(self.unexpected());
        }
        let token = self.advance();
        let word = lowercase(&unescape(self.value(token)));
        (0..distance).try_for_each(|_| self.expect(Class::Mark(b'%')).map(drop))?;
        Ok(self.leaf(Kind::Pattern(Pattern::Fuzzy(word, distance))))
    }

    /// Where only a word can stand, later dialects take a keyword, quoted text or a parameter for one.
    pub fn is_at_term(&self) -> bool {
        match self.token.class {
            Class::Word | Class::Number | Class::As | Class::IsMissing | Class::Quoted => true,
            Class::Parameter => !self.is_first_dialect(),
            _ => false,
        }
    }

    fn missing(&mut self) -> Result<Node> {
        self.advance();
        self.expect(Class::Mark(b'('))?;
        let name = self.field_name()?;
        self.expect(Class::Mark(b')'))?;
        let schema = self.syntax.schema;
        let place = schema.position(&unescape(name.text)).filter(|&at| schema.fields[at].indexes_missing);
        let refusal = || located_field("'ismissing' requires defining the field with 'INDEXMISSING'", name);
        Ok(Node::new(Kind::Missing(place.ok_or_else(refusal)?)))
    }

    fn of_field(&mut self) -> Parsed {
        let mut names = vec![self.field_name()?];
        if let Class::Comparison(comparison) = self.token.class {
            return self.comparison(names[0], comparison);
        }
        while self.eat(b'|') {
            if !self.is_at_term() || self.token.is_parameter {
                return Err(self.unexpected());
            }
            let name = Token { is_quotable: !self.token.is_size(), ..self.advance() };
            self.field(names[0], "TEXT")?;
            // Redis leaves the escapes in a name after a bar.
            self.check_known(name)?;
            self.field(name, "TEXT")?;
            names.push(name);
        }
        self.expect(Class::Mark(b':'))?;
        match (self.token.class, &names[..]) {
            (Class::Mark(b'{'), &[name]) => return self.tags(name),
            (Class::Mark(b'['), &[name]) => return self.range(name),
            _ => {}
        }
        let mut node = self.text_expression(self.ranks().field)?;
        let mut fields: FieldMask = 0;
        for name in names {
            let field = self.field(name, "TEXT")?.map(|place| &self.syntax.schema.fields[place]);
            // A field that is not indexed has the last bit in later dialects, and so is shown as "n/a".
            let unindexed = if self.is_first_dialect() { 0 } else { 1 << (FieldMask::BITS - 1) };
            fields |= field
                .and_then(Field::text)
                .map_or(0, |text| if text.bit == 0 { unindexed } else { text.bit });
        }
        if let Some(node) = &mut node {
            node.restrict(fields);
        }
        Ok(node)
    }
}

fn phrase(quoted: &[u8]) -> Node {
    if quoted.is_empty() {
        return Node { verbatim: true, ..Node::new(Kind::Word(Vec::new())) };
    }
    let mut escaped = false;
    let words = quoted.split(|&byte| {
        let splits = is_separator(byte) && !escaped && byte != b'$';
        escaped = byte == b'\\' && !escaped;
        splits
    });
    let word = |word: &[u8]| Node::new(Kind::Word(lowercase(&unescape(word))));
    Node { verbatim: true, ..Node::with(Kind::Phrase, words.filter(|word| !word.is_empty()).map(word)) }
}

pub(super) fn located(complaint: &str, token: Token) -> Error {
    let near = if token.is_quotable { format!(" near {}", text(token.text)) } else { String::new() };
    error!("SEARCH_SYNTAX {complaint} at offset {}{near}", token.offset)
}

fn located_field(complaint: &str, token: Token) -> Error {
    located(complaint, Token { text: &unescape(token.text), ..token })
}
