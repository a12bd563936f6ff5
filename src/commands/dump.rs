//! The dump commands.
