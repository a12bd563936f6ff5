use super::prelude::*;

rows! { "geo";
}
