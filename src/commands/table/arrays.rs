use super::prelude::*;

rows! { "array";
}
