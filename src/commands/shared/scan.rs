//! The cursor and options of SCAN, HSCAN, SSCAN and ZSCAN.

use crate::protocol::{Args, Error, Reply, Result, glob, number};

#[derive(Default)]
pub struct Scan<'a> {
    pub count: usize,
    pattern: Option<&'a [u8]>,
    pub type_name: Option<&'a [u8]>,
    pub no_values: bool,
}

impl<'a> Scan<'a> {
    /// Redis reads the cursor before it looks at the key, and the options after.
    pub fn cursor(args: &mut Args) -> Result<u64> {
        number::parse_unsigned(args.next()?).ok_or(Error::fixed("ERR invalid cursor"))
    }

    pub fn options(mut args: Args<'a>) -> Result<Scan<'a>> {
        let is = |name: &str| args.all()[0].eq_ignore_ascii_case(name.as_bytes());
        let (of_keys, of_fields) = (is("scan"), is("hscan"));
        let mut scan = Scan { count: 10, ..Scan::default() };
        while let Some(option) = args.keyword() {
            match &*option {
                b"COUNT" => {
                    scan.count =
                        args.int()?.try_into().ok().filter(|&count| count > 0).ok_or(Error::SYNTAX)?
                }
                b"MATCH" => scan.pattern = Some(args.next()?),
                b"TYPE" if of_keys => scan.type_name = Some(args.next()?),
                b"NOVALUES" if of_fields => scan.no_values = true,
                b"NOVALUES" => return Err(Error::fixed("ERR NOVALUES option can only be used in HSCAN")),
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(scan)
    }

    #[inline]
    pub fn selects(&self, name: &[u8]) -> bool {
        self.pattern.is_none_or(|pattern| glob::selects(pattern, name))
    }

    pub fn reply(next_cursor: usize, items: Vec<Reply>) -> Reply {
        Reply::Array(vec![next_cursor.to_string().into(), items.into()])
    }
}
