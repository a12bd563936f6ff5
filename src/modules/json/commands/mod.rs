//! The JSON commands, and what they share: their arguments and their way to a key.

mod arrays;
mod editing;
mod reading;
mod removing;
mod replies;
mod rows;
mod scalars;
mod storing;

pub use self::replies::expanded;
pub use self::rows::ROWS;
use super::{Document, Json};
use crate::engine::Context;
use crate::protocol::{Args, Error, Result, number};

const WRONG_TYPE: Error = Error::fixed("Existing key has wrong Redis type");
const NO_SUCH_KEY: Error = Error::fixed("ERR could not perform this operation on a key that doesn't exist");
const NOT_AN_ARRAY: Error = Error::fixed("ERR Path does not exist or not an array");
const NOT_AN_OBJECT: Error = Error::fixed("ERR Path does not exist or not an object");
const EXPECTED_STRING: Error = Error::fixed("WRONGTYPE wrong type of path value - expected string");
const TOO_DEEP: Error = Error::fixed("ERR recursion limit exceeded");

fn read<'a>(cx: &'a mut Context, key: &[u8]) -> Result<Option<&'a Json>> {
    Ok(cx.get::<Document>(key).map_err(|_| WRONG_TYPE)?.map(|document| &document.root))
}

fn utf8(word: &[u8]) -> Result<&str> {
    str::from_utf8(word).map_err(|_| Error::fixed("Couldn't parse as UTF-8 string"))
}

/// The module's own way with arguments.
trait JsonArgs<'a> {
    fn word(&mut self) -> Result<&'a [u8]>;
    fn text(&mut self) -> Result<&'a str>;
    fn integer(&mut self) -> Result<i64>;
    /// The root if there is none.
    fn optional_path(&mut self) -> Result<&'a str>;
    fn no_more(&self) -> Result<()>;
}

impl<'a> JsonArgs<'a> for Args<'a> {
    fn word(&mut self) -> Result<&'a [u8]> {
        self.optional().ok_or_else(|| Error::arity(&self.name()))
    }

    fn text(&mut self) -> Result<&'a str> {
        utf8(self.word()?)
    }

    fn integer(&mut self) -> Result<i64> {
        number::parse_int(self.word()?).ok_or(Error::fixed("Couldn't parse as integer"))
    }

    fn optional_path(&mut self) -> Result<&'a str> {
        self.optional().map_or(Ok("."), utf8)
    }

    fn no_more(&self) -> Result<()> {
        self.end().map_err(|_| Error::arity(&self.name()))
    }
}

fn parse_value(text: &str) -> Result<Json> {
    super::parse(text, None).map_err(|error| Error::new(error.to_string()))
}

/// For the commands that put ERR before what the parser says.
fn parse_operand(text: &str) -> Result<Json> {
    super::parse(text, None).map_err(|error| Error::new(format!("ERR {error}")))
}
