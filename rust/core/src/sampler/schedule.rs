//! The sampler's schedule: SCVB0 passes, Gibbs sweeps, then opinion chains on the final topics.

use borsh::BorshDeserialize;
use cptm_job::{Cancelled, Job};
use rayon::prelude::*;

use crate::counts::{CountMatrix, DenseCell, SparseCell, TopicTable};
use crate::error::Error;
use crate::kernel::Resample;
use crate::partition::{
    Communicator, DocumentStorage, Grid, Layout, OpinionWords, Shard, to_bytes,
};
use crate::random::Seed;
use crate::sampler::checkpoint::{GibbsCheckpoint, Header};
use crate::sampler::merge::count_topics_after;
use crate::sampler::opinions::OpinionChain;
use crate::sampler::scvb::{FixedTopics, Scvb};
use crate::sampler::topics::TopicChain;
use crate::sampler::{SamplerConfig, SamplerOutput};

/// Number of sweeps between evaluations of the log-likelihood and updates of `alpha`.
const EVALUATION_INTERVAL: usize = 10;
/// Sweeps of an opinion chain on fixed topics, which converges quickly.
const FIXED_TOPIC_SWEEPS: usize = 21;
/// The sweeps of such a chain that are averaged, in addition to the last.
const FIXED_TOPIC_SAMPLES: [usize; 3] = [12, 15, 18];
/// Extra sweeps of the opinion chain in the first sweep after SCVB0, which does not initialize it.
const OPINION_WARM_UP_SWEEPS: usize = 10;

/// The sampler of one shard. All shards of a fit must take each step together.
pub trait Sampler: Send + Sync {
    /// Returns the completed and total step counts: passes, then sweeps, then opinion sweeps.
    fn progress(&self) -> (usize, usize);
    /// Runs one step. After an error the sampler's state is invalid.
    fn step(&mut self, job: &Job) -> Result<(), Cancelled>;
    /// Serializes one group's state for [`create_sampler`]. `group` is relative to the shard.
    fn save(&self, group: usize) -> Vec<u8>;
    /// Runs the remaining steps and returns the estimates.
    fn finish(self: Box<Self>, job: &Job) -> Result<SamplerOutput, Cancelled>;
}

/// Fits LDA, or the cross-perspective model if `opinion_words` is given, in this process.
pub fn fit(
    topic_words: CountMatrix<'_>,
    opinion_words: Option<OpinionWords<'_>>,
    config: &SamplerConfig,
    job: &Job,
) -> Result<SamplerOutput, Error> {
    let lengths: &Vec<u32> = &topic_words.lengths().map(|length| length as u32).collect();
    let layout = config.choose_layout(lengths);
    let shard = Shard { lengths, groups: 0..layout.n_groups, topic_words, opinion_words };
    Ok(create_sampler(&shard, config, &[], Communicator::Local, job)?.finish(job)?)
}

/// Creates a sampler. `checkpoints` has one serialized state per group of the shard, or is empty.
pub fn create_sampler(
    shard: &Shard<'_>,
    config: &SamplerConfig,
    checkpoints: &[&[u8]],
    communicator: Communicator,
    job: &Job,
) -> Result<Box<dyn Sampler>, Error> {
    config.validate()?;
    let layout = config.choose_layout(shard.lengths);
    let create = match layout.storage {
        DocumentStorage::Dense16 => GridSampler::<DenseCell<u16>>::create,
        DocumentStorage::Dense32 => GridSampler::<DenseCell<u32>>::create,
        DocumentStorage::Sparse => GridSampler::<SparseCell>::create,
    };
    create(shard, config, &layout, checkpoints, communicator, job)
}

struct GridSampler<C> {
    config: SamplerConfig,
    communicator: Communicator,
    completed_steps: usize,
    trace: Vec<(usize, f64)>,
    topics: Topics<C>,
    opinions: Option<OpinionChain>,
    held_out: Option<Vec<bool>>,
    training_split_opinions: Option<OpinionChain>,
}

/// The state of the topics in each phase of a fit.
enum Topics<C> {
    Scvb(Scvb),
    Gibbs(TopicChain<C>),
    /// The result of SCVB0 per group, and its documents rounded for the opinion chains.
    Fixed {
        alpha: Vec<f64>,
        groups: Vec<FixedTopics>,
        rounded: Vec<Vec<C>>,
    },
}

