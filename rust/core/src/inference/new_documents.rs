//! Inference of new documents' topic mixtures, with the topics fixed.
//!
//! Uses collapsed variational Bayes (CVB0), which is deterministic and converges in few passes. A
//! document's result depends only on its own words.

use cptm_job::{Cancelled, Job};
use fearless_simd::{dispatch, f32x16, prelude::*};
use rayon::prelude::*;

use crate::counts::Documents;
use crate::error::Error;
use crate::simd::{ByTopic, InstructionSet, Row, WIDTH, sum_lanes};

const MAX_PASSES: usize = 100;
/// Inference stops when a pass reassigns less than this fraction of a document's tokens.
const TOLERANCE: f32 = 1e-3;

/// Returns the expected topic counts, as documents × topics.
///
/// `words` lists each document's distinct words and `counts` their counts. `table` is the word
/// probabilities, as words × topics, with the topics zero-padded to a multiple of 16.
pub fn infer_topic_counts(
    words: &Documents<'_>,
    counts: &[f32],
    table: &[f32],
    alpha: &[f64],
    instruction_set: InstructionSet,
    job: &Job,
) -> Result<Vec<f32>, Error> {
    let n_topics = alpha.len();
    let alpha = ByTopic::from_fn(n_topics, |topic| alpha[topic] as f32);
    if n_topics == 0
        || counts.len() != words.n_tokens()
        || table.len() != words.n_words() * alpha.0.len() * WIDTH
    {
        return Err(Error::Input(format!(
            "Expected at least 1 topic, {} counts and {} table values; got {n_topics}, {} and {}.",
            words.n_tokens(),
            words.n_words() * alpha.0.len() * WIDTH,
            counts.len(),
            table.len()
        )));
    }
    let mut result = vec![0.0; words.n_documents() * n_topics];
    let documents = result.par_chunks_mut(n_topics).enumerate();
    documents.try_for_each_init(Vec::new, |responsibilities, (index, result)| {
        let document = Document {
            words: words.get(index),
            counts: &counts[words.range(index)],
            table: table.as_chunks().0,
            alpha: &alpha.0,
        };
        let expected =
            dispatch!(instruction_set.0, simd => document.iterate(simd, responsibilities, job))?;
        result
            .iter_mut()
            .zip(expected.as_flattened())
            .for_each(|(out, count)| *out = count.max(0.0));
        job.advance(1)
    })?;
    Ok(result)
}

struct Document<'a> {
    words: &'a [u32],
    counts: &'a [f32],
    table: &'a [Row<f32>],
    alpha: &'a [Row<f32>],
}

impl Document<'_> {
    /// Iterates to convergence. `responsibilities` is scratch space for each word's topic
    /// distribution.
    #[inline(always)]
    fn iterate<S: Simd>(
        &self,
        simd: S,
        responsibilities: &mut Vec<Row<f32>>,
        job: &Job,
    ) -> Result<Vec<Row<f32>>, Cancelled> {
        let rows = self.alpha.len();
        let load = |row: &Row<f32>| f32x16::load_array_ref(simd, row);
        let zero = f32x16::splat(simd, 0.0);
        responsibilities.clear();
        responsibilities.resize(self.words.len() * rows, [0.0; WIDTH]);
        let [mut expected, mut previous, mut weights] = [(); 3].map(|()| vec![[0.0; WIDTH]; rows]);
        let tolerance = 2.0 * TOLERANCE * self.counts.iter().sum::<f32>();

        for pass in 0..MAX_PASSES {
            job.check()?;
            previous.copy_from_slice(&expected);
            for ((&word, &count), responsibilities) in
                self.words.iter().zip(self.counts).zip(responsibilities.chunks_exact_mut(rows))
            {
                let probabilities = &self.table[word as usize * rows..][..rows];
                // The first pass uses only the prior, so that it does not depend on word order.
                let context = if pass == 0 { &previous[..rows] } else { &expected[..rows] };
                let mut total = zero;
                for (row, weight) in weights[..rows].iter_mut().enumerate() {
                    let others = (load(&context[row]) - load(&responsibilities[row])).max(zero);
                    let product = (others + load(&self.alpha[row])) * load(&probabilities[row]);
                    product.store_array(weight);
                    total += product;
                }
                let scale = 1.0 / sum_lanes(total);
                for ((responsibility, weight), expected) in
                    responsibilities.iter_mut().zip(&weights).zip(&mut expected)
                {
                    let new = load(weight) * scale;
                    (load(expected) + (new - load(responsibility)) * count).store_array(expected);
                    new.store_array(responsibility);
                }
            }
            let mut change = zero;
            for (current, previous) in expected.iter().zip(&previous) {
                change += (load(current) - load(previous)).abs();
            }
            if sum_lanes(change) <= tolerance {
                break;
            }
        }
        Ok(expected)
    }
}
