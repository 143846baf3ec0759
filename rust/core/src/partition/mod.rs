//! The division of a corpus into shards, groups, partitions and blocks.

mod balanced;
mod block;
mod communicator;
mod entries;
mod grid;
mod layout;
mod opinions;
mod shard;

pub use balanced::BalancedPartition;
pub use block::{Block, MAX_LANES, SortedTokens, Token, iter_lanes};
pub use communicator::{Communicator, Transport, to_bytes};
pub use entries::{DocumentEntry, EntryBlock};
pub use grid::{Grid, GridTask};
pub use layout::{DocumentStorage, Layout};
pub use opinions::OpinionPartitions;
pub use shard::{Group, OpinionWords, Shard};
