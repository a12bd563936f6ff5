//! The data types, free of any command or connection.

pub mod array;
pub mod hash;
pub mod hyperloglog;
pub mod list;
pub mod packed;
pub mod set;
pub mod sorted_set;
pub mod stream;
mod table;
mod thresholds;
mod value;

pub use array::Array;
pub use hash::Hash;
pub use list::List;
pub use set::Set;
pub use sorted_set::SortedSet;
pub use stream::Stream;
pub use table::Table;
pub use thresholds::Thresholds;
pub use value::{Kind, Stored, Value};