impl<C: Resample> Topics<C> {
    fn fix(
        alpha: Vec<f64>,
        groups: Vec<FixedTopics>,
        config: &SamplerConfig,
        has_opinions: bool,
    ) -> Self {
        let round = |group: &FixedTopics| {
            let first_document = group.documents.keys.first().map_or(0, |&key| key as usize);
            group.round_documents(
                config.n_topics,
                RandomStream::Rounding.seed(config, first_document),
            )
        };
        let rounded =
            if has_opinions { groups.par_iter().map(round).collect() } else { Vec::new() };
        Self::Fixed { alpha, groups, rounded }
    }

    /// Returns each group's integer document-topic counts, which exist only after SCVB0.
    fn documents(&self) -> Vec<&[C]> {
        match self {
            Self::Scvb(_) => Vec::new(),
            Self::Gibbs(chain) => chain.documents(),
            Self::Fixed { rounded, .. } => rounded.iter().map(Vec::as_slice).collect(),
        }
    }
}

/// The order of the variants determines the seeds.
#[derive(Clone, Copy)]
enum RandomStream {
    Topics,
    Opinions,
    TrainingSplit,
    Scvb,
    OpinionWarmUp,
    Rounding,
}

impl RandomStream {
    fn seed(self, config: &SamplerConfig, index: usize) -> Seed {
        Seed(config.seed).derive(self as usize).derive(index)
    }
}

/// Splits the groups' checkpoints into their common header and each group's remaining bytes.
fn read_header<'a>(
    checkpoints: &[&'a [u8]],
    config: &SamplerConfig,
) -> Option<(Header, Vec<&'a [u8]>)> {
    let mut rest = *checkpoints.first()?;
    let header = Header::deserialize(&mut rest).ok()?;
    let prefix = &checkpoints[0][..checkpoints[0].len() - rest.len()];
    let bodies =
        checkpoints.iter().map(|bytes| bytes.strip_prefix(prefix)).collect::<Option<_>>()?;
    let is_valid = header.step <= config.n_passes + config.last_sweep()
        && header.alpha.len() == count_topics_after(config, header.step)
        && header.alpha.iter().all(|alpha| (1e-20..=1e9).contains(alpha));
    is_valid.then_some((header, bodies))
}

