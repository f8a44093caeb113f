// The matrix of backends. Its cells are links, so a finger or a key opens any of them.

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
