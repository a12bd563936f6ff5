//! Short byte strings packed end to end.
