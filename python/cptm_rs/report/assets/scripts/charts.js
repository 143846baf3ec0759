"use strict";
// Draws the charts that plots/ defines.

const FULL_WIDTH_PIXELS = 590;
const PLOT_CONFIG = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["toImage"]],
  toImageButtonOptions: { format: "svg", filename: "chart" },
};

/** Return the traces of `chart`; with `series`, only that line, its band and any reference line. */
function selectTraces(chart, series) {
  const [traces, index] = [structuredClone(chart.traces), chart.series.indexOf(series)];
  if (index < 0) return traces;
  return traces.map((trace) => (trace.meta === undefined ? trace : { ...trace, visible: trace.meta === index }));
}

function createSeriesSelect(chart, redraw) {
  const isComplete = chart.traces.every((trace) => trace.showlegend === false || trace.visible !== false);
  const names = chart.series.toSorted((first, second) => first.localeCompare(second));
  const options = [new Option(`${isComplete ? "All" : "The largest"} ${data.nouns[1]}`, ""), ...names.map((name) => new Option(name, name))];
  const select = createElement("select", { "aria-label": `Lines of the chart ${chart.title}` }, ...options);
  select.onchange = () => redraw(select.value);
  return select;
}

/** Replace the content of `figure`, which must be visible for Plotly to measure it. */
function drawChart(figure, chart, series) {
  for (const plot of figure.querySelectorAll(".js-plotly-plot")) Plotly.purge(plot);
  const plot = createElement("div", { role: "group", "aria-label": `Chart: ${chart.title}` });
  plot.style.minWidth = `${chart.minWidth}px`;
  plot.style.height = `${chart.layout.height}px`;
  const redraw = (name) => Plotly.react(plot, selectTraces(chart, name), structuredClone(chart.layout), PLOT_CONFIG);
  const numbers = createElement("details", {}, createElement("summary", {}, "The numbers"));
  numbers.addEventListener("toggle", () => numbers.append(createDataTable(chart.table)), { once: true });
  figure.replaceChildren(createElement("div", { class: "scroll" }, plot), numbers);
  if (series === undefined && chart.series.length > 1) figure.prepend(createSeriesSelect(chart, redraw));
  if ("caption" in figure.dataset) figure.prepend(createElement("figcaption", {}, chart.title));
  if (plot.offsetWidth > figure.offsetWidth) numbers.before(createNote("Scroll sideways for the rest."));
  return redraw(series);
}

/** Draw the fixed charts of `view` when it first opens, and fit them to its width later. */
async function drawFixedCharts(view) {
  const charts = await loadCompressed("charts");
  if (view.hidden) return;
  for (const plot of view.querySelectorAll("[data-chart] .js-plotly-plot")) Plotly.Plots.resize(plot).catch(() => {});
  const pending = [...view.querySelectorAll("[data-chart]:empty")].map((figure) => [figure, charts[figure.dataset.chart]]);
  for (const [figure, chart] of pending) figure.classList.toggle("full-width", chart.minWidth > FULL_WIDTH_PIXELS);
  await Promise.all(pending.map(([figure, chart]) => drawChart(figure, chart)));
}
