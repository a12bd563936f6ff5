//! What becomes of matches: rows that are loaded, computed on, grouped, sorted and paged.

mod columns;
mod evaluation;
mod expression;
mod functions;
mod grouping;
mod planning;
mod reducers;
mod sorting;
mod stages;
mod steps;
mod table_order;
mod time;
mod value;

pub use columns::{Columns, Row, Slot};
pub use evaluation::passes_filter;
pub use expression::Expression;
pub use planning::Plan;
pub use stages::{Chunk, Pipeline, Reader};
pub use steps::{Arrangement, Loaded, Step, Steps, loaded_fields};
pub use value::{Value, general};
