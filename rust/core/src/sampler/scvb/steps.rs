//! The step sizes and the smoothing of each SCVB0 pass.
//!
//! A row forgets all but `exp(-step)` of its content in one pass. Each pair of constants holds the
//! values of the first and the last pass, between which the schedule is linear.
//! The fraction of `beta` rises quadratically to 1.

use crate::kernel::scvb::StepSizes;
use crate::sampler::SamplerConfig;

/// A document must forget nearly all of a token's own contribution, which would otherwise keep the
/// token in its topic.
const DOCUMENT_STEPS: (f32, f32) = (8.0, 5.7);
/// The last pass gives the estimate, and a smaller step makes it less noisy.
const LAST_DOCUMENT_STEP: f32 = 4.5;
/// With keywords the documents keep their start in the first pass, so that words join the topics of
/// the keywords that they occur with.
const KEYWORD_DOCUMENT_STEP: f32 = 0.01;
const WORD_STEPS: (f32, f32) = (4.4, 1.5);
const RARE_WORD_STEPS: (f32, f32) = (9.0, 3.0);
/// Above this mean count a row has fewer, larger updates, so the steps shrink in proportion: the
/// words' in every pass, and the documents' towards the last.
const REFERENCE_MEAN_COUNT: f32 = 1.5;
/// Smoothing lets a word enter a topic that it has left. It ends at 0, so the estimate is unbiased.
const SMOOTHING: (f32, f32) = (1.4, 0.0);
/// `beta` penalizes small topics, and would empty them before they have formed.
const FIRST_BETA_FRACTION: f32 = 0.05;

/// Returns the step sizes of pass `pass`, counted from 1, in a corpus whose non-zero counts have
/// the mean `mean_count`.
pub fn compute_step_sizes(config: &SamplerConfig, pass: usize, mean_count: f32) -> StepSizes {
    let remaining = (config.n_passes - pass) as f32 / (config.n_passes - 1).max(1) as f32;
    let interpolate = |(first, last): (f32, f32)| last + (first - last) * remaining;
    let scale = (REFERENCE_MEAN_COUNT / mean_count).min(1.0);
    let document = if pass == config.n_passes {
        scale * LAST_DOCUMENT_STEP
    } else if pass == 1 && !config.keyword_priors.is_empty() {
        KEYWORD_DOCUMENT_STEP
    } else {
        interpolate((DOCUMENT_STEPS.0, scale * DOCUMENT_STEPS.1))
    };
    StepSizes {
        document,
        word: scale * interpolate(WORD_STEPS),
        rare_word: scale * interpolate(RARE_WORD_STEPS),
        smoothing: interpolate(SMOOTHING),
        beta_fraction: 1.0 - (1.0 - FIRST_BETA_FRACTION) * remaining * (2.0 - remaining),
    }
}
