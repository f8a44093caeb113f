// A table that sorts, and whose rows and counts open into their failures.

const ROWS_AT_FIRST = 10;

function verdictBar(counts, opens, attributes = {}) {
  const part = (verdict, index) => {
    const label = `${counts[index].toLocaleString("en")} ${verdict}`;
    const drawn = { class: verdict, style: `flex-grow:${counts[index]}`, title: label, "aria-label": label };
    return counts[index] > 0 && viewLink({ ...opens, verdict }, drawn);
  };
  return element("span", { class: "bar", ...attributes }, VERDICTS.map(part));
}

// `most` is the largest value of a column with meters. A running total holds only in the order that was given.
function drawCell(row, column, index, { most, isSorted }) {
  const [text, value, fields] = column.is_running && isSorted ? ["–", null] : row.cells[index];
  let content = text;
  if (column.name === "verdicts") content = row.opens && verdictBar(text, row.opens);
  else if (row.opens && index === 0) content = viewLink(fields ?? row.opens, {}, text);
  else if (fields && !column.is_number) content = viewLink(fields, {}, text);
  else if (fields && row.opens && value) content = viewLink({ ...row.opens, ...fields }, {}, text);
  if (index === 0) return element("th", { scope: "row", tabindex: -1 }, content);
  const bar = most > 0 && value !== null && !row.thin.includes(index) && meter(value / most);
  return element("td", { class: column.is_number ? "n" : column.name, "data-label": column.label }, content, bar);
}

// Rates out of too few go after the others, and unknown values last, either way.
function sortRows(rows, index, descending) {
  const key = (row) => (row.cells[index].length > 1 ? row.cells[index][1] : row.cells[index][0]);
  const doubt = (row) => (key(row) === null ? 2 : Number(row.thin.includes(index)));
  const collator = new Intl.Collator("en", { numeric: true });
  return rows.toSorted((one, other) => {
    const [a, b] = [key(one), key(other)];
    if (doubt(one) !== doubt(other) || a === null) return doubt(one) - doubt(other);
    return (typeof a === "number" ? a - b : collator.compare(a, b)) * (descending ? -1 : 1);
  });
}

// Buttons that keep the rows of one state.
function stateButtons(rows, choose) {
  const button = (state) => {
    const count = rows.filter((row) => !state || row.state === state).length;
    const made = element("button", { "data-state": state }, `${state || "all"} (${count.toLocaleString("en")})`);
    made.addEventListener("click", () => choose(state));
    return count > 0 ? [made] : [];
  };
  return ["", "open", "repaired", "recovered", "unknown"].flatMap(button);
}

// A table with an `id` keeps its order and its state in the address.
function drawTable({ columns, rows: given, left_out: leftOut }, id) {
  const body = element("tbody");
  const more = element("button", { class: "more" });
  const hasStates = id && given.some((row) => row.state);
  const stateName = id === "incidents" ? "state" : `state.${id}`;
  const most = columns.map((column, index) => column.has_meter && given.length > 1 && Math.max(0, ...given.map((row) => (row.thin.includes(index) ? 0 : row.cells[index][1]))));
  const choice = { sort: "", state: "" };
  let showsAll = false;

  function choose(name, value) {
    choice[name] = value;
    if (id) rememberInAddress(name === "sort" ? `sort.${id}` : stateName, value);
    show();
  }

  function show() {
    const descending = choice.sort.startsWith("-");
    const index = columns.findIndex((column) => column.name === choice.sort.slice(Number(descending)));
    const chosen = given.filter((row) => !choice.state || row.state === choice.state);
    const rows = index < 0 ? chosen : sortRows(chosen, index, descending);
    const shown = showsAll ? rows : rows.slice(0, ROWS_AT_FIRST);
    const cell = (row, column, place) => drawCell(row, column, place, { most: most[place], isSorted: index >= 0 && index !== place });
    body.replaceChildren(...shown.map((row) => element("tr", {}, columns.map((column, place) => cell(row, column, place)))));
    headings.forEach((heading, place) => (heading.ariaSort = place === index ? (descending ? "descending" : "ascending") : null));
    states.forEach((button) => (button.ariaPressed = button.dataset.state === choice.state));
    more.hidden = rows.length <= ROWS_AT_FIRST;
    more.textContent = showsAll ? "Show fewer" : `Show all ${rows.length.toLocaleString("en")}`;
  }

  const states = hasStates ? stateButtons(given, (state) => choose("state", state)) : [];
  const headings = columns.map((column, index) => {
    const button = element("button", { title: column.meaning }, column.label);
    const heading = element("th", { scope: "col", class: column.is_number && "n" }, button);
    button.addEventListener("click", () => {
      const descending = heading.ariaSort ? heading.ariaSort === "ascending" : index > 0;
      choose("sort", `${descending ? "-" : ""}${column.name}`);
    });
    return heading;
  });

  // The rows are redrawn only if the order or state changed, since redrawing loses the keyboard
  // focus.
  function followAddress() {
    const { [`sort.${id}`]: sort = "", [stateName]: state = "" } = currentView();
    if (sort === choice.sort && (!hasStates || state === choice.state)) return;
    Object.assign(choice, { sort, state: hasStates ? state : "" });
    show();
  }

  more.addEventListener("click", () => {
    showsAll = !showsAll;
    show();
    const firstNew = body.rows[ROWS_AT_FIRST]?.cells[0];
    if (firstNew) (firstNew.querySelector("a") ?? firstNew).focus();
    else more.scrollIntoView({ block: "nearest" });
  });
  show();

  const meanings = columns.flatMap((column) => [element("dt", {}, column.label), element("dd", {}, column.meaning)]);
  const table = element("div", { class: "data" },
    hasStates && element("p", { class: "states", role: "group", "aria-label": "State" }, states),
    element("table", {}, element("thead", {}, element("tr", {}, headings)), body),
    more,
    leftOut && note(leftOut),
    element("details", {}, element("summary", {}, "What the columns count"), element("dl", {}, meanings)));
  return Object.assign(table, { followAddress });
}
