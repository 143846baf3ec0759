"use strict";
// The searchable list of members, and the view of one member.

const MAX_MEMBER_ROWS = 300;
const MEMBER_SCORES = [
  ["left_right", "Left-right"],
  ["left_right_deviation", `From ${data.nouns[0]}`],
  ["tone", "Tone"],
].filter(([key]) => data.members.some((member) => key in member));
const memberIndices = new Map(data.members.map((member, index) => [member, index]));

function createScoreCell(member, key) {
  const isApart = key === "left_right_deviation" && member[`${key}_low`] * member[`${key}_high`] > 0;
  return createElement("span", { title: formatEstimate(member, key) }, isApart ? createFlag("interval excludes 0") : null, formatSigned(member[key]));
}

/** Create a table of `members` that its headings sort, at first by the field `sortKey`. */
function createMemberTable(members, sortKey = "words", sign = -1) {
  const columns = [
    ["speaker", "Member", (member) => createLink("member", memberIndices.get(member), member.speaker)],
    ["perspective", data.nouns[0].replace("p", "P"), (member) => (member.perspective ? createPerspectiveName(member.perspective) : "")],
    ...MEMBER_SCORES.map(([key, label]) => [key, label, (member) => createScoreCell(member, key)]),
    ["words", "Words", (member) => formatNumber(member.words)],
  ].filter(([key]) => key !== "perspective" || data.perspectives.length);
  const isNumeric = columns.map(([key]) => !["speaker", "perspective"].includes(key));
  const compareValues = (a, b) => (typeof a === "string" ? a.localeCompare(b) : a - b);
  const sorted = members.toSorted((a, b) => (sortKey in b) - (sortKey in a) || sign * compareValues(a[sortKey], b[sortKey]) || 0);
  const buttons = columns.map(([, label]) => createElement("button", {}, label));
  const rows = sorted.slice(0, MAX_MEMBER_ROWS).map((member) => columns.map(([, , createCell]) => createCell(member)));
  const table = createTable(buttons, rows, isNumeric);
  columns.forEach(([key], index) => {
    if (key === sortKey) buttons[index].parentNode.ariaSort = sign > 0 ? "ascending" : "descending";
    buttons[index].onclick = () => {
      const replacement = createMemberTable(members, key, key === sortKey ? -sign : isNumeric[index] ? -1 : 1);
      table.replaceWith(replacement);
      replacement.querySelectorAll("th button")[index].focus();
    };
  });
  if (members.length > rows.length) table.append(createNote(`And ${formatNumber(members.length - rows.length)} more; search or sort to see them.`));
  return table;
}

function showMatchingMembers() {
  const simplifyText = (text) => removeAccents(normalizeKey(text));
  const parts = simplifyText($("#member-query").value).split(/\s+/);
  const matches = data.members.filter((member) => parts.every((part) => simplifyText(`${member.speaker} ${member.perspective ?? ""}`).includes(part)));
  $("#member-count").textContent = formatCount(matches.length, "member");
  $("#member-list").replaceChildren(createMemberTable(matches));
}

function showMember(requested) {
  const member = data.members[Number(requested)] ?? data.members[0];
  const facts = [member.perspective && createPerspectiveName(member.perspective), formatCount(member.texts, "text"), formatCount(member.words, "word")];
  const topics = member.topics.map((topic, rank) => [topic, member.shares[rank]]).filter(([, share]) => share > 0);
  const createScore = ([key, label]) => [createElement("dt", {}, label), createElement("dd", {}, formatEstimate(member, key) || "Too little text")];
  $("#view-member h2").textContent = member.speaker;
  $("#member-statistics").replaceChildren(...interleave(facts.filter(Boolean), " · "));
  $("#member-agenda").style.setProperty("--color", colors.get(member.perspective) ?? "");
  $("#member-agenda").replaceChildren(...topics.map(([topic, share]) => createBarRow(createTopicLink(topic), share / member.shares[0], formatPercent(share))));
  $("#member-scores").replaceChildren(...MEMBER_SCORES.flatMap(createScore));
  $("#member-scores").closest(".card").hidden = !MEMBER_SCORES.length;
}

if ($("#view-members")) {
  viewRenderers.members = () => $("#member-list").hasChildNodes() || showMatchingMembers();
  viewRenderers.member = showMember;
  $("#member-query").oninput = showMatchingMembers;
}
