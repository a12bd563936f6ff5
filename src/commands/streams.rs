//! The streams commands.
