/** The charts of the Analytics tab and of Usage. Colours come from each chart's legend, and so from the CSS. */
import uPlot from "../../vendor/uplot/uPlot.esm.js";

const HEIGHT = 190;
const DAY = 86400;
const report = JSON.parse(document.getElementById("report")?.textContent ?? "null");
const spansDays = report && report.width * report.series.length > DAY;
const format = (options) => new Intl.DateTimeFormat(undefined, options).format;

/** @param {number | null} ms */
function formatDuration(ms) {
  if (ms === null) return "–";
  const [size, unit] = [[3_600_000, "h"], [60_000, "min"], [1000, "s"]].find(([threshold]) => ms >= threshold) ?? [1, "ms"];
  return `${Number((ms / size).toPrecision(3))} ${unit}`;
}

/** @param {number} amount */
function formatDollars(amount) {
  const digits = amount < 1 ? { maximumSignificantDigits: 3 } : {};
  return amount.toLocaleString("en", { style: "currency", currency: "USD", ...digits });
}

/** Days are counted in UTC; shorter buckets are shown in the viewer's zone. */
function timeFormats() {
  const day = { month: "short", day: "numeric" };
  const clock = { hour: "numeric", minute: "2-digit" };
  if (report.width === DAY) return Array(2).fill(format({ ...day, timeZone: "UTC" }));
  return [format(spansDays ? day : clock), format({ ...day, ...clock })];
}

function draw(container) {
  const kind = container.dataset.chart;
  const inDollars = container.dataset.unit === "dollars";
  const stacked = kind === "statuses" || "unit" in container.dataset;
  const legend = [...container.parentElement.querySelectorAll("[data-series]")];
  const starts = report.series.map((bucket) => Date.parse(bucket.start) / 1000);
  const values = legend.map(({ dataset }) => report.series.map((bucket) => bucket[kind][dataset.series] ?? (stacked ? 0 : null)));
  const totals = values.map((_, index) => starts.map((_, at) => values.slice(0, index + 1).reduce((sum, row) => sum + row[at], 0) || null));
  const formatValue = inDollars ? formatDollars : stacked ? (count) => count.toLocaleString("en") : formatDuration;
  const [formatTick, formatTime] = timeFormats();
  const colour = (element, pseudo, property) => () => getComputedStyle(element, pseudo)[property];
  const axis = { stroke: colour(container, null, "color"), font: "11px Inter, sans-serif", ticks: { show: false } };
  const wholeDays = spansDays && { incrs: [1, 2, 4, 7, 14, 28].map((days) => days * DAY) };
  const tip = Object.assign(document.createElement("div"), { className: "chart-tip", hidden: true });

  function showTooltip({ cursor: { idx, left }, over }) {
    tip.hidden = idx === null || left < 0;
    if (tip.hidden) return;
    const lines = legend.map((entry, index) => {
      const line = entry.cloneNode(true);
      line.append(Object.assign(document.createElement("b"), { textContent: formatValue(values[index][idx]) }));
      return line;
    });
    tip.replaceChildren(formatTime(starts[idx] * 1000), ...lines);
    tip.style.translate = left > over.clientWidth / 2 ? `calc(${left - 12}px - 100%)` : `${left + 12}px`;
  }

  // Stacked bars are running totals, drawn tallest first.
  const series = legend.toReversed().map((entry) => {
    const seriesColour = colour(entry, "::before", "backgroundColor");
    if (stacked) return { fill: seriesColour, width: 0, points: { show: false }, paths: uPlot.paths.bars({ size: [0.72, 40] }) };
    return { stroke: seriesColour, width: 1.5, points: { show: true, size: 5, fill: seriesColour } };
  });
  const chart = new uPlot(
    {
      width: container.clientWidth,
      height: HEIGHT,
      padding: [14, 24, 0, 4],
      legend: { show: false },
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      tzDate: report.width === DAY ? (seconds) => uPlot.tzDate(new Date(seconds * 1000), "UTC") : undefined,
      scales: {
        x: { range: (_, first, last) => [first - report.width / 2, last + report.width / 2] },
        y: { range: (_, __, max) => [0, Math.max(inDollars ? 1e-6 : 1, max * 1.1)] },
      },
      axes: [
        { ...axis, size: 32, space: 80, grid: { show: false }, ...wholeDays, values: (_, ticks) => ticks.map((each) => formatTick(each * 1000)) },
        { ...axis, size: "unit" in container.dataset ? 76 : 60, space: 36, grid: { stroke: colour(container, null, "borderTopColor"), width: 1 }, values: (_, ticks) => ticks.map((each) => (stacked && !inDollars && each % 1 ? "" : formatValue(each))) },
      ],
      series: [{}, ...series],
      hooks: { setCursor: [showTooltip] },
    },
    [starts, ...(stacked ? totals : values).toReversed()],
    container,
  );
  chart.over.append(tip);
  chart.over.addEventListener("click", () => {
    if (!report.runs) return;
    const [since, until] = [0, report.width].map((after) => new Date((starts[chart.cursor.idx] + after) * 1000).toISOString());
    location.assign(`${report.runs}&${new URLSearchParams({ since, until })}`);
  });
  new ResizeObserver(() => chart.setSize({ width: container.clientWidth, height: HEIGHT })).observe(container);
  new MutationObserver(() => chart.redraw()).observe(document.documentElement, { attributeFilter: ["data-theme"] });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => chart.redraw());
}

await document.fonts.ready;
document.querySelectorAll("[data-chart]").forEach(draw);
