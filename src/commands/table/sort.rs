use super::prelude::*;

rows! { "generic";
}