impl<C: Resample + 'static> GridSampler<C> {
    fn create(
        shard: &Shard<'_>,
        config: &SamplerConfig,
        layout: &Layout,
        checkpoints: &[&[u8]],
        communicator: Communicator,
        job: &Job,
    ) -> Result<Box<dyn Sampler>, Error> {
        let context = (&communicator, job);
        let grid = Grid::new(shard, shard.build_groups(layout)?, *layout, &communicator)?;
        config.validate_keywords(grid.frequencies.len(), grid.n_tokens)?;
        let opinions = shard.opinion_words.map(|words| {
            let seed = RandomStream::Opinions.seed(config, 0);
            OpinionChain::new::<C>((shard, &words), &grid.groups, (config, layout), seed, context)
        });
        let mut opinions = opinions.transpose()?;
        let (header, bodies) = match read_header(checkpoints, config) {
            Some((header, bodies)) if bodies.len() == grid.groups.len() => (Some(header), bodies),
            None if checkpoints.is_empty() => (None, Vec::new()),
            _ => return Err(Error::InvalidCheckpoint),
        };
        let (completed_steps, alpha, trace) =
            header.map_or_default(|header| (header.step, Some(header.alpha), header.trace));

        let topics = if completed_steps < config.n_passes {
            let seed = RandomStream::Scvb.seed(config, 0);
            let mut scvb = Scvb::new(shard, grid, config, seed, context)?;
            let restore = |(group, bytes): (usize, &&[u8])| {
                scvb.restore(group, completed_steps, borsh::from_slice(bytes).ok()?)
            };
            bodies.iter().enumerate().try_for_each(restore).ok_or(Error::InvalidCheckpoint)?;
            scvb.alpha = alpha.unwrap_or(scvb.alpha);
            Topics::Scvb(scvb)
        } else if config.samples.is_empty() {
            let restore = |(group, bytes): (_, &&[u8])| {
                let topics: FixedTopics = borsh::from_slice(bytes).ok()?;
                topics.is_valid((&grid, group), shard.lengths, config.n_topics).then_some(topics)
            };
            let groups: Option<_> = grid.groups.iter().zip(&bodies).map(restore).collect();
            let (alpha, groups) = alpha.zip(groups).ok_or(Error::InvalidCheckpoint)?;
            Topics::fix(alpha, groups, config, opinions.is_some())
        } else {
            let seed = RandomStream::Topics.seed(config, 0);
            let mut chain = TopicChain::new(shard, grid, config, seed, job)?;
            let restore = |(group, bytes): (usize, &&[u8])| {
                let saved: GibbsCheckpoint = borsh::from_slice(bytes).ok()?;
                chain.restore(group, saved.topics)?;
                opinions.as_mut().map_or(Some(()), |chain| chain.restore(group, saved.opinions?))
            };
            bodies.iter().enumerate().try_for_each(restore).ok_or(Error::InvalidCheckpoint)?;
            chain.alpha = alpha.unwrap_or(chain.alpha);
            chain.rebuild_counts(&communicator, job)?;
            Topics::Gibbs(chain)
        };
        opinions.iter_mut().try_for_each(|chain| chain.rebuild_counts(&communicator, job))?;
        Ok(Box::new(Self {
            config: config.clone(),
            communicator,
            completed_steps,
            trace,
            topics,
            opinions,
            held_out: shard.opinion_words.and_then(|words| words.held_out.map(<[_]>::to_vec)),
            training_split_opinions: None,
        }))
    }

    /// Returns the number of steps that change the topics.
    fn count_topic_steps(&self) -> usize {
        self.config.n_passes + self.config.last_sweep()
    }

    fn run_pass(&mut self, pass: usize, job: &Job) -> Result<(), Cancelled> {
        let (config, context) = (&self.config, (&self.communicator, job));
        let placeholder =
            Topics::Fixed { alpha: Vec::new(), groups: Vec::new(), rounded: Vec::new() };
        let Topics::Scvb(mut scvb) = std::mem::replace(&mut self.topics, placeholder) else {
            return Err(Cancelled);
        };
        let is_last = pass == config.n_passes;
        let is_traced =
            config.samples.is_empty() && (is_last || pass.is_multiple_of(EVALUATION_INTERVAL));
        let seed = RandomStream::Scvb.seed(config, pass);
        self.trace
            .extend(scvb.run_pass((pass, seed), is_traced, context)?.map(|value| (pass, value)));
        self.topics = if !is_last {
            Topics::Scvb(scvb)
        } else if config.samples.is_empty() {
            Topics::fix(
                scvb.alpha.clone(),
                scvb.into_fixed_topics(),
                config,
                self.opinions.is_some(),
            )
        } else {
            Topics::Gibbs(scvb.into_chain(RandomStream::Topics.seed(config, 0), context)?)
        };
        Ok(())
    }

    fn run_sweep(&mut self, sweep: usize, job: &Job) -> Result<(), Cancelled> {
        let Self { config, communicator, topics: Topics::Gibbs(topics), opinions, .. } = self
        else {
            return Err(Cancelled);
        };
        // A state is averaged just before the next sweep; `finish` averages the last one.
        if config.samples.binary_search(&(sweep - 1)).is_ok() {
            topics.record(job)?;
            opinions.iter_mut().try_for_each(|opinions| opinions.record(job))?;
        }
        topics.sweep(RandomStream::Topics.seed(config, sweep), communicator, job)?;
        if let Some(opinions) = opinions {
            let n_extra =
                if sweep == 1 && config.n_passes > 0 { OPINION_WARM_UP_SWEEPS } else { 0 };
            let warm_up = (0..n_extra).map(|index| RandomStream::OpinionWarmUp.seed(config, index));
            for seed in warm_up.chain([RandomStream::Opinions.seed(config, sweep)]) {
                opinions.sweep(&topics.documents(), seed, communicator, job)?;
            }
        }
        // After SCVB0 the burn-in is short, so `alpha` is updated more often at first.
        let interval = match sweep {
            ..=4 if config.n_passes > 0 => 2,
            ..=30 if config.n_passes > 0 => 6,
            _ => EVALUATION_INTERVAL,
        };
        if sweep.is_multiple_of(interval) || sweep == config.last_sweep() {
            let learn_alpha = config.alpha.is_none() && sweep <= config.samples[0];
            self.trace.push((sweep, topics.evaluate(learn_alpha, communicator)?));
        }
        Ok(())
    }

    /// Sweeps the opinion chains that run on the final topics.
    fn run_fixed_topic_sweep(&mut self, sweep: usize, job: &Job) -> Result<(), Cancelled> {
        let Self { config, communicator, topics, opinions, training_split_opinions, .. } = self;
        if let (1, Some(opinions), Some(held_out)) = (sweep, &opinions, &self.held_out) {
            let seed = RandomStream::TrainingSplit.seed(config, 0);
            let chain =
                training_split_opinions.insert(opinions.exclude_documents(held_out, seed, job)?);
            chain.rebuild_counts(communicator, job)?;
        }
        let chains = [
            (opinions.as_mut().filter(|_| config.samples.is_empty()), RandomStream::Opinions),
            (training_split_opinions.as_mut(), RandomStream::TrainingSplit),
        ];
        for (chain, stream) in chains {
            let Some(chain) = chain else { continue };
            chain.sweep(&topics.documents(), stream.seed(config, sweep), communicator, job)?;
            if FIXED_TOPIC_SAMPLES.contains(&sweep) {
                chain.record(job)?;
            }
        }
        Ok(())
    }
}

