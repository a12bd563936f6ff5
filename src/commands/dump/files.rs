//! An engine's data as an RDB file. The engine is locked only to copy the data out or to put it in.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use super::{format, loading};
use crate::commands::scripting::{library_sources, replace_libraries};
use crate::dispatch::table;
use crate::engine::{Context, Interrupted, Keyspace};
use crate::memory;
use crate::protocol::Bytes;
use crate::rdb::file::{self, FileReader, FileWriter, Item};
use crate::rdb::{Fault, Format, ModuleData, ensure_room};
use crate::types::{Loading, Value};

const BATCH: usize = 64;
const BYTES_BETWEEN_REPORTS: usize = 256 << 10;

/// Told how much is done and how much there is, now and then. An error ends the work.
pub type Progress<'a> = &'a mut dyn FnMut(usize, usize) -> Result<(), Interrupted>;

#[derive(Debug)]
pub enum FileError {
    Io(io::Error),
    /// Why the contents cannot be loaded, as in "it is cut short".
    Refused(String),
    Interrupted,
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> FileError {
        FileError::Io(error)
    }
}

impl From<Fault> for FileError {
    fn from(fault: Fault) -> FileError {
        match fault {
            Fault::NoRoom => io::Error::new(io::ErrorKind::OutOfMemory, fault.to_string()).into(),
            _ => FileError::Refused(fault.to_string()),
        }
    }
}

impl From<Interrupted> for FileError {
    fn from(_: Interrupted) -> FileError {
        FileError::Interrupted
    }
}

/// An engine's data at one instant, apart from the engine.
pub struct Dataset {
    keyspaces: Vec<Keyspace>,
    libraries: Vec<Bytes>,
    modules: Vec<ModuleData>,
    release: String,
    format: Format,
    loading: Loading,
    /// The usage count of a key that is new.
    usage: u32,
}

impl Dataset {
    /// No data, to be filled by [`Dataset::read`] in the way that this engine would.
    pub fn empty_for(cx: &mut Context) -> Dataset {
        Dataset {
            keyspaces: vec![Keyspace::default(); cx.state.databases()],
            libraries: Vec::new(),
            modules: Vec::new(),
            release: cx.state.options.version.to_string(),
            format: format(cx),
            loading: loading(cx),
            usage: cx.first_usage(),
        }
    }

    /// Values are shared with the engine until it changes them, so only the keys are copied.
    pub fn of(cx: &mut Context) -> Dataset {
        let modules = cx.save_modules(format(cx));
        let keyspaces = cx.state.keyspaces().cloned().collect();
        Dataset { keyspaces, modules, libraries: library_sources(cx), ..Dataset::empty_for(cx) }
    }

    /// Puts this data in place of a new engine's.
    pub fn install(self, cx: &mut Context) -> Result<(), FileError> {
        if !self.libraries.is_empty() {
            replace_libraries(cx, &self.libraries)
                .map_err(|error| FileError::Refused(format!("a function library does not load: {error}")))?;
        }
        for (db, keyspace) in self.keyspaces.into_iter().enumerate() {
            cx.replace_keyspace(db, keyspace);
        }
        Ok(cx.load_modules(&self.modules, &table::of_modules(&cx.state.options).states)?)
    }

    /// Progress is in bytes. Keys that are past their deadline are left out, as are empty collections.
    pub fn read(mut self, path: &Path, progress: Progress) -> Result<Dataset, FileError> {
        let (mut input, mut bytes) = (File::open(path)?, Vec::new());
        // The wrong file may be a very large one.
        (&mut input).take(file::HEADER as u64).read_to_end(&mut bytes)?;
        file::format(&bytes, self.format)?;
        memory::review();
        input.read_to_end(&mut bytes)?;

        let mut reader = FileReader::new(&bytes, self.format)?;
        let (mut db, mut next_report, mut batch) = (0, 0, Vec::with_capacity(BATCH));
        while let Some(item) = reader.next_item(|reader, tag| Value::read(reader, tag, &self.loading))? {
            batch.push(item);
            if batch.len() == BATCH {
                self.add_all(&mut batch, &mut db)?;
            }
            if reader.bytes_read() >= next_report {
                progress(reader.bytes_read(), bytes.len())?;
                next_report = reader.bytes_read() + BYTES_BETWEEN_REPORTS;
            }
        }
        self.add_all(&mut batch, &mut db)?;
        Ok(self)
    }

