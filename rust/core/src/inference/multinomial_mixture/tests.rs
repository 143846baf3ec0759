use super::*;

const N_WORDS: usize = 3;

fn make_config(n_topics: usize, samples: Vec<usize>) -> MixtureConfig {
    MixtureConfig {
        n_topics,
        alpha: 0.7,
        beta: 0.4,
        samples,
        seed: 5,
        instruction_set: InstructionSet::default(),
    }
}

/// Computes the log joint probability sequentially, by the Pólya urn scheme.
fn compute_log_joint(texts: &[&[u32]], topics: &[usize], config: &MixtureConfig) -> f64 {
    let mut words = vec![[config.beta; N_WORDS]; config.n_topics];
    let mut documents = vec![config.alpha; config.n_topics];
    let mut total = 0.0;
    for (text, &topic) in texts.iter().zip(topics) {
        total += (documents[topic] / documents.iter().sum::<f64>()).ln();
        documents[topic] += 1.0;
        for &word in *text {
            total += (words[topic][word as usize] / words[topic].iter().sum::<f64>()).ln();
            words[topic][word as usize] += 1.0;
        }
    }
    total
}

#[test]
fn sampled_states_match_enumerated_posterior() {
    let texts: [&[u32]; 4] = [&[0, 0, 1], &[0, 1], &[1, 2, 2, 2], &[]];
    let (words, offsets) = (texts.concat(), [0, 3, 5, 9, 9]);
    let documents = Documents::new(&words, &offsets, N_WORDS).unwrap();
    let config = make_config(2, (10..100_010).collect());
    let states = sample_multinomial_mixture(&documents, &[0; 4], &config, &Job::default()).unwrap();

    let mut observed = [0.0; 16];
    for state in states.chunks(4) {
        observed[(0..4).map(|d| usize::from(state[d]) << d).sum::<usize>()] += 1e-5;
    }
    let joint: [f64; 16] = std::array::from_fn(|state| {
        compute_log_joint(&texts, &[0, 1, 2, 3].map(|d| state >> d & 1), &config).exp()
    });
    let total: f64 = joint.iter().sum();
    for (observed, joint) in observed.iter().zip(joint) {
        assert!((observed - joint / total).abs() < 0.006, "{observed} {joint}");
    }
}

#[test]
fn log_weights_of_long_document_match_joint_probability() {
    let long = [[0; 2000], [2; 2000]].concat();
    for beta in [*PRIOR_RANGE.start(), *PRIOR_RANGE.end()] {
        let config = MixtureConfig { beta, ..make_config(17, vec![1]) };
        let mut counts = Counts::new(N_WORDS, &config);
        counts.add(&long[1000..], 16, 1);
        let mut weights = [0.0; 17];
        counts.compute_log_weights(&long, &mut weights);
        let joint = |topic| compute_log_joint(&[&long[1000..], &long], &[16, topic], &config);
        assert!(((weights[16] - weights[0]) - (joint(16) - joint(0))).abs() < 1e-5);
    }
}

#[test]
fn sampled_states_are_independent_of_instruction_set() {
    let words: Vec<u32> = (0..600).map(|token| token / 7 % 3).collect();
    let offsets: Vec<u64> = (0..=60).map(|document| document * 10).collect();
    let documents = Documents::new(&words, &offsets, N_WORDS).unwrap();
    let run = |instruction_set| {
        let config = MixtureConfig { instruction_set, ..make_config(20, vec![10, 20]) };
        sample_multinomial_mixture(&documents, &[0; 60], &config, &Job::default()).unwrap()
    };
    let expected = run(InstructionSet::default());
    for (name, instruction_set) in InstructionSet::available() {
        assert_eq!(run(instruction_set), expected, "{name}");
    }
}
