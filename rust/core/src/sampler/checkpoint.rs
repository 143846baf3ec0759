//! The state of one group between two sweeps, from which a run resumes bit for bit.
//!
//! The Borsh encoding of these structs is the checkpoint format (docs/files.md), so field order
//! matters. Tokens are ordered by corpus indices, independently of the block schedule.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::counts::Average;
use crate::partition::Block;

/// The start of every group's checkpoint. `step` determines what follows: the state of SCVB0, its
/// final topics, or a [`GibbsCheckpoint`].
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Header {
    /// The number of completed SCVB0 passes plus Gibbs sweeps.
    pub step: usize,
    pub alpha: Vec<f64>,
    pub trace: Vec<(usize, f64)>,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct GibbsCheckpoint {
    pub topics: ChainCheckpoint,
    pub opinions: Option<ChainCheckpoint>,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct ChainCheckpoint {
    /// Each token's topic, sorted by document and then by word.
    pub topics: Vec<u16>,
    pub averages: Vec<Average>,
}

/// Returns the index among the blocks' tokens of each token in checkpoint order. `words` maps each
/// block's word indices to the vocabulary.
fn compute_checkpoint_order<'a>(
    blocks: &[Block],
    words: impl Iterator<Item = &'a [u32]>,
) -> Vec<u32> {
    let tokens = blocks.iter().zip(words).flat_map(|(block, words)| {
        block.assignments().map(|(token, _)| (token.document(), words[token.word() as usize]))
    });
    let mut indices: Vec<_> = tokens.zip(0..).collect();
    indices.sort_unstable();
    indices.into_iter().map(|(_, index)| index).collect()
}

pub fn save_topics<'a>(blocks: &[Block], words: impl Iterator<Item = &'a [u32]>) -> Vec<u16> {
    let topics: Vec<_> = blocks.iter().flat_map(Block::assignments).map(|t| t.1 as u16).collect();
    compute_checkpoint_order(blocks, words)
        .into_iter()
        .map(|index| topics[index as usize])
        .collect()
}

/// Assigns the leading topics of `saved` to the blocks' tokens and advances `saved` past them.
pub fn restore_topics<'a>(
    blocks: &mut [Block],
    words: impl Iterator<Item = &'a [u32]>,
    saved: &mut &[u16],
    n_topics: usize,
) -> Option<()> {
    let order = compute_checkpoint_order(blocks, words);
    let mut topics = vec![0; order.len()];
    for (&topic, index) in saved.split_off(..order.len())?.iter().zip(order) {
        topics[index as usize] = (usize::from(topic) < n_topics).then_some(topic)?;
    }
    let mut topics = topics.into_iter();
    for block in blocks {
        block.relabel(|_| topics.next().unwrap_or_default());
    }
    Some(())
}
