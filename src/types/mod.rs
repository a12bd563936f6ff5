//! The data types and their stored forms, free of any command or connection.

pub mod array;
mod element;
mod forms;
pub mod hash;
pub mod hyperloglog;
pub mod list;
mod module;
pub mod packed;
pub mod set;
pub mod sorted_set;
pub mod stream;
mod string;
mod table;
mod thresholds;
mod value;

pub use array::Array;
pub use element::{Element, Elements};
pub use hash::Hash;
pub use list::List;
pub use module::ModuleType;
pub use set::Set;
pub use sorted_set::SortedSet;
pub use stream::Stream;
pub use table::{PackedTable, ScanStep, Table, is_sparse, release_outgrown};
pub use thresholds::Thresholds;
pub use value::{Kind, Loader, Loading, Stored, Value};
