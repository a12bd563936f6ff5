//! Data and replies in forms for people to read. Looking changes no counter and no idle time.

mod difference;
mod keys;
mod preview;
mod replies;
mod text;

pub use difference::{Difference, list_differences};
pub use keys::{KeySummary, Listing, list_keys};
pub use replies::{Answer, read_answers};
pub use text::readable_word;
