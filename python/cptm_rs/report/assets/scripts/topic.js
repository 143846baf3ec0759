"use strict";
// The view of one topic.

const PASSAGE_COUNT = 6;
const getCurrentTopic = () => Number($("#topic-select").value);

function describeTopic(topic) {
  const formatStatistic = (label, value, digits) => value !== undefined && `${label} ${value.toFixed(digits)}`;
  return [
    `${formatPercent(topic.share)} of the topic words`,
    formatStatistic("Disagreement", topic.partisanship, 3),
    topic.contested !== undefined && (topic.contested ? "Contested" : "Not contested"),
    formatStatistic("Coherence", topic.npmi, 3),
    formatStatistic("Replication", topic.replication, 2),
    topic.merged && `Merges topics ${topic.merged.join(", ")}`,
    topic.flag && `Flagged: ${topic.flag}`,
  ].filter(Boolean).join(" · ");
}

function showWords() {
  const [topic, relevance] = [getCurrentTopic(), $("#relevance").valueAsNumber];
  const { words, rankings } = data.topics[topic];
  const visibleWords = (rankings?.[Math.round(10 * relevance)] ?? []).map((wordIndex) => words[wordIndex]);
  const maxCount = getMaximum(visibleWords.map(([, inTopic]) => inTopic));
  const createRow = ([word, inTopic, inCorpus]) => {
    const row = createBarRow(createWordButton(topic, null, { word, count: Math.round(inTopic) }), inTopic / maxCount, formatNumber(inTopic));
    row.append(createElement("span", { class: "number muted" }, `${Math.round((100 * inTopic) / (inCorpus || 1))}%`));
    return row;
  };
  $(".slider output").textContent = `λ = ${relevance.toFixed(1)}`;
  $("#words").replaceChildren(...visibleWords.map(createRow));
}

async function showPassages() {
  const passages = (await loadCompressed("texts")).passages[getCurrentTopic()] ?? [];
  const select = $("#perspective-select");
  const quoted = data.perspectives.filter((name) => passages.some((passage) => passage.perspective === name));
  const selected = quoted.includes(select.value) ? select.value : "";
  select.replaceChildren(new Option("Most typical", ""), ...quoted.map((name) => new Option(name, name)));
  [select.value, select.hidden] = [selected, !quoted.length];
  const quotations = passages.filter((passage) => !selected || passage.perspective === selected).slice(0, PASSAGE_COUNT).map(createQuotation);
  $("#passages").replaceChildren(...(quotations.length ? quotations : [createNote("No document is about this topic.")]));
}

async function drawTopicCharts() {
  const charts = await loadCompressed("charts");
  if ($("#view-topic").hidden) return;
  const figures = [...document.querySelectorAll("[data-topic-chart]")].map((figure) => [figure, charts[`${figure.dataset.topicChart}/${getCurrentTopic()}`]]);
  // Hiding a card changes the width of its neighbors, so that comes first.
  for (const [figure, chart] of figures) figure.closest(".card").hidden = !chart;
  await Promise.all(figures.map(([figure, chart]) => chart && drawChart(figure, chart)));
}

viewRenderers.topic = (requested) => {
  if (Object.hasOwn(data.topics, requested)) $("#topic-select").value = requested;
  const topic = data.topics[getCurrentTopic()];
  $("#view-topic h2").textContent = `Topic ${getTopicTitle(topic.topic)}`;
  $("#topic-statistics").textContent = describeTopic(topic);
  showWords();
  showTermsByPerspective($("#topic-frames"), topic.topic, topic.frames);
  showTermsByPerspective($("#topic-opinions"), topic.topic, topic.opinions);
  return Promise.all([drawTopicCharts(), hasTexts && showPassages()]);
};

initializeSelector("topic", Object.keys(data.topics).map((topic) => [topic, getTopicTitle(topic)]));
$("#relevance").oninput = showWords;
$("#perspective-select")?.addEventListener("change", showPassages);
