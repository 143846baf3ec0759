"use strict";
// The sortable tables of topics.

function sortTopics(heading) {
  const flipped = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")];
  const order = flipped ?? heading.firstElementChild.dataset.initialOrder;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
  const getValue = (row, index = heading.cellIndex) => Number(row.cells[index].dataset.value);
  const [sign, body] = [order === "ascending" ? 1 : -1, heading.closest("table").tBodies[0]];
  const compareRows = (a, b) => isNaN(getValue(a)) - isNaN(getValue(b)) || sign * (getValue(a) - getValue(b)) || getValue(a, 0) - getValue(b, 0);
  body.append(...[...body.rows].sort(compareRows));
}

for (const table of document.querySelectorAll(".topic-table")) {
  const headings = [...table.tHead.rows[0].cells];
  for (const button of table.tHead.querySelectorAll("button")) button.onclick = () => sortTopics(button.parentNode);
  // Sort by coherence if available, so that vague topics come last.
  sortTopics(headings.find((cell) => cell.textContent.trim() === "Coherence") ?? headings[2]);
}
