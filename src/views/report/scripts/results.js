// The failures of a search or of an opened row, a page at a time.

const PAGE_LENGTH = 25;
const PULL_REQUESTS = "https://github.com/llvm/llvm-project/pull/";

function drawFailure(failure) {
  const { minute, pr, author, title, builder, url, kind, test, file, message, verdict, reason, incident } = failure;
  const time = minute === null ? "undated" : `${new Date(minute * 60000).toISOString().slice(0, 16).replace("T", " ")} UTC`;
  return element("li", {},
    element("p", { class: "facts" },
      element("span", {}, time),
      viewLink({ builder }, {}, builder),
      webLink(url, "Open the build")),
    element("p", {},
      pr === null ? "Mailed to the builder's owner, with no PR" : webLink(PULL_REQUESTS + pr, `#${pr}`),
      title && ` ${title}`,
      author && [" by ", viewLink({ author }, {}, author)]),
    (test || file) && element("b", {}, `${kind}: ${test || file}`),
    element("code", {}, message || "The excerpt shows no cause."),
    element("p", {}, element("strong", { class: `swatch ${verdict}` }, verdict), `: ${reason}.`),
    incident && element("p", {}, viewLink({ incident }, {}, DATA.held.incidents[incident])));
}

function drawSaid(incident) {
  const all = Object.hasOwn(DATA.held.said, incident) ? DATA.held.said[incident] : [];
  const item = ({ time, text, url, source }) => element("li", {},
    element("p", { class: "facts" }, webLink(source, time ? `${time.slice(0, 16).replace("T", " ")} UTC` : "undated"), webLink(url, "The build")),
    element("q", {}, text));
  return all.length ? [element("section", { id: "said" }, element("h2", {}, "What people said"), element("ul", { class: "said" }, all.map(item)))] : [];
}

function pager(view, page, pages) {
  const step = (to, text) => to >= 1 && to <= pages && viewLink({ ...view, page: to }, {}, text);
  return pages > 1 && element("nav", { class: "facts", "aria-label": "Pages" }, step(page - 1, "Previous"), element("span", {}, `Page ${page} of ${pages}`), step(page + 1, "Next"));
}

// The rows that were opened or that the search names, which may have no failure of their own.
function matchingRows(view, words, failures) {
  const isOfPr = words.some((word) => word.pr !== null);
  const met = new Set(isOfPr ? failures.map((failure) => failure.incident) : []);
  const isWanted = (row) => {
    if (words.length) return met.has(row.opens?.incident) || words.every((word) => rowMatches(row, word));
    return row.opens && Object.entries(row.opens).every(([name, value]) => view[name] === value);
  };
  const sections = DATA.sections.filter(({ id, table }) => table && (!words.length || ["incidents", "builders", "authors"].includes(id)));
  return sections.flatMap(({ title, table }) => {
    const rows = table.rows.filter(isWanted);
    return rows.length ? [element("section", {}, element("h2", {}, title), drawTable({ columns: table.columns, rows }))] : [];
  });
}

function whyNone(words) {
  const merged = words.length === 1 && MERGED.has(words[0].pr);
  const filtered = DATA.held.is_filtered ? " This page holds only what passes its filters." : "";
  return `No failure matches.${merged ? ` #${words[0].pr} was merged, and drew none of these reports.` : ""}${filtered}`;
}

function drawResults(view) {
  const words = wordsOf(view.q ?? "");
  const failures = chosenBy(view).filter((failure) => words.every((word) => failureMatches(failure, word)));
  const pages = Math.ceil(failures.length / PAGE_LENGTH);
  const page = Math.max(1, Math.min(pages, parseInt(view.page) || 1));
  const conditions = fieldsOf(view).map(([name, value]) => FIELDS.get(name)[0] + (value === "yes" ? "" : ` ${value || "(none)"}`));
  if (words.length) conditions.push(`matching “${view.q.trim()}”`);
  const heading = counted(failures.length, "failure") + (conditions.length ? `: ${conditions.join(", ")}` : "");
  const shown = failures.slice((page - 1) * PAGE_LENGTH, page * PAGE_LENGTH);
  return [
    element("p", {}, element("a", { href: "#" }, "← Overview")),
    ...(page === 1 ? matchingRows(view, words, failures) : []),
    ...(page === 1 ? drawSaid(view.incident) : []),
    element("section", { id: "failures" },
      element("h2", { tabindex: -1, "aria-live": "polite" }, heading),
      failures.length ? element("ol", { class: "failures" }, shown.map(drawFailure)) : note(whyNone(words)),
      pager(view, page, pages)),
  ];
}
