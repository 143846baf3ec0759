"use strict";
// The view of one perspective.

const PARTY_TOPIC_COUNT = 12;
const PARTY_TERM_COUNT = 6;
const getCurrentParty = () => data.parties[$("#party-select").selectedIndex];

function describeParty(party) {
  return [
    formatCount(party.texts, "text"),
    formatCount(party.words, "word"),
    party.speakers && formatCount(party.speakers, "speaker"),
    "left_right" in party && `Left-right ${formatEstimate(party, "left_right")}`,
    "tone" in party && `Tone ${formatEstimate(party, "tone")}`,
  ].filter(Boolean).join(" · ");
}

function showAgenda({ agenda, perspective }) {
  const maxShare = getMaximum(agenda.flatMap((row) => [row.share, row.other_share]));
  const createRow = (row) => {
    const label = createElement("span", {}, row.isOwned ? createFlag("clearly more than the others") : null, formatPercent(row.share));
    label.title = `The others: ${formatPercent(row.other_share)}`;
    return createBarRow(createTopicLink(row.topic), row.share / maxShare, label, row.other_share / maxShare);
  };
  $("#party-agenda").style.setProperty("--color", colors.get(perspective));
  $("#party-agenda").replaceChildren(...agenda.map(createRow));
}

/** Show the subjects in which the perspective's frames, or else its opinion words, are strongest. */
function showPartyFrames({ perspective }) {
  const key = $("#topic-frames") ? "frames" : "opinions";
  const getTerms = (topic) =>
    (topic[key] ?? []).filter((term) => term.perspective === perspective).sort((a, b) => b.score - a.score).slice(0, PARTY_TERM_COUNT);
  const getScores = (terms) => terms.map((term) => term.score);
  const lists = Object.values(data.topics)
    .filter((topic) => !topic.flag)
    .map((topic) => [topic.topic, getTerms(topic)])
    .filter(([, terms]) => terms.length)
    .sort((a, b) => sum(getScores(b[1])) - sum(getScores(a[1])))
    .slice(0, PARTY_TOPIC_COUNT);
  const maxScore = getMaximum(lists.flatMap(([, terms]) => getScores(terms)));
  const tables = lists.map(([topic, terms]) => createTermTable(createTopicLink(topic), topic, terms, maxScore));
  $("#party-frames").replaceChildren(tables.length ? createElement("div", { class: "term-lists" }, ...tables) : createNote("Nothing stands out."));
}

function showTrends({ trends }) {
  const createRow = (term) => [term.word, term.early_rate.toFixed(1), term.late_rate.toFixed(1), formatNumber(term.speakers)];
  const tables = [...Map.groupBy(trends, (term) => term.direction)].map(([direction, terms]) =>
    createTable([direction, "earlier", "later", "speakers"], terms.map(createRow), [false, true, true, true]),
  );
  $("#party-trends").replaceChildren(...(tables.length ? tables : [createNote("No term clearly rose or fell.")]));
}

async function drawPartyPosition() {
  const chart = (await loadCompressed("charts"))["left-right-timeline"];
  const [figure, { perspective }] = [$("#party-position"), getCurrentParty()];
  figure.closest(".card").hidden = !chart.series.includes(perspective);
  if (figure.checkVisibility()) await drawChart(figure, chart, perspective);
}

if ($("#view-party")) {
  initializeSelector("party", data.parties.map(({ perspective }) => [perspective, perspective]));
  viewRenderers.party = (requested) => {
    if (data.parties.some((party) => party.perspective === requested)) $("#party-select").value = requested;
    const party = getCurrentParty();
    $("#view-party h2").textContent = party.perspective;
    $("#party-statistics").textContent = describeParty(party);
    showAgenda(party);
    if ($("#party-frames")) showPartyFrames(party);
    if ($("#party-trends")) showTrends(party);
    $("#party-members")?.replaceChildren(createMemberTable(data.members.filter((member) => member.perspective === party.perspective)));
    return $("#party-position") && drawPartyPosition();
  };
}
