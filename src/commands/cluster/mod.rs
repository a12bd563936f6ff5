//! CLUSTER and the commands that go with it, answered as a Redis without cluster support would.

pub(super) mod rows;

use crate::engine::Context;
use crate::protocol::{Args, Error, Reply, Result};

/// CLUSTER, ASKING, READONLY, READWRITE and TRIMSLOTS
pub fn no_cluster(_: &mut Context, _: Args) -> Result<Reply> {
    Err(Error::fixed("ERR This instance has cluster support disabled"))
}
