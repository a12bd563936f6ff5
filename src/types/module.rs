//! The types of modules, which lie above this folder and are known here by their facts alone.

use std::any::Any;
use std::sync::Arc;

use super::{Elements, Kind, Loading, Stored, Value};
use crate::rdb::{self, ModuleId, ModuleReader, ModuleWriter, Reader, Writer, tag};

/// The facts of a module's type. Where they are not explained, they are those of [`Stored`].
///
/// A value is shared by COPY and snapshots, and cloned when one of its holders changes it.
pub trait ModuleType: Clone + Send + Sync + 'static {
    /// The nine characters that TYPE gives and that stored values carry.
    const NAME: &str;
    /// The version of the encoding that `save` writes.
    const VERSION: u16;
    /// Whether COPY takes it.
    const COPIES: bool = true;

    /// For a type that older releases store differently: the version that `save` writes in a format.
    fn version(_: rdb::Format) -> u16 {
        Self::VERSION
    }

    fn length(&self) -> usize;
    /// In constant time.
    fn heap_size(&self) -> usize;
    fn save(&self, out: &mut ModuleWriter);
    /// Nothing in `input` is to be trusted, and `version` may be any.
    fn load(input: &mut ModuleReader, version: u16) -> rdb::Result<Self>;
    fn elements(&self) -> Elements<'_>;

    fn equals(&self, other: &Self) -> bool {
        saved(self).bytes() == saved(other).bytes()
    }

    fn is_spent(&self) -> bool {
        false
    }

    fn depends_on_time(&self) -> bool {
        false
    }
}

fn saved(value: &impl Stored) -> Writer {
    let mut writer = Writer::new(rdb::Format::MAX);
    value.write(&mut writer, 0);
    writer
}

fn id_of<T: ModuleType>() -> ModuleId {
    const { ModuleId::new(T::NAME, T::VERSION) }
}

impl<T: ModuleType> Stored for T {
    fn type_name(&self) -> &'static str {
        T::NAME
    }

    fn encoding(&self) -> &'static str {
        "raw"
    }

    fn length(&self) -> usize {
        ModuleType::length(self)
    }

    fn heap_size(&self) -> usize {
        ModuleType::heap_size(self)
    }

    fn is_spent(&self) -> bool {
        ModuleType::is_spent(self)
    }

    fn copies(&self) -> bool {
        T::COPIES
    }

    fn read(reader: &mut Reader, tag: u8, _: &Loading) -> Option<rdb::Result<T>> {
        let mut rest = *reader;
        let id = ModuleId::read(&mut rest).ok()?;
        (tag == tag::MODULE_VALUE && id.has_name_of(id_of::<T>())).then(|| {
            *reader = rest;
            ModuleReader::value(reader, |input| T::load(input, id.version()))
        })
    }

    fn write(&self, writer: &mut Writer, _: i64) -> u8 {
        ModuleWriter::value(writer, id_of::<T>().with_version(T::version(writer.format)), |out| {
            self.save(out)
        });
        tag::MODULE_VALUE
    }

    fn elements(&self) -> Elements<'_> {
        ModuleType::elements(self)
    }

    fn equals(&self, other: &Value) -> bool {
        T::of(other).is_some_and(|other| std::ptr::eq(self, other) || ModuleType::equals(self, other))
    }

    fn depends_on_time(&self) -> bool {
        ModuleType::depends_on_time(self)
    }
}

trait Shared: Stored + Any + Send + Sync {
    fn copy(&self) -> Arc<dyn Shared>;
}

impl<T: ModuleType> Shared for T {
    fn copy(&self) -> Arc<dyn Shared> {
        Arc::new(self.clone())
    }
}

/// A value of any module's type.
#[derive(Clone)]
pub struct ModuleValue(Arc<dyn Shared>);

impl ModuleValue {
    pub(super) fn stored(&self) -> &dyn Stored {
        &*self.0
    }

    pub(super) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl<T: ModuleType> From<T> for Value {
    fn from(value: T) -> Value {
        Value::Module(ModuleValue(Arc::new(value)))
    }
}

impl<T: ModuleType> Kind for T {
    fn of(value: &Value) -> Option<&T> {
        let Value::Module(ModuleValue(shared)) = value else { return None };
        <dyn Any>::downcast_ref(&**shared)
    }

    fn of_mut(value: &mut Value) -> Option<&mut T> {
        T::of(value)?;
        let Value::Module(ModuleValue(shared)) = value else { return None };
        if Arc::strong_count(shared) > 1 {
            *shared = shared.copy();
        }
        <dyn Any>::downcast_mut(Arc::get_mut(shared)?)
    }
}
