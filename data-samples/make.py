"""Write speeches.csv, a synthetic corpus with clearly separated topics and opinions."""

import csv
import random
from datetime import date, timedelta
from pathlib import Path

NOUNS = {
    "health": "hospital nurse doctor patient clinic medicine surgery ambulance treatment ward",
    "schools": "school teacher pupil classroom lesson exam curriculum university student library",
    "energy": "turbine electricity fuel climate emission reactor grid battery pipeline coal",
    "housing": "house tenant landlord rent mortgage apartment builder neighbourhood roof suburb",
    "transport": "railway bus road passenger ticket station motorway bridge airport driver",
}
# From left to right. Each party's words for each topic, in the order of NOUNS.
ADJECTIVES = {
    "Workers": [
        "public universal",
        "equal inclusive",
        "collective affordable",
        "social unfair",
        "cheap frequent",
    ],
    "Greens": [
        "preventive healthy",
        "creative curious",
        "renewable clean",
        "sustainable warm",
        "electric quiet",
    ],
    "Heritage": [
        "personal compassionate",
        "strict traditional",
        "reliable national",
        "historic beautiful",
        "rural safe",
    ],
    "Market": [
        "private efficient",
        "competitive excellent",
        "nuclear profitable",
        "bureaucratic expensive",
        "fast commercial",
    ],
}
SHARED_ADJECTIVES = "important new good serious big"
TEMPLATES = [
    "We want {adjective} {noun}s and a better {other}.",
    "The {noun} is {adjective}, and so is the {other}.",
    "Every {noun} depends on the {adjective} {other}.",
    "We have discussed the {adjective} {noun} and the {other}.",
    "Nobody can ignore the {noun} or the {adjective} {other}.",
]
SPEAKERS_PER_PARTY, DEBATE_COUNT = 6, 60


def generate_speech(rng: random.Random, party: str, topic: int) -> str:
    nouns = list(NOUNS.values())[topic].split()
    # A party also uses the adjectives of adjacent parties, which orders the parties on a line.
    distances = [abs(index - list(ADJECTIVES).index(party)) for index in range(len(ADJECTIVES))]
    choices = [*(words[topic] for words in ADJECTIVES.values()), SHARED_ADJECTIVES]
    weights = [*((6, 2, 0, 0)[distance] for distance in distances), 3]
    sentences = []
    for _ in range(rng.randint(4, 8)):
        adjective = rng.choice(rng.choices(choices, weights)[0].split())
        noun, other = rng.sample(nouns, 2)
        lacks_regular_plural = noun[-1] in "sy" or noun in ("coal", "climate")
        template = rng.choice(TEMPLATES[lacks_regular_plural:])
        sentences.append(template.format(adjective=adjective, noun=noun, other=other))
    return " ".join(sentences)


def main() -> None:
    rng = random.Random(0)
    with Path(__file__).with_name("speeches.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", "party", "speaker", "date", "debate_id", "text"])
        for debate in range(DEBATE_COUNT):
            day = date(2020, 1, 14) + timedelta(weeks=3 * debate)
            for turn, party in enumerate(2 * list(ADJECTIVES)):
                speaker = f"{party[0]}{rng.randint(1, SPEAKERS_PER_PARTY)}"
                text = generate_speech(rng, party, debate % len(NOUNS))
                writer.writerow([f"d{debate}.{turn}", party, speaker, day, f"d{debate}", text])


if __name__ == "__main__":
    main()
