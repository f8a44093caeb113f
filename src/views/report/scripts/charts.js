// The weekly charts and the matrix. They are made of links, so a finger or a key opens any part.

function legend(hasGaps) {
  const names = VERDICTS.map((verdict) => element("span", { class: `swatch ${verdict}` }, verdict));
  return element("p", { class: "legend" }, names, hasGaps && element("span", { class: "swatch gap" }, "mail missing"));
}

// `top` labels the top of the scale, and `draw` gives a week's mark.
function weeklyChart(caption, top, draw, below) {
  const { rows } = DATA.weeks;
  const column = (week) => {
    const gap = week.is_gap ? `Mail is missing in the week of ${week.week}` : null;
    return element("div", { class: week.is_gap ? "week gap" : "week", title: gap, "aria-label": gap, role: gap && "group" }, draw(week));
  };
  return element("figure", {},
    element("figcaption", {}, caption),
    element("div", { class: "scale" }, top),
    element("div", { class: "chart" }, rows.map(column)),
    element("div", { class: "scale" }, element("span", {}, rows[0].week), rows.length > 1 && element("span", {}, rows.at(-1).week)),
    below);
}

function failuresChart() {
  const { rows } = DATA.weeks;
  const most = Math.max(1, ...rows.map((week) => week.failures));
  const draw = (week) => {
    const label = `Week of ${week.week}: ${counted(week.failures, "failure")}`;
    const parts = VERDICTS.map((verdict, index) => element("span", { class: verdict, style: `flex-grow:${week.verdicts[index]}` }));
    const details = VERDICTS.map((verdict, index) => `${week.verdicts[index]} ${verdict}`).join(", ");
    const stack = element("span", { class: "stack", style: `height:${(100 * week.failures) / most}%` }, parts);
    return week.failures > 0 && viewLink({ week: week.week }, { title: `${label} (${details})`, "aria-label": label }, stack);
  };
  return weeklyChart("Failures, by verdict", most.toLocaleString("en"), draw, legend(rows.some((week) => week.is_gap)));
}

function rateChart() {
  const rated = DATA.weeks.rows.filter((week) => week.rate);
  if (!rated.length) return null;
  const top = Math.ceil(100 * Math.max(...rated.map((week) => week.rate[2])));
  const draw = (week) => {
    if (!week.rate) return null;
    const [low, rate, high] = week.rate.map((share) => (10000 * share) / top);
    const label = `Week of ${week.week}: ${week.rate_text}`;
    return viewLink({ week: week.week }, { title: label, "aria-label": label },
      element("span", { class: "interval", style: `bottom:${low}%;height:${high - low}%` }),
      element("span", { class: "point", style: `bottom:${rate}%` }));
  };
  const words = `The line is the 95% interval. Weeks with under ${DATA.weeks.rate_minimum} merges have no mark.`;
  return weeklyChart("Merged PRs that drew one of these reports", `${top}%`, draw, element("p", { class: "legend" }, words));
}

function drawWeeks() {
  const { rows, undated, left_out: leftOut } = DATA.weeks;
  return [
    rows.length ? element("div", { class: "pair" }, failuresChart(), rateChart()) : note("These reports have no dates."),
    undated && note("The charts leave out ", viewLink({ week: "" }, {}, undated), "."),
    leftOut && note(leftOut),
  ].filter(Boolean);
}

function drawMatrix() {
  const { targets, failing, counts, left_out: leftOut } = DATA.matrix;
  if (!targets.length) return [];
  const most = Math.max(...counts.flat());
  const cell = (target, count, index) => element("td", { style: `--shade:${55 * Math.sqrt(count / most)}%` },
    count > 0 && viewLink({ target, failing_target: failing[index] }, {}, count.toLocaleString("en")));
  const row = (target, index) => element("tr", {},
    element("th", { scope: "row" }, target || "(no backend)"),
    counts[index].map((count, column) => cell(target, count, column)));
  const head = element("tr", {}, element("td"), failing.map((name) => element("th", { scope: "col" }, name)));
  return [
    element("h3", {}, "Whose PRs fail where"),
    note("Failures by the backend that the PR changed (down) and the backend that failed (across). ", leftOut,
      element("span", { class: "narrow" }, " Scroll sideways for more.")),
    element("div", { class: "scroll", tabindex: 0 }, element("table", { class: "matrix" }, element("thead", {}, head), element("tbody", {}, targets.map(row)))),
  ];
}
