//! The order in which a hash or a set lists what it holds.

use crate::engine::Order;
use crate::protocol::Reply;
use crate::types::Stored;

/// Records of `N` replies, scrambled if Redis would have read them out of a hash table.
#[inline]
pub fn in_order_of<const N: usize>(source: &impl Stored, order: Order, replies: Vec<Reply>) -> Vec<Reply> {
    if source.encoding() == "hashtable" { order.scramble::<N>(replies) } else { replies }
}

#[inline]
pub fn replies(items: impl Iterator<Item = impl Into<Reply>>) -> Vec<Reply> {
    items.map(Into::into).collect()
}
