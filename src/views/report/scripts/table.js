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

function drawCell(row, column, index) {
  const [text, value, more] = row.cells[index];
  let content = text;
  if (column.name === "verdicts") content = row.opens && verdictBar(text, row.opens);
  else if (column.name === "culprit" && value) content = viewLink({ q: `#${value}` }, {}, text);
  else if (row.opens && (index === 0 || column.name === "failures" || (more && value))) content = viewLink({ ...row.opens, ...more }, {}, text);
  const attributes = { class: column.is_number ? "n" : column.name, "data-label": column.label };
  return index === 0 ? element("th", { scope: "row", tabindex: -1 }, content) : element("td", attributes, content);
}

// Unknown values go last either way.
function sortRows(rows, index, descending) {
  const key = (row) => (row.cells[index].length > 1 ? row.cells[index][1] : row.cells[index][0]);
  const collator = new Intl.Collator("en", { numeric: true });
  rows.sort((one, other) => {
    const [a, b] = [key(one), key(other)];
    if (a === null || b === null) return (a === null) - (b === null);
    return (typeof a === "number" ? a - b : collator.compare(a, b)) * (descending ? -1 : 1);
  });
}

function drawTable({ columns, rows: given, left_out: leftOut }) {
  const rows = [...given];
  const body = element("tbody");
  const more = element("button", { class: "more" });
  let showsAll = false;

  function show() {
    const shown = showsAll ? rows : rows.slice(0, ROWS_AT_FIRST);
    body.replaceChildren(...shown.map((row) => element("tr", {}, columns.map((column, index) => drawCell(row, column, index)))));
    more.hidden = rows.length <= ROWS_AT_FIRST;
    more.textContent = showsAll ? "Show fewer" : `Show all ${rows.length.toLocaleString("en")}`;
  }

  const headings = columns.map((column, index) => {
    const button = element("button", { title: column.meaning }, column.label);
    const heading = element("th", { scope: "col", class: column.is_number && "n" }, button);
    button.addEventListener("click", () => {
      const descending = heading.ariaSort ? heading.ariaSort === "ascending" : index > 0;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.ariaSort = descending ? "descending" : "ascending";
      sortRows(rows, index, descending);
      show();
    });
    return heading;
  });

  more.addEventListener("click", () => {
    showsAll = !showsAll;
    show();
    const firstNew = body.rows[ROWS_AT_FIRST]?.cells[0];
    if (firstNew) (firstNew.querySelector("a") ?? firstNew).focus();
    else more.scrollIntoView({ block: "nearest" });
  });
  show();

  const meanings = columns.flatMap((column) => [element("dt", {}, column.label), element("dd", {}, column.meaning)]);
  return element("div", { class: "data" },
    element("table", {}, element("thead", {}, element("tr", {}, headings)), body),
    more,
    leftOut && note(leftOut),
    element("details", {}, element("summary", {}, "What the columns count"), element("dl", {}, meanings)));
}
