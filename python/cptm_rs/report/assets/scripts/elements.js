"use strict";
// The page's data, and the elements that several views share.
// Corpus text enters the DOM only as text nodes, never as markup.

const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const colors = new Map(data.colors);
/** For each view with dynamic content, a function of the value in the URL fragment. */
const viewRenderers = {};
const compressedData = {};

/** Return the gzipped JSON in the element `id`, which is decoded on first use. */
function loadCompressed(id) {
  const decode = () => {
    const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), (character) => character.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  };
  return (compressedData[id] ??= decode());
}

function createElement(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter((child) => child !== null));
  return element;
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const getMaximum = (values) => values.reduce((maximum, value) => Math.max(maximum, value), -Infinity);
const normalizeKey = (word) => word.normalize("NFC").toLowerCase().replaceAll("’", "'");
const removeAccents = (key) => key.normalize("NFD").replace(/\p{M}/gu, "");
const interleave = (items, separator) => items.flatMap((item, index) => (index ? [separator, item] : [item]));

const formatNumber = (count) => Math.round(count).toLocaleString("en");
const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatPercent = (share) => `${(100 * share).toFixed(1)}%`;
const formatSigned = (value) => (value === undefined ? "" : `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`);
const getTopicTitle = (topic) => `${topic} · ${data.topics[topic].name}`;

/** Format `record[name]` with its interval, if it has one. */
function formatEstimate(record, name) {
  const [low, high] = [record[`${name}_low`], record[`${name}_high`]];
  return formatSigned(record[name]) + (low === undefined ? "" : ` (${formatSigned(low)} to ${formatSigned(high)})`);
}

const createNote = (...children) => createElement("p", { class: "note" }, ...children);
const createLink = (view, value, text) => createElement("a", { href: `#${view}=${encodeURIComponent(value)}` }, text);
const createTopicLink = (topic) => createLink("topic", topic, getTopicTitle(topic));
const createFlag = (label) => createElement("span", { class: "flag", role: "img", "aria-label": label }, "◆ ");

/** Create a perspective's name with its color, as a link if it has a view. */
function createPerspectiveName(name) {
  const hasView = $("#view-party") && data.parties.some((party) => party.perspective === name);
  const element = hasView ? createLink("party", name, name) : createElement("span", {}, name);
  element.className = "perspective";
  element.style.setProperty("--color", colors.get(name));
  return element;
}

/** Create a row of a list of class "bars". `value` and `tick` are fractions of the full width. */
function createBarRow(name, value, label, tick) {
  const bar = createElement("span", { class: "bar", style: `--value: ${formatPercent(value)}` });
  if (tick !== undefined) bar.append(createElement("span", { class: "tick", style: `left: ${formatPercent(tick)}` }));
  return createElement("li", {}, name, bar, createElement("span", { class: "number" }, label));
}

/** Create a scrolling table. `headings` and each of `rows` hold text or elements. */
function createTable(headings, rows, isNumeric) {
  const createRow = (tag, cells, attributes) =>
    createElement("tr", {}, ...cells.map((cell, index) => createElement(tag, { ...attributes, class: isNumeric[index] ? "number" : "" }, cell)));
  const head = createElement("thead", {}, createRow("th", headings, { scope: "col" }));
  const body = createElement("tbody", {}, ...rows.map((cells) => createRow("td", cells)));
  return createElement("div", { class: "scroll height-limited", tabindex: 0 }, createElement("table", {}, head, body));
}

/** Create a table from the output of `serialize_table`. */
function createDataTable({ columns, rows, omittedRowCount }) {
  const hasDecimals = columns.map((_, index) => rows.some((row) => row[index] % 1));
  const formatCell = (cell, index) => {
    if (typeof cell !== "number") return String(cell ?? "");
    if (hasDecimals[index]) return Math.abs(cell) >= 100 ? cell.toFixed(1) : cell.toFixed(Math.abs(cell) < 0.1 ? 4 : 3);
    return index === 0 || ["seed", "year"].includes(columns[index]) ? String(cell) : formatNumber(cell);
  };
  const isNumeric = columns.map((_, index) => rows.some((row) => typeof row[index] === "number"));
  const table = createTable(columns, rows.map((row) => row.map(formatCell)), isNumeric);
  if (omittedRowCount) table.append(createNote(`And ${formatCount(omittedRowCount, "more row")}.`));
  return table;
}

/** Connect the menu and the two buttons of the template's `selector`. `options` are [value, text]. */
function initializeSelector(view, options) {
  const select = $(`#${view}-select`);
  const goToOffset = (offset) => {
    const [value] = options.at((select.selectedIndex + offset) % options.length);
    location.hash = `${view}=${encodeURIComponent(value)}`;
  };
  select.append(...options.map(([value, text]) => new Option(text, value)));
  select.onchange = () => goToOffset(0);
  $(`#previous-${view}`).onclick = () => goToOffset(-1);
  $(`#next-${view}`).onclick = () => goToOffset(1);
}

for (const container of document.querySelectorAll("[data-table]")) container.append(createDataTable(JSON.parse(container.dataset.table)));
