//! What a module stores: an ID, then numbers and strings that each say which they are, then an end mark.

use super::fault::{Fault, Result, ensure};
use super::{Format, Reader, Word, Writer};

const END: u64 = 0;
/// Signed ones too, by their bits.
const INTEGER: u64 = 2;
const FLOAT: u64 = 3;
const DOUBLE: u64 = 4;
const STRING: u64 = 5;
/// Says that a module's own data comes before the keys of a file.
const BEFORE_KEYS: u64 = 1;
const AFTER_KEYS: u64 = 2;
const MALFORMED: &str = "a module's data is malformed";

/// A name of nine characters at six bits each, and an encoding version in ten bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ModuleId(u64);

impl ModuleId {
    const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    const VERSION_BITS: u32 = 10;

    pub const fn new(name: &str, version: u16) -> ModuleId {
        assert!(name.len() == 9 && version < 1 << ModuleId::VERSION_BITS);
        let (mut id, mut at) = (0, 0);
        while at < name.len() {
            let mut digit = 0;
            while ModuleId::ALPHABET[digit] != name.as_bytes()[at] {
                digit += 1;
            }
            (id, at) = (id << 6 | digit as u64, at + 1);
        }
        ModuleId(id << ModuleId::VERSION_BITS | version as u64)
    }

    pub fn read(reader: &mut Reader) -> Result<ModuleId> {
        reader.length().map(ModuleId)
    }

    pub fn has_name_of(self, other: ModuleId) -> bool {
        self.0 >> ModuleId::VERSION_BITS == other.0 >> ModuleId::VERSION_BITS
    }

    pub fn with_version(self, version: u16) -> ModuleId {
        ModuleId(self.0 - u64::from(self.version()) + u64::from(version))
    }

    pub fn version(self) -> u16 {
        (self.0 % (1 << ModuleId::VERSION_BITS)) as u16
    }
}

pub struct ModuleWriter<'a>(&'a mut Writer);

impl ModuleWriter<'_> {
    /// Writes a value: its ID, what `save` writes, and the end mark.
    pub fn value(writer: &mut Writer, id: ModuleId, save: impl FnOnce(&mut ModuleWriter)) {
        writer.length(id.0);
        save(&mut ModuleWriter(writer));
        writer.length(END);
    }

    pub fn format(&self) -> Format {
        self.0.format
    }

    /// Whether this is one value for DUMP, without the keys around it.
    pub fn is_payload(&self) -> bool {
        self.0.is_payload
    }

    pub fn unsigned(&mut self, number: u64) {
        self.0.length(INTEGER);
        self.0.length(number);
    }

    pub fn signed(&mut self, number: i64) {
        self.unsigned(number as u64);
    }

    pub fn float(&mut self, number: f32) {
        self.0.length(FLOAT);
        self.0.raw(&number.to_le_bytes());
    }

    pub fn double(&mut self, number: f64) {
        self.0.length(DOUBLE);
        self.0.raw(&number.to_le_bytes());
    }

    pub fn string(&mut self, string: &[u8]) {
        self.0.length(STRING);
        self.0.string(string);
    }
}

pub struct ModuleReader<'a>(Reader<'a>);

impl<'a> ModuleReader<'a> {
    /// Reads what follows an ID with `load`, which must take all that comes before the end mark.
    pub fn value<T>(reader: &mut Reader<'a>, load: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut input = ModuleReader(*reader);
        let value = load(&mut input)?;
        *reader = *input.expect(END)?;
        Ok(value)
    }

    fn expect(&mut self, kind: u64) -> Result<&mut Reader<'a>> {
        ensure(self.0.length()? == kind, MALFORMED)?;
        Ok(&mut self.0)
    }

    pub fn unsigned(&mut self) -> Result<u64> {
        self.expect(INTEGER)?.length()
    }

    pub fn signed(&mut self) -> Result<i64> {
        Ok(self.unsigned()? as i64)
    }

    /// An unsigned number that counts stored things, and so cannot exceed the bytes that are left.
    pub fn count(&mut self) -> Result<usize> {
        self.expect(INTEGER)?.count()
    }

    pub fn float(&mut self) -> Result<f32> {
        self.expect(FLOAT)?.array().map(f32::from_le_bytes)
    }

    pub fn double(&mut self) -> Result<f64> {
        self.expect(DOUBLE)?.array().map(f64::from_le_bytes)
    }

    pub fn string(&mut self) -> Result<Word<'a>> {
        self.expect(STRING)?.string()
    }
}

/// What a file holds for a module apart from its keys, not yet interpreted.
#[derive(PartialEq)]
pub struct ModuleData {
    pub id: ModuleId,
    /// Before or after the keys. Redis goes by this, and not by its place in the file.
    when: u64,
    /// With the end mark.
    fields: Vec<u8>,
}

impl ModuleData {
    /// What `save` writes, unless that is nothing.
    pub fn of(id: ModuleId, format: Format, save: impl FnOnce(&mut ModuleWriter)) -> Option<ModuleData> {
        let mut writer = Writer::new(format);
        save(&mut ModuleWriter(&mut writer));
        if writer.bytes.is_empty() {
            return None;
        }
        writer.length(END);
        Some(ModuleData { id, when: BEFORE_KEYS, fields: writer.bytes })
    }

    pub fn after_keys(self) -> ModuleData {
        ModuleData { when: AFTER_KEYS, ..self }
    }

    pub fn load(&self, load: impl FnOnce(&mut ModuleReader) -> Result<()>) -> Result<()> {
        ModuleReader::value(&mut Reader::new(&self.fields), |input| load(input))
    }

    pub(super) fn read(reader: &mut Reader) -> Result<ModuleData> {
        let id = ModuleId::read(reader)?;
        ensure(reader.length()? == INTEGER, MALFORMED)?;
        let when = reader.length()?;
        let start = reader.rest();
        loop {
            match reader.length()? {
                END => {
                    return Ok(ModuleData {
                        id,
                        when,
                        fields: start[..start.len() - reader.rest().len()].into(),
                    });
                }
                INTEGER => _ = reader.length()?,
                FLOAT => _ = reader.take(size_of::<f32>())?,
                DOUBLE => _ = reader.take(size_of::<f64>())?,
                STRING => _ = reader.string()?,
                _ => return Err(Fault::Corrupt(MALFORMED)),
            }
        }
    }

    pub(super) fn write(&self, writer: &mut Writer) {
        writer.length(self.id.0);
        ModuleWriter(writer).unsigned(self.when);
        writer.raw(&self.fields);
    }
}
