use super::prelude::*;

rows! { "list";
}
