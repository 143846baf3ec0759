"""Raw Dutch speeches to a saved model: `python -m benches.pipeline.main_job DATA`.

cptm-rs is timed as one command, start-up included. The peer is spaCy (`nl_core_news_md`, tagger and
lemmatizer only), timed on one core on a spread sample of 60,000 words and credited with perfect
use of two cores, and then tomotopy's sampling of the topic words alone.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

from benches.harness import create_parser, time_call
from benches.pipeline.tagging import count_words, measure_spacy_speed
from benches.sampler.fits import THREAD_COUNT, FitRequest, fit_tomotopy
from benches.workloads import DUTCH, count_topic_words, read_dutch_corpus


def main() -> None:
    parser = create_parser(__doc__, with_data=True)
    parser.add_argument(
        "--spacy-model", default="nl_core_news_md", help="package name or directory"
    )
    parser.add_argument(
        "--repeats", type=int, default=3, help="runs of cptm-rs; the fastest counts"
    )
    arguments = parser.parse_args()
    path = arguments.data / DUTCH
    with tempfile.TemporaryDirectory() as directory:
        options = (
            f"--perspective party --merge-by debate_id -k 100 --threads {THREAD_COUNT} -o".split()
        )
        command = [
            sys.executable,
            "-m",
            "cptm_rs",
            "fit",
            path,
            *options,
            Path(directory, "model"),
            "--force",
        ]
        seconds, _ = time_call(
            lambda: subprocess.run(command, check=True, capture_output=True), arguments.repeats
        )
    peak_gibibytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(f"cptm-rs {seconds:.1f} s, {peak_gibibytes:.2f} GiB", flush=True)

    texts = pl.read_parquet(path)["text"]
    tagging_seconds = (
        count_words(texts) / measure_spacy_speed(texts, arguments.spacy_model) / THREAD_COUNT
    )
    counts = count_topic_words(read_dutch_corpus(arguments.data))
    sampling_seconds = fit_tomotopy(FitRequest(counts[counts.sum(axis=1) > 0], 100, 200)).seconds
    speedup = (tagging_seconds + sampling_seconds) / seconds
    print(f"spaCy {tagging_seconds:.0f} s and tomotopy {sampling_seconds:.0f} s: {speedup:.1f}x")


if __name__ == "__main__":
    main()
