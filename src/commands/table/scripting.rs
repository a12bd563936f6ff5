use super::prelude::*;

rows! { "scripting";
}
