// The failures of a search or of an opened row, a page at a time.

const PAGE_LENGTH = 25;
const COMMONEST = 5;

function drawFailure(failure) {
  const { minute, pr, author, title, builder, url, kind, test, file, message, verdict, reason, incident } = failure;
  const time = minute === null ? "undated" : `${new Date(minute * 60000).toISOString().slice(0, 16).replace("T", " ")} UTC`;
  return element("li", {},
    element("p", { class: "facts" },
      element("span", {}, time),
      viewLink({ builder }, {}, builder),
      webLink(url, "Open the build")),
    element("p", {},
      pr === null ? "No PR was notified" : webLink(DATA.held.pr_link && DATA.held.pr_link + pr, `#${pr}`),
      title && ` ${title}`,
      author && [" by ", viewLink({ author }, {}, author)]),
    (test || file) && element("b", {}, `${kind}: ${test || file}`),
    element("code", {}, message || "The excerpt shows no cause."),
    element("p", {}, element("strong", { class: `swatch ${verdict}` }, verdict), `: ${reason}.`),
    incident && element("p", {}, viewLink({ incident }, {}, DATA.held.incidents[incident].summary)));
}

function drawSaid(incident) {
  const all = Object.hasOwn(DATA.held.said, incident) ? DATA.held.said[incident] : [];
  const item = ({ time, text, url, source }) => element("li", {},
    element("p", { class: "facts" }, webLink(source, time ? `${time.slice(0, 16).replace("T", " ")} UTC` : "undated"), webLink(url, "The build")),
    element("q", {}, text));
  return all.length ? [element("div", { id: "said" }, element("h3", {}, "What people said"), element("ul", { class: "said" }, all.map(item)))] : [];
}

function drawIncident(id) {
  if (!Object.hasOwn(DATA.held.incidents, id)) return [];
  const { culprit, push, reason, end, commit, bystanders } = DATA.held.incidents[id];
  const prLink = (pr) => [viewLink({ q: `#${pr}` }, {}, `#${pr}`), " "];
  const line = (name, ...value) => [element("dt", {}, name), element("dd", {}, ...value)];
  return [element("dl", { id: "incident" },
    line("Culprit", culprit ? prLink(culprit) : push ? [webLink(push[1], push[0]), ", pushed with no PR. "] : "unknown. ", reason),
    line("End", end, commit && [", by ", webLink(commit, commit.split("/").at(-1).slice(0, 12))]),
    line("Bystanders", bystanders.length ? bystanders.map(prLink) : "none"))];
}

// The commonest tests, errors and builders among some failures, each a link that narrows the view.
function drawCommonest(view, failures) {
  const list = ([field, title]) => {
    const groups = [...Map.groupBy(failures.filter((failure) => failure[field]), (failure) => failure[field])];
    const top = groups.sort(([, one], [, other]) => other.length - one.length).slice(0, COMMONEST);
    const item = ([value, all]) => element("li", {}, `${all.length.toLocaleString("en")} × `, viewLink({ ...view, page: 1, [field]: value }, {}, value));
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
  const isOfPr = words.some((word) => word.field === "pr");
  const met = new Set(isOfPr ? failures.map((failure) => failure.incident) : []);
  const isWanted = (row) => {
    if (words.length) return met.has(row.opens?.incident) || words.every((word) => rowMatches(row, word));
    return row.opens && Object.entries(row.opens).every(([name, value]) => view[name] === value);
  };
  const sections = DATA.sections.filter(({ id, table }) => table && (!words.length || ["incidents", "builders", "authors"].includes(id)));
  return sections.flatMap(({ title, table }) => {
    const rows = table.rows.filter(isWanted);
    return rows.length ? [element("h3", {}, title), drawTable({ columns: table.columns, rows })] : [];
  });
}

function whyNone(words) {
  const merged = words.length === 1 && words[0].field === "pr" && MERGED.has(Number(words[0].text));
  const filtered = DATA.held.is_filtered ? " This page holds only what passes its filters." : "";
  return `No failure matches.${merged ? ` #${words[0].text} was merged, and drew none of these reports.` : ""}${filtered}`;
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
    element("section", { id: "failures" },
      element("h2", { tabindex: -1, "aria-live": "polite" }, heading),
      page === 1 && [drawIncident(view.incident), drawSaid(view.incident), drawCommonest(view, failures), matchingRows(view, words, failures)],
      failures.length ? element("ol", { class: "failures" }, shown.map(drawFailure)) : note(whyNone(words)),
      pager(view, page, pages)),
  ];
}
