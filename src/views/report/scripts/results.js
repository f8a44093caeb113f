// The failures of a search or of an opened row, a page at a time.

const PAGE_LENGTH = 25;
const COMMONEST = 5;
// The tables in which a search looks for rows.
const SEARCHED_TABLES = ["incidents", "outages", "builders", "workers", "authors"];

// The commonest tests, errors and builders among some failures, each a link that narrows the view.
function drawCommonest(view, failures) {
  const list = ([field, title]) => {
    const groups = [...Map.groupBy(failures.filter((failure) => failure[field]), (failure) => failure[field])];
    const top = groups.sort(([, one], [, other]) => other.length - one.length).slice(0, COMMONEST);
    const item = ([value, all]) => element("li", {}, viewLink({ ...view, page: 1, [field]: value }, {}, `${all.length.toLocaleString("en")} × ${value}`));
    return groups.length > 1 && element("div", {}, element("h3", {}, title), element("ul", {}, top.map(item)));
  };
  const lists = [["test", "Commonest tests"], ["message", "Commonest causes"], ["builder", "Commonest builders"]];
  return failures.length > COMMONEST && element("div", { class: "commonest" }, lists.map(list));
}

function pager(view, page, pages) {
  const step = (to, text) => to >= 1 && to <= pages && viewLink({ ...view, page: to }, {}, text);
  return pages > 1 && element("nav", { class: "facts", "aria-label": "Pages" }, step(page - 1, "Previous"), element("span", {}, `Page ${page} of ${pages}`), step(page + 1, "Next"));
}

// The rows that were opened or that the search names, which may have no failure of their own.
function matchingRows(view, words, failures) {
  const isOfChange = words.some(({ field }) => field === "pr" || field === "commit");
  const met = new Set(isOfChange ? failures.flatMap(({ incident, outage }) => [incident, outage]) : []);
  const fields = fieldsOf(view);
  const isWanted = (row) => {
    const { opens } = row;
    if (!opens) return words.length > 0 && words.every((word) => rowMatches(row, word));
    if (words.length) return met.has(opens.incident ?? opens.outage) || words.every((word) => rowMatches(row, word));
    return Object.keys(opens).length === fields.length && fields.every(([name, value]) => opens[name] === value);
  };
  const sections = DATA.sections.filter(({ id, table }) => table && (!words.length || SEARCHED_TABLES.includes(id)));
  return sections.flatMap(({ title, table }) => {
    const rows = table.rows.filter(isWanted);
    return rows.length ? [element("h3", {}, title), drawTable({ columns: table.columns, rows })] : [];
  });
}

function drawCommits(words) {
  const commits = words.flatMap((word) => word.commits ?? []);
  return commits.length > 0 && facts({ id: "commit" }, ...commits.map((commit) => ["Commit", drawCommit(commit)]));
}

// A search narrows the open view, which can hide what it finds.
function drawHidden(q, shown, all) {
  return all > shown && element("p", { class: "warning", id: "hidden" },
    `This view's filter hides ${counted(all - shown, "matching failure")}. Without it there ${all === 1 ? "is" : "are"} `,
    searchLink(q, counted(all, "failure")), ".");
}

function whyNone(words) {
  const isWhole = !DATA.header.filters && !DATA.failures.left_out;
  const isMerged = words.length === 1 && words[0].field === "pr" && MERGED.has(Number(words[0].text));
  if (!isWhole) return `No failure matches, but this page holds only ${DATA.header.filters ? "what passes its filters" : "the newest"}.`;
  return `No failure matches.${isMerged ? ` #${words[0].text} was merged, and drew no report.` : ""}`;
}

function drawResults(view) {
  const words = wordsOf(view.q ?? "");
  const failures = matching(chosenBy(view), words);
  const anywhere = words.length && fieldsOf(view).length ? matching(FAILURES, words).length : failures.length;
  const pages = Math.ceil(failures.length / PAGE_LENGTH);
  const page = Math.max(1, Math.min(pages, parseInt(view.page) || 1));
  const conditions = fieldsOf(view).map(([name, value]) => FIELDS.get(name)[0] + (value === "yes" ? "" : ` ${value || "(none)"}`));
  if (words.length) conditions.push(`matching “${view.q.trim()}”`);
  const heading = counted(failures.length, "failure") + (conditions.length ? `: ${conditions.join(", ")}` : "");
  const shown = failures.slice((page - 1) * PAGE_LENGTH, page * PAGE_LENGTH);
  return [
    element("p", {}, element("a", { href: "#" }, "← Overview")),
    element("section", { id: "failures" },
      element("h2", { tabindex: -1, "aria-live": "polite" }, heading),
      drawHidden(view.q, failures.length, anywhere),
      page === 1 && [
        drawCommits(words), drawIncident(view.incident), drawOutage(view.outage), !words.length && drawMachine(view),
        matchingRows(view, words, failures), drawCommonest(view, failures),
      ],
      failures.length ? element("ol", { class: "failures" }, shown.map(drawFailure)) : !anywhere && note(whyNone(words)),
      pager(view, page, pages)),
  ];
}
