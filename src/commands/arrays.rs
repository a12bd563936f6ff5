//! The arrays commands.
