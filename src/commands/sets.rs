//! The sets commands.
