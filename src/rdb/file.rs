//! A whole RDB file, as a sequence of libraries, databases and keys.

use std::io::{self, Write};

use crc::{Digest, Table};

use super::fault::{Fault, Result, ensure};
use super::reader::Word;
use super::{CHECKSUM, Format, ModuleData, Reader, Writer, has_checksum, tag};

/// "REDIS" and four digits.
pub const HEADER: usize = 9;
const FIRST_WITH_CHECKSUM: Format = 5;
/// A tag, an empty key and an empty string.
const SMALLEST_KEY: usize = 3;
const WRITE_AT_ONCE: usize = 256 << 10;

pub enum Item<'a, V> {
    /// The source of a function library.
    Library(Word<'a>),
    /// The keys that follow belong to this database.
    Database(u64),
    /// About how many keys follow.
    Expect(usize),
    Key(Key<'a, V>),
    Module(ModuleData),
}

pub struct Key<'a, V> {
    pub name: Word<'a>,
    pub value: V,
    /// Milliseconds since the epoch.
    pub deadline: Option<i64>,
}

/// The format of the file that starts with these bytes.
pub fn format(start: &[u8], newest: Format) -> Result<Format> {
    if start.starts_with(b"VALKEY") {
        return Err(Fault::Valkey);
    }
    let digits = match start.get(..HEADER) {
        Some(header) => header.strip_prefix(b"REDIS").ok_or(Fault::NotRdb)?,
        None if start.iter().zip(b"REDIS").all(|(a, b)| a == b) => return Err(Fault::Cut),
        None => return Err(Fault::NotRdb),
    };
    match str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok()) {
        None | Some(0) => Err(Fault::NotRdb),
        Some(format) if format > newest => Err(Fault::Newer { format, newest }),
        Some(format) => Ok(format),
    }
}

pub struct FileReader<'a> {
    file: &'a [u8],
    reader: Reader<'a>,
    format: Format,
}

impl<'a> FileReader<'a> {
    pub fn new(file: &'a [u8], newest: Format) -> Result<FileReader<'a>> {
        let format = format(file, newest)?;
        // One changed byte can look like anything, so a file that ends properly is first judged by its checksum.
        if let Some((checked @ [.., tag::END], checksum)) = file.split_last_chunk()
            && format >= FIRST_WITH_CHECKSUM
            && !has_checksum(checked, *checksum)
        {
            return Err(Fault::Checksum);
        }
        Ok(FileReader { file, reader: Reader::new(&file[HEADER..]), format })
    }

    pub fn bytes_read(&self) -> usize {
        self.file.len() - self.reader.rest().len()
    }

    /// `None` comes only at the end of a file that was sound throughout. `read` reads the value after a tag.
    #[inline]
    pub fn next_item<V>(
        &mut self,
        read: impl FnOnce(&mut Reader, u8) -> Result<V>,
    ) -> Result<Option<Item<'a, V>>> {
        let (reader, mut deadline) = (&mut self.reader, None);
        loop {
            match reader.byte()? {
                tag::DEADLINE => deadline = Some(reader.int(8)?),
                tag::DEADLINE_IN_SECONDS => deadline = Some(reader.int(4)? * 1000),
                tag::IDLE_TIME => _ = reader.length()?,
                tag::FREQUENCY => _ = reader.byte()?,
                tag::PROPERTY => _ = (reader.string()?, reader.string()?),
                tag::SLOT_SIZES => _ = (reader.length()?, reader.length()?, reader.length()?),
                tag::LIBRARY => return Ok(Some(Item::Library(reader.string()?))),
                tag::DATABASE => return Ok(Some(Item::Database(reader.length()?))),
                tag::DATABASE_SIZE => {
                    let (keys, _deadlines) = (reader.length()?, reader.length()?);
                    let most = reader.rest().len() / SMALLEST_KEY;
                    return Ok(Some(Item::Expect(keys.min(most as u64) as usize)));
                }
                tag::MODULE_DATA => return Ok(Some(Item::Module(ModuleData::read(reader)?))),
                tag::MODULE_KEY_DATA => return Err(Fault::Module),
                tag::END => return self.end().map(|()| None),
                tag => {
                    let name = reader.string()?;
                    let value = read(reader, tag)?;
                    return Ok(Some(Item::Key(Key { name, value, deadline })));
                }
            }
        }
    }

    fn end(&mut self) -> Result<()> {
        if self.format >= FIRST_WITH_CHECKSUM {
            self.reader.take(size_of::<u64>())?;
        }
        ensure(self.reader.rest().is_empty(), "more follows the end of the data, as in an append-only file")
    }
}

pub struct FileWriter<W> {
    output: W,
    writer: Writer,
    checksum: Digest<'static, u64, Table<16>>,
}

impl<W: Write> FileWriter<W> {
    /// `release` is the Redis version to name in the file; `now` is in milliseconds since the epoch.
    pub fn new(output: W, format: Format, release: &str, now: i64) -> FileWriter<W> {
        let mut writer = Writer::new(format);
        writer.raw(format!("REDIS{format:04}").as_bytes());
        for (name, value) in
            [("redis-ver", release), ("redis-bits", "64"), ("ctime", &(now / 1000).to_string())]
        {
            writer.byte(tag::PROPERTY);
            writer.string(name.as_bytes());
            writer.string(value.as_bytes());
        }
        FileWriter { output, writer, checksum: CHECKSUM.digest() }
    }

    pub fn library(&mut self, source: &[u8]) {
        self.writer.byte(tag::LIBRARY);
        self.writer.string(source);
    }

    pub fn module(&mut self, data: &ModuleData) {
        self.writer.byte(tag::MODULE_DATA);
        data.write(&mut self.writer);
    }

    pub fn database(&mut self, index: usize, keys: usize, deadlines: usize) {
        self.writer.byte(tag::DATABASE);
        self.writer.count(index);
        self.writer.byte(tag::DATABASE_SIZE);
        self.writer.count(keys);
        self.writer.count(deadlines);
    }

    /// `write` writes the value, and returns its tag. Returns whether this brought a block of the file to the output.
    #[inline]
    pub fn key(
        &mut self,
        name: &[u8],
        deadline: Option<i64>,
        write: impl FnOnce(&mut Writer) -> u8,
    ) -> io::Result<bool> {
        if let Some(deadline) = deadline {
            self.writer.byte(tag::DEADLINE);
            self.writer.raw(&deadline.to_le_bytes());
        }
        self.writer.tagged(Some(name), write);
        let full = self.writer.bytes.len() >= WRITE_AT_ONCE;
        if full {
            self.flush()?;
        }
        Ok(full)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.checksum.update(&self.writer.bytes);
        self.output.write_all(&self.writer.bytes)?;
        self.writer.bytes.clear();
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.writer.byte(tag::END);
        self.flush()?;
        self.output.write_all(&self.checksum.finalize().to_le_bytes())
    }
}
