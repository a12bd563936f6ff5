use super::prelude::*;

rows! { "string";
}
