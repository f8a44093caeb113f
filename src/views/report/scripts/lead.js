// The top of the overview: what is open, and what changed.

const OPEN_SHOWN = 4;

// `id` is that of a table of incidents or outages, whose second column says whose each one is.
function drawOpen(id, state) {
  const { columns, rows } = TABLES.get(id) ?? { rows: [] };
  const cell = (row, name) => row.cells[columns.findIndex((column) => column.name === name)];
  const item = (row) => {
    const [[cause], [whose, , view]] = row.cells;
    const [text, count] = cell(row, "failures");
    const failures = `${text} ${text === "1" ? "failure" : "failures"}`;
    return element("li", {},
      viewLink(row.opens, { class: "cause" }, cause),
      element("p", { class: "facts" },
        view ? viewLink(view, {}, whose) : element("span", {}, id === "incidents" ? "culprit unknown" : whose),
        element("span", {}, `since ${cell(row, "first_seen")[0]}`),
        count > 0 && viewLink(row.opens, {}, failures)));
  };
  const open = rows.filter((row) => row.state === "open");
  const noun = open.length === 1 ? id.slice(0, -1) : id;
  return element("section", { id: `open-${id}`, class: open.length ? "alarm" : null },
    element("h2", {}, `${open.length ? open.length.toLocaleString("en") : "No"} open `, term(id, noun)),
    open.length > 0 && element("ul", {}, open.slice(0, OPEN_SHOWN).map(item)),
    open.length > OPEN_SHOWN && viewLink({ section: id, [state]: "open" }, { class: "more" }, "Show them all"));
}

function drawChange({ name, label: title, meaning, before, now }) {
  const most = Math.max(before.value, now.value) || 1;
  const figure = ({ text, value, opens }) => (opens && value ? viewLink(opens, {}, text) : text);
  const direction = now.text === before.text ? "the same as" : now.value > before.value ? "up from" : "down from";
  return element("li", {},
    element("button", { class: "term", popovertarget: `about-${name}-change` }, title),
    element("p", { id: `about-${name}-change`, popover: "" }, meaning),
    element("b", {}, figure(now)), meter(now.value / most),
    element("span", { class: "before" }, meter(before.value / most), `${direction} `, figure(before)));
}

function drawLead() {
  // Only a report or a log can show an open incident, so without any, none can be ruled out.
  const cards = [FAILURES.length > 0 && drawOpen("incidents", "state"), drawOpen("outages", "state.outages")];
  const open = DATA.timeline.days.length > 0 && (FAILURES.length > 0 || OUTAGES.size > 0) && element("div", { class: "pair open" }, cards);
  const changes = DATA.changes && DATA.header.tiles.length > 0 && element("section", { id: "changes" },
    element("h2", {}, "What changed"), note(DATA.changes.period), element("ul", {}, DATA.changes.items.map(drawChange)));
  return [open, changes].filter(Boolean);
}