impl<C: Resample + 'static> Sampler for GridSampler<C> {
    fn progress(&self) -> (usize, usize) {
        let has_fixed_topic_chain =
            self.held_out.is_some() || (self.opinions.is_some() && self.config.samples.is_empty());
        let n_extra = if has_fixed_topic_chain { FIXED_TOPIC_SWEEPS } else { 0 };
        (self.completed_steps, self.count_topic_steps() + n_extra)
    }

    fn step(&mut self, job: &Job) -> Result<(), Cancelled> {
        self.completed_steps += 1;
        let (step, n_passes) = (self.completed_steps, self.config.n_passes);
        if step <= n_passes {
            self.run_pass(step, job)
        } else if step <= self.count_topic_steps() {
            self.run_sweep(step - n_passes, job)
        } else {
            self.run_fixed_topic_sweep(step - self.count_topic_steps(), job)
        }
    }

    /// Opinion chains on fixed topics are short, so they restart on resume and are not serialized.
    fn save(&self, group: usize) -> Vec<u8> {
        let make_header = |alpha: &[f64]| Header {
            step: self.completed_steps.min(self.count_topic_steps()),
            alpha: alpha.to_vec(),
            trace: self.trace.clone(),
        };
        match &self.topics {
            Topics::Scvb(scvb) => to_bytes(&(make_header(&scvb.alpha), scvb.save(group))),
            Topics::Fixed { alpha, groups, .. } => to_bytes(&(make_header(alpha), &groups[group])),
            Topics::Gibbs(chain) => {
                let opinions = self.opinions.as_ref().map(|opinions| opinions.save(group));
                let state = GibbsCheckpoint { topics: chain.save(group), opinions };
                to_bytes(&(make_header(&chain.alpha), state))
            }
        }
    }

    fn finish(mut self: Box<Self>, job: &Job) -> Result<SamplerOutput, Cancelled> {
        while self.completed_steps < self.progress().1 {
            self.step(job)?;
        }
        let Self { topics, opinions, training_split_opinions, trace, .. } = *self;
        let (alpha, (documents, words)) = match topics {
            Topics::Scvb(_) => return Err(Cancelled),
            Topics::Gibbs(chain) => (chain.alpha.clone(), chain.finish(job)?),
            Topics::Fixed { alpha, groups, .. } => {
                let tables = groups.into_iter().map(|group| (group.documents, group.words));
                let (documents, words): (Vec<_>, Vec<_>) = tables.unzip();
                (alpha, rayon::join(|| TopicTable::join(&documents), || TopicTable::join(&words)))
            }
        };
        let finish_chain = |chain: Option<OpinionChain>| {
            chain.map_or_else(|| Ok(TopicTable::join(&[])), |chain| chain.finish(job))
        };
        let training_split_opinions = finish_chain(training_split_opinions)?;
        let assignments = opinions.as_ref().map_or_default(OpinionChain::assignments);
        let opinions = finish_chain(opinions)?;
        Ok(SamplerOutput {
            documents,
            words,
            opinions,
            training_split_opinions,
            assignments,
            alpha,
            trace,
        })
    }
}
