use super::prelude::*;

rows! { "set";
}
