"""Time chunking and NLTK's RegexpParser on the same tags.

python -m benches.pipeline.chunking INPUT...
"""

from itertools import pairwise

import nltk
import numpy as np

import cptm_rs as cptm
from benches.harness import create_parser, time_call
from cptm_rs.features.chunking import build_phrases, find_chunks
from cptm_rs.text import Tokens

NOUNS, VERBS = "<NOUN|PROPN>+", "<VERB|AUX>+"
GRAMMARS = [[NOUNS], [NOUNS, VERBS], [f"<ADJ>*{NOUNS}", VERBS]]


def compare_chunkers(tokens: Tokens, rules: list[str], with_nltk: bool) -> str:
    pattern, token_count = ", ".join(rules), len(tokens.entries)
    seconds, chunks = time_call(lambda: find_chunks(tokens, pattern), 3)
    phrase_seconds, _ = time_call(lambda: build_phrases(tokens, chunks), 3)
    line = f"{token_count:>10,} tokens  {pattern:<33}{seconds:8.4f} s"
    line += f", {phrase_seconds:.4f} s to build phrases"
    if not with_nltk:
        return line
    tagged = list(enumerate(tokens.lexicon["upos"].gather(tokens.entries)))
    bounds = [*np.flatnonzero(tokens.starts_sentence), token_count]
    sentences = [tagged[start:end] for start, end in pairwise(bounds)]
    parser = nltk.RegexpParser("C: " + "\n".join(f"{{{rule}}}" for rule in rules))
    nltk_seconds, trees = time_call(lambda: [parser.parse(sentence) for sentence in sentences], 3)
    spans = [[c[0][0], c[-1][0] + 1] for tree in trees for c in tree if isinstance(c, nltk.Tree)]
    if spans != np.column_stack([chunks.starts, chunks.ends]).tolist():
        raise SystemExit(f"The chunks of {pattern} differ from NLTK's.")
    return f"{line}; NLTK {nltk_seconds:.3f} s: {nltk_seconds / seconds:.0f}x"


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("inputs", nargs="+")
    tokens = cptm.Corpus.read(parser.parse_args().inputs).tokens
    for token_count in (10_000, 500_000):
        row_indices = np.flatnonzero(tokens.offsets[:-1] < token_count)
        subset = Tokens.from_frame(tokens.take(row_indices).to_frame(), len(row_indices))
        for rules in GRAMMARS:
            print(compare_chunkers(subset, rules, with_nltk=True))
    for rules in GRAMMARS:
        print(compare_chunkers(tokens, rules, with_nltk=False))


if __name__ == "__main__":
    main()
