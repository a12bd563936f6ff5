//! HyperLogLog, stored in a string.
