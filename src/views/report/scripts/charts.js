// The weekly charts.

const COLOURS = { related: "#d9622b", unknown: "#9aa3b0", unrelated: "#2f7fd1", mark: "#8a63d2", faint: "#888888" };
const PLOT = { left: 48, right: 472, top: 44, bottom: 210, width: 480, height: 256 };
// With more weeks than this, values would overlap, and only the table below the charts has them.
const LABELLED_WEEKS = 7;
// Half the width of a date on the axis.
const DATE_REACH = 34;

// Round steps from 0 to at least `most`.
function ticksTo(most) {
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => 4 * size >= most);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => Number((index * step).toPrecision(3)));
}

// `topOf` gives the highest point of a week's mark or null, `draw` the mark, `drawValue` its label,
// and `words` its value in full. `key` lists what the marks mean, each as its words and perhaps a colour.
function weeklyChart({ title, unit, least, topOf, draw, drawValue, words, key }) {
  const { rows } = DATA.weeks;
  if (rows.every((week) => topOf(week) === null)) return null;
  const ticks = ticksTo(Math.max(least, ...rows.map(topOf)));
  const y = (value) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * value) / ticks.at(-1);
  const width = (PLOT.right - PLOT.left) / rows.length;
  const axis = ticks.map((tick) => shape("g", { class: "tick" },
    shape("line", { x1: PLOT.left, x2: PLOT.right, y1: y(tick), y2: y(tick), stroke: COLOURS.faint, "stroke-opacity": 0.3 }),
    label(PLOT.left - 5, y(tick) + 4, `${tick.toLocaleString("en")}${unit}`, { "text-anchor": "end" })));
  const column = (week, index) => {
    const middle = PLOT.left + width * (index + 0.5);
    const state = week.is_gap ? "gap" : week.is_partial ? "partial" : "";
    const remark = { gap: ", in which mail is missing", partial: ", of which only a part was read" }[state] ?? "";
    const area = shape("rect", { x: middle - width / 2, y: PLOT.top, width, height: PLOT.bottom - PLOT.top, fill: COLOURS.faint, "fill-opacity": state ? 0.2 : 0 });
    const hasValue = topOf(week) !== null;
    const description = `Week of ${week.week}${remark}: ${hasValue ? words(week) : "no value"}`;
    const mark = hasValue && shape("a", { href: addressOf({ week: week.week }), "aria-label": description },
      area, draw(week, middle, Math.min(0.8 * width, 56), y),
      rows.length <= LABELLED_WEEKS && drawValue(week, middle, y));
    // The dates count back from the last week, which readers look for first.
    const isDated = (rows.length - 1 - index) % Math.ceil(rows.length / 4) === 0;
    return shape("g", { class: `week ${state}` }, shape("title", {}, description), mark || area,
      isDated && label(Math.min(middle, PLOT.width - DATE_REACH), PLOT.bottom + 15, week.week));
  };
  const isShaded = rows.some((week) => week.is_gap || week.is_partial);
  const chart = shape("svg", { class: "chart", viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, "font-family": "sans-serif", "font-size": 11 },
    label(0, 14, title, { "text-anchor": "start", "font-size": 14, "font-weight": "bold" }),
    axis, rows.map(column),
    drawKey(PLOT.height - 8, isShaded ? [...key, ["incomplete week", COLOURS.faint, 0.2]] : key));
  return element("figure", {}, chart, saveLink(chart, title));
}

function failuresChart() {
  const draw = (week, middle, width, y) => VERDICTS.map((verdict, index) => {
    const below = week.verdicts.slice(0, index).reduce((sum, count) => sum + count, 0);
    const top = y(below + week.verdicts[index]);
    return shape("rect", { x: middle - width / 2, y: top, width, height: y(below) - top, fill: COLOURS[verdict] });
  });
  return weeklyChart({
    title: "Failures, by verdict", unit: "", least: 4, draw,
    topOf: (week) => week.failures || null,
    drawValue: (week, middle, y) => label(middle, y(week.failures) - 4, week.failures.toLocaleString("en"), { class: "value" }),
    words: (week) => counted(week.failures, "failure"),
    key: VERDICTS.map((verdict) => [verdict, COLOURS[verdict]]),
  });
}

// A week's `field` has a value within a range.
function rangeChart({ field, title, unit, key }) {
  const draw = (week, middle, _, y) => [
    shape("line", { x1: middle, x2: middle, y1: y(week[field].low), y2: y(week[field].high), stroke: COLOURS.unknown, "stroke-width": 2 }),
    shape("circle", { cx: middle, cy: y(week[field].value), r: 3.5, fill: COLOURS.mark }),
  ];
  // The label stands by the value, and not by the end of the range.
  const drawValue = (week, middle, y) => label(middle + 5, y(week[field].value) - 4, week[field].short, { class: "value", "text-anchor": "start", "font-size": 10 });
  return weeklyChart({ title, unit, key: [[key]], least: 1, draw, drawValue, topOf: (week) => week[field]?.high ?? null, words: (week) => week[field].long });
}

function drawWeeks() {
  const { rows, undated, left_out: leftOut, rate_minimum: minimum } = DATA.weeks;
  const interval = (noun) => `Lines are 95% intervals, from ${minimum} ${noun} on.`;
  const ranges = [
    { field: "broken", title: "Time that main was broken, at least", unit: "%", key: "Only incidents with a known start and end count." },
    { field: "notified", title: "Merged PRs that drew one of these reports", unit: "%", key: interval("merges") },
    { field: "repair", title: "Median time to repair", unit: " h", key: "Lines reach the 90th percentile." },
    { field: "flakes", title: "Flake rate", unit: "%", key: interval("builds") },
  ].filter(({ field }) => rows.some((week) => week[field]));
  const values = element("table", {},
    element("tr", {}, ["Week", "Failures", ...ranges.map(({ title }) => title)].map((name) => element("th", { scope: "col" }, name))),
    rows.map((week) => element("tr", {}, element("th", { scope: "row" }, week.week),
      [week.failures, ...ranges.map(({ field }) => week[field]?.long ?? "–")].map((value) => element("td", {}, value)))));
  return [
    rows.length ? element("div", { class: "pair" }, failuresChart(), ranges.map(rangeChart)) : note("These reports have no dates."),
    rows.length > 0 && element("details", {}, element("summary", {}, "The values"), element("div", { class: "scroll", tabindex: 0 }, values)),
    undated && note("The charts leave out ", viewLink({ week: "" }, {}, undated), "."),
    leftOut && note(leftOut),
  ].filter(Boolean);
}
