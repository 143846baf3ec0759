"use strict";
// A port of analysis/query.py and analysis/opinions.py. report/search.py writes the index,
// which includes the scoring constants.

const MAX_PHRASE_WORDS = 5;

/** Split a query into words and the longest known phrases, such as "Hong Kong". */
function splitTerms(query, isKnown) {
  const words = query.split(/[\s,;]+/).filter(Boolean);
  const terms = [];
  while (words.length) {
    let length = Math.min(words.length, MAX_PHRASE_WORDS);
    while (length > 1 && !isKnown(words.slice(0, length).join(" "))) length -= 1;
    terms.push(words.splice(0, length).join(" "));
  }
  return terms;
}

class SearchIndex {
  constructor(content) {
    Object.assign(this, content);
    // Words are sorted by descending frequency, and the first one with a key keeps it.
    this.wordIndices = new Map();
    const addKey = (key, wordIndex) => wordIndex === undefined || this.wordIndices.has(key) || this.wordIndices.set(key, wordIndex);
    this.words.forEach((word, wordIndex) => addKey(word, wordIndex));
    const keys = this.words.map((word, wordIndex) => [normalizeKey(word), wordIndex]);
    const byKey = new Map(keys);
    // A form with several lemmas maps to the most frequent, which has the lowest index.
    this.lemmas = new Map(this.forms.toReversed());
    // A form of a dropped word has no match: "jobs" must not match the name "Jobs".
    const isDropped = (key) => this.lemmas.has(key) && !byKey.has(this.lemmas.get(key)) && !this.wordIndices.has(key);
    const candidates = [...keys, ...this.forms.map(([form, lemma]) => [form, byKey.get(lemma)])].filter(([key]) => !isDropped(key));
    for (const [key, wordIndex] of candidates.filter((pair) => pair[1] !== undefined).sort((a, b) => a[1] - b[1])) addKey(key, wordIndex);
    this.commonKeys = new Set(this.tooCommon.map(normalizeKey));
  }

  /** Split a query into the indices of known words, and the unknown words. */
  parseQuery(query) {
    const getLemma = (key) => this.lemmas.get(key) ?? key;
    const findIndex = (word) =>
      this.wordIndices.get(word) ??
      this.wordIndices.get(normalizeKey(word)) ??
      this.wordIndices.get(normalizeKey(word).split(/\s+/).map(getLemma).join(" "));
    const terms = findIndex(query) === undefined ? splitTerms(query, (text) => findIndex(text) !== undefined) : [query];
    const unknown = terms.filter((word) => findIndex(word) === undefined);
    return {
      known: terms.map(findIndex).filter((wordIndex) => wordIndex !== undefined),
      unknown: unknown.map((word) => ({ word, isCommon: this.commonKeys.has(getLemma(normalizeKey(word))) })),
    };
  }

  /** Return up to `count` words that contain `text`, or else its longest matching prefix. */
  suggestWords(text, count) {
    this.unaccentedKeys ??= this.words.map((word) => removeAccents(normalizeKey(word)));
    const key = removeAccents(normalizeKey(text)).slice(0, 40);
    for (let prefix = key; prefix.length >= Math.min(4, key.length) && prefix; prefix = prefix.slice(0, -1)) {
      const prefixMatches = this.words.filter((_, wordIndex) => this.unaccentedKeys[wordIndex].startsWith(prefix));
      const infixMatches = this.words.filter((_, wordIndex) => this.unaccentedKeys[wordIndex].includes(prefix, 1));
      if (prefixMatches.length || infixMatches.length) return [...new Set([...prefixMatches, ...infixMatches])].slice(0, count);
    }
    return [];
  }

  /** Suggest words by the lemma, because a plural that was tagged as a name is a separate word. */
  findRelatedWords(word, count) {
    return this.suggestWords(this.lemmas.get(normalizeKey(word)) ?? word, count + 1).filter((other) => other !== word);
  }

  /** Return topic weights, proportional to topic size times the probability of every word. */
  computeMixture(wordIndices) {
    const logWeights = this.topicSizes.map(Math.log);
    for (const wordIndex of wordIndices) {
      const counts = new Float64Array(logWeights.length);
      this.addRow(counts, this.wordTopics, wordIndex, 1);
      this.wordTotals.forEach((total, topic) => {
        logWeights[topic] += Math.log((counts[topic] + this.beta) / (total + this.beta * this.words.length));
      });
    }
    const maximum = getMaximum(logWeights);
    const weights = logWeights.map((value) => Math.exp(value - maximum));
    const total = sum(weights);
    return weights.map((weight) => weight / total);
  }

  /** Return each perspective's `count` most distinctive opinion words in a topic mixture. */
  rankOpinions(mixture, perspectives, count) {
    const minWeight = this.minRelativeTopicWeight * getMaximum(mixture);
    const topics = [...mixture.keys()].filter((topic) => mixture[topic] >= minWeight);
    const norm = Math.sqrt(sum(topics.map((topic) => mixture[topic] ** 2)));
    const { rowOffsets, columns, values } = this.opinionScores;
    return perspectives.flatMap((perspective, perspectiveIndex) => {
      const scores = new Float64Array(this.opinionWords.length);
      for (const topic of topics) {
        const row = topic * perspectives.length + perspectiveIndex;
        for (let entry = rowOffsets[row]; entry < rowOffsets[row + 1]; entry++) {
          scores[columns[entry]] += (values[entry] * mixture[topic]) / norm;
        }
      }
      return [...scores.keys()]
        .filter((word) => scores[word] >= this.minQueryScore)
        .sort((first, second) => scores[second] - scores[first])
        .slice(0, count)
        .map((word) => ({ perspective, word: this.opinionWords[word], score: scores[word] }));
    });
  }

  /** Add `weight` times a row of a delta-encoded CSR matrix to the dense array `target`. */
  addRow(target, matrix, row, weight) {
    let column = 0;
    for (let entry = matrix.rowOffsets[row]; weight && entry < matrix.rowOffsets[row + 1]; entry++) {
      column += matrix.columnDeltas[entry];
      target[column] += (weight * matrix.values[entry]) / this.countScale;
    }
  }
}
