//! The Lua runtime.
