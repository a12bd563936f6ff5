use super::prelude::*;

rows! { "hyperloglog";
}
