use super::prelude::*;

rows! { "hash";
}
