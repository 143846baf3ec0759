"use strict";
// Lists of terms, and the quotations that open when a term is chosen.

const MARK_CLASSES = { t: "topic-word", o: "opinion-word" };
const MAX_NAMED_EMPTY_LISTS = 20;
const hasTexts = $("#texts") !== null;

/** Create a quotation from the format of excerpts.py. */
function createQuotation({ perspective, source, text }) {
  const segments = text.split(/[\x01\x02]/).map((segment, index) =>
    index % 2 ? createElement("mark", { class: MARK_CLASSES[segment[0]] }, segment.slice(1)) : segment,
  );
  const speaker = perspective ? createElement("strong", {}, `${perspective} · `) : null;
  return createElement("blockquote", {}, createElement("p", {}, ...segments), createNote(speaker, source));
}

async function findQuotations(topic, perspective, word) {
  if (!hasTexts) return [createElement("p", {}, "This report was made without the corpus, so it has no quotations. Make it with --corpus to include them.")];
  const { words } = await loadCompressed("texts");
  const entry = words.find((entry) => entry.topic === topic && entry.perspective === perspective && entry.word === word);
  if (entry?.quotations.length) return entry.quotations.map(createQuotation);
  return [createElement("p", {}, "This report has no quotation of it. The command concordance finds every use.")];
}

/** Open the dialog for a term of `perspective`, or for a topic word if that is null. */
async function showQuotations(topic, perspective, { word, count, speakers }) {
  const facts = [`Topic ${getTopicTitle(topic)}`, count && formatCount(count, "use"), speakers && formatCount(speakers, "speaker")];
  const search = perspective === null ? [createNote(createLink("search", word, `Search for “${word}” in all topics`))] : [];
  const quotations = await findQuotations(topic, perspective, word);
  $("#quotations-title").textContent = perspective === null ? `“${word}”` : `${perspective}: “${word}”`;
  $("#quotations-body").replaceChildren(createNote(facts.filter(Boolean).join(" · ")), ...quotations, ...search);
  $("#quotations").showModal();
}

function createWordButton(topic, perspective, term) {
  const button = createElement("button", { class: "word", "aria-haspopup": "dialog" }, term.word);
  button.onclick = () => showQuotations(topic, perspective, term);
  return button;
}

/** Create a table of terms with bars up to `maxScore`. Without `topic`, they have no quotations. */
function createTermTable(heading, topic, terms, maxScore) {
  const columns = [["count", "uses"], ["speakers", "speakers"]].filter(([key]) => key in terms[0]);
  const createRow = (term) => {
    const style = `--color: ${colors.get(term.perspective)}; --value: ${formatPercent(Math.max(term.score, 0) / maxScore)}`;
    const name = topic === undefined ? term.word : createWordButton(topic, term.perspective, term);
    const counts = columns.map(([key]) => createElement("td", { class: "number" }, formatNumber(term[key])));
    return createElement("tr", {}, createElement("td", { class: "term", style, title: `Score ${term.score.toFixed(1)}` }, name), ...counts);
  };
  const labels = columns.map(([, label]) => createElement("th", { scope: "col", class: "number" }, label));
  const head = createElement("tr", {}, createElement("th", { scope: "col" }, heading), ...labels);
  const rows = terms.toSorted((first, second) => second.score - first.score).map(createRow);
  return createElement("table", { class: "terms" }, createElement("thead", {}, head), createElement("tbody", {}, ...rows));
}

/** Show a table for each perspective that has any of `terms`, and name the others. */
function showTermsByPerspective(container, topic, terms = []) {
  if (!container) return;
  const [lists, maxScore] = [Map.groupBy(terms, (term) => term.perspective), getMaximum(terms.map((term) => term.score))];
  const tables = [...lists].map(([name, list]) => createTermTable(createPerspectiveName(name), topic, list, maxScore));
  const others = data.perspectives.filter((name) => !lists.has(name));
  const names = others.length > MAX_NAMED_EMPTY_LISTS ? `the ${formatNumber(others.length)} others` : others.join(", ");
  container.replaceChildren(createElement("div", { class: "term-lists" }, ...tables));
  if (others.length) container.append(createNote(`Nothing stands out for ${lists.size ? names : `any ${data.nouns[0]}`}.`));
}
