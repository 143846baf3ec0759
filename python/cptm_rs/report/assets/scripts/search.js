"use strict";
// The search for a noun.

const DEBOUNCE_MILLISECONDS = 250;
const SEARCH_TOPIC_COUNT = 6;
const MIN_SEARCH_TOPIC_WEIGHT = 0.02;
const SEARCH_OPINION_COUNT = 10;
let searchIndex;
let debounceTimer;

const createSearchLinks = (words) => interleave(words.map((word) => createLink("search", word, word)), ", ");

function describeUnknownWord({ word, isCommon }) {
  const suggestions = searchIndex.suggestWords(word, 10);
  const reason = isCommon ? "was left out as too common" : "is not among the model's topic words";
  return createElement("p", {}, `“${word}” ${reason}.`, suggestions.length ? " Try: " : "", ...createSearchLinks(suggestions));
}

function showSearchResults(mixture) {
  const topics = [...mixture.keys()]
    .sort((first, second) => mixture[second] - mixture[first])
    .filter((topic, rank) => rank === 0 || (rank < SEARCH_TOPIC_COUNT && mixture[topic] >= MIN_SEARCH_TOPIC_WEIGHT));
  $("#search-topics").replaceChildren(...topics.map((topic) => createBarRow(createTopicLink(topic), mixture[topic], formatPercent(mixture[topic]))));
  showTermsByPerspective($("#search-frames"), topics[0], data.topics[topics[0]].frames);
  if ($("#search-opinions")) showTermsByPerspective($("#search-opinions"), undefined, searchIndex.rankOpinions(mixture, data.perspectives, SEARCH_OPINION_COUNT));
}

viewRenderers.search = async (query) => {
  if (document.activeElement !== $("#query")) $("#query").value = query;
  const content = await loadCompressed("index");
  searchIndex ??= new SearchIndex(content);
  const { known, unknown } = searchIndex.parseQuery(query.trim());
  const matchedWords = known.map((wordIndex) => searchIndex.words[wordIndex]);
  const messages = unknown.map(describeUnknownWord);
  const related = matchedWords.length === 1 ? searchIndex.findRelatedWords(matchedWords[0], 8) : [];
  if (related.length) messages.push(createNote("See also: ", ...createSearchLinks(related)));
  $("#view-search h2").textContent = `Search: ${matchedWords.join(" + ") || query}`;
  $("#search-status").replaceChildren(...messages);
  $("#search-results").hidden = !known.length;
  if (known.length) showSearchResults(searchIndex.computeMixture(known));
};

function submitSearch() {
  clearTimeout(debounceTimer);
  const query = $("#query").value.trim();
  const fragment = query ? `#search=${encodeURIComponent(query)}` : "#summary";
  if (location.hash.startsWith("#search")) location.replace(fragment);
  else if (query) location.hash = fragment;
}

$("#query").oninput = () => {
  clearTimeout(debounceTimer);
  debounceTimer = setTimeout(submitSearch, DEBOUNCE_MILLISECONDS);
};
$("form[role=search]").onsubmit = (event) => {
  event.preventDefault();
  submitSearch();
};
