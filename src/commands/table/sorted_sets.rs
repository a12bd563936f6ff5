use super::prelude::*;

rows! { "sorted-set";
}
