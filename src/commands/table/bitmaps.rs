use super::prelude::*;

rows! { "bitmap";
}