    fn add_all(&mut self, batch: &mut Vec<Item<Value>>, db: &mut usize) -> Result<(), FileError> {
        // Looking first has the processor fetch many parts of a large table at once. Adding would wait for each.
        for item in &*batch {
            if let Item::Key(key) = item {
                std::hint::black_box(self.keyspaces[*db].table().slot(&key.name));
            }
        }
        batch.drain(..).try_for_each(|item| self.add(item, db))
    }

    #[inline]
    fn add(&mut self, item: Item<Value>, db: &mut usize) -> Result<(), FileError> {
        let databases = self.keyspaces.len();
        let keyspace = &mut self.keyspaces[*db];
        if memory::is_limited() {
            ensure_room(keyspace.growth(if let Item::Expect(keys) = item { keys } else { 1 }), 1)?;
        }
        match item {
            Item::Library(source) => self.libraries.push(source.into()),
            Item::Database(index) if index < databases as u64 => *db = index as usize,
            Item::Database(index) => {
                return Err(FileError::Refused(format!(
                    "it uses database {index}, and the engine has {databases}; raise its setting `databases`"
                )));
            }
            Item::Module(data) => self.modules.push(data),
            Item::Expect(keys) => keyspace.reserve(keys),
            Item::Key(key) if key.value.stored().is_spent() => {}
            Item::Key(key) if key.deadline.is_some_and(|deadline| deadline < self.loading.now) => {}
            Item::Key(key) => match keyspace.insert(&key.name, key.value, self.usage) {
                (slot, None) => keyspace.set_deadline(slot, key.deadline),
                _ => return Err(Fault::Corrupt("a database has the same key twice").into()),
            },
        }
        Ok(())
    }

    /// Progress is in keys. Whatever goes wrong, `path` has either its earlier contents or all of the new.
    pub fn write(&self, path: &Path, progress: Progress) -> Result<(), FileError> {
        // Saving through a link replaces the file and keeps the link.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let earlier = fs::metadata(&path).ok();
        if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
            return Err(FileError::Refused("it is not a regular file".into()));
        }
        let create = |name: &Path| File::options().write(true).create_new(true).open(name);
        let draft =
            tempfile::Builder::new().prefix(".redlet-").make_in(path.parent().unwrap_or(&path), create)?;
        if let Some(earlier) = earlier {
            draft.as_file().set_permissions(earlier.permissions())?;
        }
        self.write_to(draft.as_file(), progress)?;
        draft.as_file().sync_all()?;
        draft.persist(&path).map_err(|failure| failure.error)?;
        Ok(())
    }

    fn write_to(&self, output: &File, progress: Progress) -> Result<(), FileError> {
        let mut writer = FileWriter::new(output, self.format, &self.release, self.loading.now);
        self.modules.iter().for_each(|data| writer.module(data));
        self.libraries.iter().for_each(|source| writer.library(source));
        let (mut done, total) = (0, self.keyspaces.iter().map(|keyspace| keyspace.table().len()).sum());
        for (db, keyspace) in self.keyspaces.iter().enumerate().filter(|(_, keys)| !keys.table().is_empty()) {
            writer.database(db, keyspace.table().len(), keyspace.deadlines().len());
            for (slot, (key, value)) in keyspace.entries().enumerate() {
                done += 1;
                let deadline = keyspace.deadline(slot);
                if memory::is_limited() {
                    ensure_room(value.stored().heap_size(), 3)?;
                }
                let live = deadline.is_none_or(|deadline| deadline >= self.loading.now);
                if live
                    && writer.key(key, deadline, |writer| value.stored().write(writer, self.loading.now))?
                {
                    progress(done, total)?;
                }
            }
        }
        Ok(writer.finish()?)
    }
}
