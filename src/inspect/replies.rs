//! RESP replies in the two forms that redis-cli prints: numbered for a person, and raw for a pipe.
//!
//! A script can nest a reply thousands deep, so nothing here recurses.

use std::io::Write;
use std::ops::Range;

use crate::protocol::{self, number, quoting};

/// One value of a reply. What an aggregate holds follows it directly.
struct Node {
    /// RESP's type byte, with `_` for every kind of null.
    kind: u8,
    text: Range<usize>,
    /// How many values it holds, keys included.
    children: usize,
    /// The place of the first node that is not inside it.
    end: usize,
}

/// One whole reply or push.
pub struct Answer {
    data: Vec<u8>,
    nodes: Vec<Node>,
}

/// Splits what a connection has received, unless that is not whole replies.
pub fn read_answers(mut data: &[u8]) -> Option<Vec<Answer>> {
    let mut answers = Vec::new();
    while !data.is_empty() {
        let answer = Answer::read(data)?;
        data = &data[answer.data.len()..];
        answers.push(answer);
    }
    Some(answers)
}

/// The node that starts at `at`, and where the next one starts.
fn read_node(data: &[u8], at: usize) -> Option<(Node, usize)> {
    let kind = *data.get(at)?;
    let line = at + 1..at + 1 + memchr::memmem::find(&data[at + 1..], b"\r\n")?;
    let length = number::parse_int(&data[line.clone()]).and_then(|length| usize::try_from(length).ok());
    let (mut next, mut node) = (line.end + 2, Node { kind, text: line, children: 0, end: 0 });
    match (kind, length) {
        (b'$' | b'*', None) => node.kind = b'_',
        (b'$' | b'=', Some(length)) => {
            let format_prefix = if kind == b'=' { "txt:".len() } else { 0 };
            node.text = next + format_prefix.min(length)..next + length;
            next += length + 2;
        }
        (b'*' | b'~' | b'>', Some(length)) => node.children = length,
        (b'%', Some(length)) => node.children = 2 * length,
        _ => {}
    }
    (next <= data.len()).then_some((node, next))
}

/// An aggregate that is being printed.
struct Level<'a> {
    node: &'a Node,
    printed: usize,
    indent: usize,
}

impl Level<'_> {
    fn is_at_map_value(&self) -> bool {
        self.node.kind == b'%' && self.printed % 2 == 1
    }

    fn per_element(&self) -> usize {
        if self.node.kind == b'%' { 2 } else { 1 }
    }

    fn number_width(&self) -> usize {
        (self.node.children / self.per_element()).ilog10() as usize + 1
    }

    /// The column at which its elements start.
    fn inner_indent(&self) -> usize {
        self.indent + self.number_width() + 2
    }
}

impl Answer {
    fn read(data: &[u8]) -> Option<Answer> {
        let (mut nodes, mut open, mut at) = (Vec::new(), Vec::new(), 0);
        loop {
            let (node, next) = read_node(data, at)?;
            at = next;
            open.push((nodes.len(), node.children));
            nodes.push(node);
            while let Some((finished, _)) = open.pop_if(|(_, missing)| *missing == 0) {
                nodes[finished].end = nodes.len();
            }
            match open.last_mut() {
                Some((_, missing)) => *missing -= 1,
                None => return Some(Answer { data: data[..at].to_vec(), nodes }),
            }
        }
    }

    fn text(&self, node: &Node) -> &[u8] {
        &self.data[node.text.clone()]
    }

    /// Calls `print` for each node, with the aggregate that holds it, until `limit` bytes are out.
    fn print(&self, limit: usize, print: impl Fn(usize, Option<&Level>, &mut Vec<u8>)) -> Vec<u8> {
        let (mut out, mut levels) = (Vec::new(), Vec::<Level>::new());
        for (place, node) in self.nodes.iter().enumerate() {
            if out.len() > limit {
                break;
            }
            while levels.pop_if(|level| level.printed == level.node.children).is_some() {}
            print(place, levels.last(), &mut out);
            let indent = levels.last_mut().map_or(0, |level| {
                level.printed += 1;
                level.inner_indent()
            });
            levels.push(Level { node, printed: 0, indent });
        }
        out
    }

    fn takes_several_lines(&self, mut place: usize) -> bool {
        loop {
            place = match (self.nodes[place].kind, self.nodes[place].children) {
                (_, 0) => return false,
                (_, 1) => place + 1,
                (b'%', 2) => self.nodes[place + 1].end,
                _ => return true,
            }
        }
    }

    /// Writes what goes before the node at `place`: its number, or the arrow after its key.
    fn write_lead(&self, place: usize, level: &Level, out: &mut Vec<u8>) {
        let mut new_line = |before: &[u8], indent: usize| {
            out.extend(before.iter().copied().chain([b'\n']).chain(std::iter::repeat_n(b' ', indent)));
        };
        if level.is_at_map_value() {
            return match self.takes_several_lines(place) {
                true => new_line(b" => ", level.inner_indent()),
                false => out.extend(b" => "),
            };
        }
        if level.printed > 0 {
            new_line(b"", level.indent);
        }
        let mark = match level.node.kind {
            b'~' => '~',
            b'%' => '#',
            _ => ')',
        };
        let (number, width) = (level.printed / level.per_element() + 1, level.number_width());
        write!(out, "{number:width$}{mark} ").expect("a vector takes every write");
    }

    /// How a node reads in the numbered form: a label, then text. An aggregate with elements has neither.
    fn labelled(&self, node: &Node) -> (&'static str, &[u8]) {
        let text = self.text(node);
        match node.kind {
            _ if node.children > 0 => ("", b""),
            b'-' => ("(error) ", text),
            b':' => ("(integer) ", text),
            b',' => ("(double) ", text),
            b'(' => ("(big number) ", text),
            b'#' => (if text == b"t" { "(true)" } else { "(false)" }, b""),
            b'_' => ("(nil)", b""),
            b'*' | b'>' => ("(empty array)", b""),
            b'~' => ("(empty set)", b""),
            b'%' => ("(empty hash)", b""),
            _ => ("", text),
        }
    }

    /// As redis-cli prints it on a terminal, without the last line break. It stops soon after `limit` bytes.
    pub fn numbered(&self, limit: usize) -> Vec<u8> {
        self.print(limit, |place, level, out| {
            level.inspect(|level| self.write_lead(place, level, out));
            let (label, text) = self.labelled(&self.nodes[place]);
            let text = &text[..text.len().min(limit.saturating_add(1))];
            match self.nodes[place].kind {
                b'$' => quoting::quote(text, out),
                _ => out.extend(label.as_bytes().iter().chain(text)),
            }
        })
    }

    /// As redis-cli prints it to a pipe, without the last line break.
    pub fn raw(&self) -> Vec<u8> {
        self.print(usize::MAX, |place, level, out| {
            if let Some(level) = level.filter(|level| level.printed > 0) {
                out.push(if level.is_at_map_value() { b' ' } else { b'\n' });
            }
            let (label, text) = self.labelled(&self.nodes[place]);
            match self.nodes[place].kind {
                b'#' => out.extend(label.as_bytes()),
                b'-' => out.extend(text.iter().chain(b"\n")),
                _ => out.extend(text),
            }
        })
    }

    /// The text of the first error in it, which may be among the replies of an EXEC.
    pub fn error(&self) -> Option<String> {
        self.nodes.iter().find(|node| node.kind == b'-').map(|node| protocol::text(self.text(node)).into())
    }

    pub fn is_push(&self) -> bool {
        self.nodes[0].kind == b'>'
    }
}
