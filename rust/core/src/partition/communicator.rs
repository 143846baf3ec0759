//! Collective operations between the shards of one fit.
//!
//! Every shard runs the same code on its own document groups and communicates only through this
//! module. A single-process fit serializes nothing.

use borsh::{BorshDeserialize, BorshSerialize};
use cptm_job::Cancelled;

/// Ordered point-to-point messaging between shards. A failure cancels the fit.
pub trait Transport: Send + Sync {
    fn send(&self, shard: usize, message: &[u8]) -> Result<(), Cancelled>;
    fn receive(&self, shard: usize) -> Result<Vec<u8>, Cancelled>;
}

pub trait Message: BorshSerialize + BorshDeserialize {}
impl<T: BorshSerialize + BorshDeserialize> Message for T {}

pub enum Communicator {
    Local,
    Shard { index: usize, n_shards: usize, transport: Box<dyn Transport> },
}

/// Serializes `value` with Borsh.
///
/// # Panics
/// On NaN or a list of 2^32 items, which the limits on tokens and priors exclude.
pub fn to_bytes(value: &impl BorshSerialize) -> Vec<u8> {
    borsh::to_vec(value).expect("no list has 2^32 items, and no number is NaN")
}

impl Communicator {
    /// Returns every shard's value, in shard order.
    pub(crate) fn all_gather<T: Message>(&self, local: T) -> Result<Vec<T>, Cancelled> {
        let Self::Shard { index, n_shards, transport } = self else { return Ok(vec![local]) };
        let (message, others) = (to_bytes(&local), (0..*n_shards).filter(|shard| shard != index));
        others.clone().try_for_each(|shard| transport.send(shard, &message))?;
        let mut all: Vec<T> =
            others.map(|shard| receive(&**transport, shard)).collect::<Result<_, _>>()?;
        all.insert(*index, local);
        Ok(all)
    }

    /// Reduces all shards' values with `combine`, in shard order.
    pub(crate) fn all_reduce<T: Message>(
        &self,
        local: T,
        combine: fn(T, T) -> T,
    ) -> Result<T, Cancelled> {
        self.all_gather(local)?.into_iter().reduce(combine).ok_or(Cancelled)
    }

    /// Ring shift: group `i` receives the value of group `(i + 1) % n_groups`, across shards.
    pub(crate) fn ring_shift<T: Message>(&self, values: &mut [T]) -> Result<(), Cancelled> {
        if let Self::Shard { index, n_shards, transport } = self {
            transport.send((index + n_shards - 1) % n_shards, &to_bytes(&values[0]))?;
            values[0] = receive(&**transport, (index + 1) % n_shards)?;
        }
        values.rotate_left(1);
        Ok(())
    }
}

fn receive<T: Message>(transport: &dyn Transport, shard: usize) -> Result<T, Cancelled> {
    Ok(borsh::from_slice(&transport.receive(shard)?).expect("all shards run the same code"))
}
