//! The lists commands.
