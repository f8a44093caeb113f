// What an opened builder or worker shows above its failures.

// The rows for one builder or worker, without the column that names it. Each row's name opens the other.
function drawPairs(field, name, title) {
  const place = DATA.pairs.columns.findIndex((column) => column.name === field);
  const other = DATA.pairs.columns[1 - place].name;
  const without = (row) => ({
    ...row,
    thin: row.thin.map((index) => index - 1),
    cells: [[row.cells[1 - place][0], row.opens[other], { [other]: row.opens[other] }], ...row.cells.slice(2)],
  });
  const rows = DATA.pairs.rows.filter((row) => row.opens[field] === name).map(without);
  return rows.length > 0 && element("div", { id: `its-${other}s` },
    element("h3", {}, title), drawTable({ columns: DATA.pairs.columns.toSpliced(place, 1), rows }));
}

function drawOutagesOf(title, isWanted) {
  const { columns, rows } = TABLES.get("outages") ?? { rows: [] };
  const own = rows.filter((row) => isWanted(OUTAGES.get(row.opens.outage)));
  return own.length > 0 && element("div", { id: "its-outages" }, element("h3", {}, title), drawTable({ columns, rows: own }));
}

function drawDay(builder, day) {
  const found = daysOf(builder).find((own) => own.day === day);
  const words = found ? buildsInWords(found) : [];
  const unlisted = found?.failed > found?.failures ? " Only failures with a report or a saved log are listed." : "";
  const isThen = (outage) => outage.builders.includes(builder) && lastsOver(outage, day);
  return [
    note(words.length > 0 && `That day ${words.join(", and ")}.${unlisted} `, viewLink({ builder }, {}, "All its days")),
    drawOutagesOf("Outages", isThen),
  ];
}

// A view with further fields is about those failures, and not about the machine.
function drawMachine(view) {
  const { builder, worker, day } = view;
  switch (fieldsOf(view).map(([name]) => name).toSorted().join()) {
    case "builder":
      return [drawTimeline(builder), drawPairs("builder", builder, "Its workers"), drawOutagesOf("Its outages", (outage) => outage.builders.includes(builder))];
    case "worker":
      return [drawPairs("worker", worker, "Its builders"), drawOutagesOf("Its bad spells", (outage) => outage.worker === worker)];
    case "builder,day":
      return drawDay(builder, day);
    default:
      return [];
  }
}
