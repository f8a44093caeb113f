"use strict";

const ROWS_AT_FIRST = 10;
// Below this, a week's interval is so wide that it flattens the rest of the chart.
const MERGES_CHARTED = 10;

function enableTable(container) {
  const body = container.querySelector("tbody");
  const headings = [...container.querySelectorAll("th")];
  const filter = container.querySelector("input");
  const more = container.querySelector(".more");
  const rows = [...body.rows];
  const textOf = (cell) => (cell.querySelector("summary") ?? cell).textContent;
  const searchable = new Map(rows.map((row) => [row, [...row.cells].map(textOf).join(" ").toLowerCase()]));
  let showsAll = false;

  function show() {
    const wanted = filter?.value.trim().toLowerCase() ?? "";
    let matches = 0;
    for (const row of rows) {
      const isMatch = searchable.get(row).includes(wanted);
      matches += isMatch;
      row.hidden = !isMatch || (!showsAll && matches > ROWS_AT_FIRST);
    }
    more.hidden = matches <= ROWS_AT_FIRST;
    more.textContent = showsAll ? "Show fewer" : `Show all ${matches.toLocaleString("en")}`;
  }

  function sortBy(heading, column) {
    const isNumeric = heading.classList.contains("n") || rows.some((row) => row.cells[column].dataset.sort);
    const descending = heading.ariaSort ? heading.ariaSort === "ascending" : isNumeric;
    const keys = new Map(rows.map((row) => {
      const text = row.cells[column].dataset.sort ?? textOf(row.cells[column]);
      return [row, isNumeric ? parseFloat(text.replaceAll(",", "")) : text];
    }));
    rows.sort((one, other) => {
      const [a, b] = [keys.get(one), keys.get(other)];
      // Unknown values go last either way.
      if (Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) - Number.isNaN(b);
      return (isNumeric ? a - b : a.localeCompare(b, "en", { numeric: true })) * (descending ? -1 : 1);
    });
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.ariaSort = descending ? "descending" : "ascending";
    body.append(...rows);
    show();
  }

  headings.forEach((heading, column) => heading.addEventListener("click", () => sortBy(heading, column)));
  filter?.addEventListener("input", show);
  more.addEventListener("click", () => {
    showsAll = !showsAll;
    show();
  });
  show();
}

function drawCharts() {
  const { weeks, builders } = JSON.parse(document.getElementById("chart-data").textContent);
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  Object.assign(Chart.defaults, { color: colour("muted"), borderColor: colour("line"), animation: false, maintainAspectRatio: false });
  Chart.defaults.font.family = "system-ui, sans-serif";
  Chart.defaults.plugins.legend.display = false;

  function draw(id, type, labels, datasets, options) {
    const canvas = document.getElementById(id);
    if (!canvas) return;
    Chart.getChart(canvas)?.destroy();
    const interaction = { mode: "index", intersect: false, axis: options.indexAxis ?? "x" };
    new Chart(canvas, { type, data: { labels, datasets }, options: { interaction, ...options } });
  }

  const byVerdict = (rows) => ["related", "unknown", "unrelated"].map((verdict) => ({
    label: verdict,
    data: rows.map((row) => row[verdict] ?? row.failures - row.related - row.unrelated),
    backgroundColor: colour(verdict),
    maxBarThickness: 48,
  }));
  const mondays = weeks.map((week) => week.week);
  const weekAxis = { grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 16 } };
  const countAxis = { stacked: true, ticks: { precision: 0, maxTicksLimit: 6 } };
  draw("reports-chart", "bar", mondays, byVerdict(weeks), { scales: { x: { ...weekAxis, stacked: true }, y: countAxis } });

  const percent = (name) => weeks.map((week) => (week[name] === null || week.merged_prs < MERGES_CHARTED ? null : Math.round(1000 * week[name]) / 10));
  const band = { borderWidth: 0, pointRadius: 0, backgroundColor: `${colour("unknown")}55` };
  draw("rate-chart", "line", mondays, [
    { label: "notified %", data: percent("notified_rate"), borderColor: colour("text"), backgroundColor: colour("text"), borderWidth: 2, pointRadius: 2 },
    { label: "at most", data: percent("rate_high"), fill: "+1", ...band },
    { label: "at least", data: percent("rate_low"), ...band },
  ], { scales: { x: weekAxis, y: { beginAtZero: true, ticks: { maxTicksLimit: 6, callback: (value) => `${value}%` } } } });

  // Builders' names differ at both ends, so a narrow screen drops the middle.
  function builderLabel(index) {
    const name = this.getLabelForValue(index);
    const half = Math.floor(this.chart.width / 32);
    return name.length > 2 * half + 1 ? `${name.slice(0, half)}…${name.slice(-half)}` : name;
  }
  draw("builders-chart", "bar", builders.map((row) => row.builder), byVerdict(builders), {
    indexAxis: "y",
    scales: { x: countAxis, y: { stacked: true, grid: { display: false }, ticks: { autoSkip: false, callback: builderLabel } } },
  });
}

document.querySelectorAll(".data").forEach(enableTable);
drawCharts();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
