"""NPMI against tomotopy: the time, and how well the two agree.

    python -m benches.pipeline.coherence INPUT

Both start from tagged text in memory, on one thread. Our time includes choosing the topic words,
UMass, the intervals and the baseline; tomotopy's excludes building its corpus.
"""

import numpy as np
import tomotopy
from tomotopy.coherence import Coherence

import cptm_rs as cptm
from benches.harness import create_parser, time_call
from cptm_rs.validation import coherence
from cptm_rs.validation.topic_coherence import ReferenceCorpus


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("input")
    corpus = cptm.Corpus.read(parser.parse_args().input)
    model = cptm.LDA(100).fit(corpus).set_params(n_jobs=1)
    seconds, table = time_call(lambda: coherence(model, corpus).table)

    stream = ReferenceCorpus.build(model.fitted_.encoder, corpus)
    words = np.array([*model.vocabulary_, "(unknown)"], object)[stream.words]
    peer_corpus = tomotopy.utils.Corpus()
    for text in np.split(words, stream.offsets[1:-1].astype(int)):
        if len(text):
            peer_corpus.add_doc(text.tolist())
    topics = table["words"].to_list()

    def score_with_tomotopy() -> list[float]:
        peer = Coherence(
            peer_corpus, "c_npmi", targets={word for topic in topics for word in topic}
        )
        return [peer.get_score(topic) for topic in topics]

    peer_seconds, peer_scores = time_call(score_with_tomotopy)

    npmi = table["npmi"].to_numpy()
    print(f"{len(words):,} topic words, {len(npmi)} topics")
    print(f"cptm-rs {seconds:.2f} s, tomotopy {peer_seconds:.1f} s: {peer_seconds / seconds:.0f}x")
    print(
        f"mean NPMI {npmi.mean():.4f} and {np.mean(peer_scores):.4f}; "
        f"largest difference {np.abs(npmi - peer_scores).max():.4f}; "
        f"correlation {np.corrcoef(npmi, peer_scores)[0, 1]:.4f}"
    )


if __name__ == "__main__":
    main()
