"""Projected sweep speedup on more cores: `python -m benches.scaling.grid CORPUS...`.

It is a projection. It cuts the topic words as docs/sampler.md says, and takes a block's time to be
its tokens. With a core for each partition, a round lasts as long as its slowest group.
"""

import heapq
import logging

import numpy as np
from scipy.sparse import csr_array

import cptm_rs as cptm
from benches.harness import create_parser
from benches.workloads import count_topic_words


def block_sizes(counts: csr_array, partitions: int) -> np.ndarray:
    frequencies, lengths = counts.sum(axis=0), counts.sum(axis=1)
    loads, columns = [(0, part) for part in range(partitions)], np.zeros(len(frequencies), int)
    for word in np.argsort(-frequencies, kind="stable"):
        load, columns[word] = loads[0]
        heapq.heapreplace(loads, (load + frequencies[word], columns[word]))
    rows = np.minimum((np.cumsum(lengths) - lengths) * partitions // lengths.sum(), partitions - 1)
    return csr_array(np.eye(partitions)[rows].T) @ counts @ np.eye(partitions)[columns]


def main(*paths: str) -> None:
    logging.getLogger("cptm_rs").setLevel(logging.ERROR)
    for path in paths:
        counts = count_topic_words(cptm.Corpus.read(path))
        partitions = min(128, 2 ** int(np.log2(max(1, counts.sum() / 12_000)) / 2))
        size = min(4, max(1, partitions // 2))
        groups, blocks = partitions // size, block_sizes(counts, partitions)
        squares, longest = blocks.reshape(groups, size, groups, size), 0
        for turn in range(groups):
            held = (squares[group, :, (group + turn) % groups] for group in range(groups))
            longest += max(
                sum(np.roll(square, -step, 1).diagonal().max() for step in range(size))
                for square in held
            )
        balance = blocks.sum() / partitions / longest
        gains = (f"{balance * min(cores, partitions):.1f}x on {cores}" for cores in (16, 64))
        print(f"{path}: {partitions} partitions, balance {balance:.2f}; {', '.join(gains)}")


if __name__ == "__main__":
    parser = create_parser(__doc__)
    parser.add_argument("paths", nargs="+")
    main(*parser.parse_args().paths)
