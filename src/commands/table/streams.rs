use super::prelude::*;

rows! { "stream";
}
