// One commit, failure, incident or outage, as the page tells it.

const SUSPECTS_AT_FIRST = 3;
const REASONS_AT_FIRST = 2;

function prLink(pr) {
  return webLink(DATA.pr_link && DATA.pr_link + pr, `#${pr}`);
}

function searchLink(q, text = q) {
  return viewLink({ q }, {}, text);
}

function drawCommit({ hash, pr, author, title, isOnMain }) {
  return [
    webLink(isOnMain && DATA.commit_link && DATA.commit_link + hash, hash.slice(0, 12)),
    pr === null ? Boolean(isOnMain) && " (no PR)" : [" (", prLink(pr), ")"],
    title && ` ${title}`,
    author && ` by ${author}`,
  ];
}

// The strongest evidence comes first, so the rest can wait behind a link.
function drawReasons(reason) {
  const all = reason.split("; ");
  if (all.length <= REASONS_AT_FIRST + 1) return `${reason}.`;
  const rest = all.slice(REASONS_AT_FIRST);
  return [`${all.slice(0, REASONS_AT_FIRST).join("; ")}. `, element("details", {}, element("summary", {}, `${rest.length} more reasons`), `${rest.join("; ")}.`)];
}

// The culprit comes first, if it is among them.
function drawSuspects(failure) {
  const suspects = suspectsOf(failure);
  if (!suspects) return element("p", {}, "Its ", term("suspects"), " are unknown, or too many to list.");
  if (!suspects.length) return element("p", {}, "No commit came since its builder last passed.");
  const isCulprit = (commit) => commit.place === INCIDENTS.get(failure.incident)?.commit;
  const item = (commit) => element("li", {}, isCulprit(commit) && element("strong", {}, "Culprit: "), drawCommit(commit));
  const ordered = suspects.toSorted((one, other) => isCulprit(other) - isCulprit(one));
  const rest = ordered.slice(SUSPECTS_AT_FIRST);
  return element("div", { class: "suspects" },
    element("p", {}, `${suspects.length} `, term("suspects", suspects.length === 1 ? "suspect" : "suspects"), ":"),
    element("ul", {}, ordered.slice(0, SUSPECTS_AT_FIRST).map(item)),
    rest.length > 0 && element("details", {}, element("summary", {}, `${rest.length} more`), element("ul", {}, rest.map(item))));
}

function drawFailure(failure) {
  const { minute, pr, isNotified, author, title, builder, worker, url, kind, test, file, message, verdict, reason, incident, outage } = failure;
  const time = minute === null ? "undated" : `${new Date(minute * 60000).toISOString().slice(0, 16).replace("T", " ")} UTC`;
  const change = [title && ` ${title}`, author && [" by ", viewLink({ author }, {}, author)]];
  const told = pr !== null ? [prLink(pr), change]
    : title || author ? [!title && "A change", change]
    : !isNotified ? "Nobody was notified."
    : DATA.header.lacks_prs ? "The report names no single change." : "No PR was notified.";
  return element("li", {},
    element("p", { class: "facts" },
      element("span", {}, time),
      viewLink({ builder }, {}, builder),
      worker && element("span", {}, "on ", viewLink({ worker }, {}, worker)),
      url && webLink(url, "Open the build")),
    element("p", {}, told),
    (test || file) && element("b", {}, `${kind}: ${test || file}`),
    element("code", {}, message || "The excerpt shows no cause."),
    element("div", { class: "reasons" }, element("strong", { class: `swatch ${verdict}` }, term(verdict)), ": ", drawReasons(reason)),
    (!isNotified || failure.suspectRuns) && drawSuspects(failure),
    incident && element("p", {}, viewLink({ incident }, {}, INCIDENTS.get(incident).summary)),
    outage && element("p", {}, viewLink({ outage }, {}, OUTAGES.get(outage).summary)));
}

function drawSaid(all) {
  const item = ({ time, text, url, source }) => element("li", {},
    element("p", { class: "facts" }, webLink(source, time ? `${time.slice(0, 16).replace("T", " ")} UTC` : "undated"), webLink(url, "The build")),
    element("q", {}, text));
  return all.length > 0 && element("div", { id: "said" }, element("h3", {}, "What people said"), element("ul", { class: "said" }, all.map(item)));
}

function drawIncident(id) {
  if (!INCIDENTS.has(id)) return [];
  const { pr, commit, patch, author, reason, state, end, repair, lasted, bystanders, said } = INCIDENTS.get(id);
  const culprit = COMMITS.has(commit) ? drawCommit(COMMITS.get(commit)) : pr === null && !patch ? "unknown" : [patch ?? prLink(pr), author && ` by ${author}`];
  return [
    facts({ id: "incident" },
      ["Culprit", culprit],
      ["Why", element("div", { class: "reasons" }, drawReasons(reason))],
      ["State", state, end],
      ["Repair", COMMITS.has(repair) && drawCommit(COMMITS.get(repair))],
      ["Lasted", lasted],
      [term("bystanders", "Bystanders"), bystanders.length ? bystanders.map((own) => [searchLink(`#${own}`), " "]) : !DATA.header.lacks_prs && "none"]),
    drawSaid(said),
  ];
}

function drawOutage(id) {
  if (!OUTAGES.has(id)) return [];
  const { worker, builders, reason, state, period, url } = OUTAGES.get(id);
  return facts({ id: "outage" },
    ["Cause", worker ? ["the bad worker ", viewLink({ worker }, {}, worker)] : "an outside cause"],
    ["Why", reason],
    ["State", state],
    ["When", period, url && [", ", webLink(url, "as in this build")]],
    ["Builders", builders.map((builder, index) => [index > 0 && ", ", viewLink({ builder }, {}, builder)])]);
}
