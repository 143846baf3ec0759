"use strict";
// The URL fragment selects the view, so that the back button and bookmarks work.
// It has the form #VIEW or #VIEW=VALUE, optionally followed by &card=NAME.

async function showCurrentView() {
  const [fragment, parameters] = [location.hash, new URLSearchParams(location.hash.slice(1))];
  const [[requested, value] = []] = parameters;
  const view = document.getElementById(`view-${requested}`) ?? $("#view-summary");
  const [name, isNew, isTyping] = [view.id.replace("view-", ""), view.hidden, document.activeElement === $("#query")];
  $("#quotations").close();
  $("main").ariaBusy = "true";
  for (const section of document.querySelectorAll("section")) section.hidden = section !== view;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${view.dataset.tab ?? name}` ? "page" : null;
  if (isNew) scrollTo(0, 0);
  if (isNew && !isTyping) view.querySelector("h2").focus({ preventScroll: true });
  await Promise.all([viewRenderers[name]?.(value), drawFixedCharts(view)]);
  if (location.hash !== fragment) return;
  $("main").ariaBusy = "false";
  const card = [...view.querySelectorAll("[data-card]")].find((card) => card.dataset.card === parameters.get("card"));
  card?.scrollIntoView({ block: "nearest" });
  card?.querySelector("h3").focus({ preventScroll: true });
}

addEventListener("hashchange", showCurrentView);
showCurrentView();
