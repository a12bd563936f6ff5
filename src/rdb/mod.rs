//! Redis's stored form of values.
