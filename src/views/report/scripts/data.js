// Unpacks what failures.rs and commits.rs hold, and chooses the failures of a view.

const DATA = JSON.parse(document.getElementById("data").textContent);
const VERDICTS = ["related", "unknown", "unrelated"];
const INCIDENTS = new Map(Object.entries(DATA.incidents));
const OUTAGES = new Map(Object.entries(DATA.outages));
const TIMELINES = new Map(Object.entries(DATA.timeline.builds));
const TABLES = new Map(DATA.sections.filter(({ table }) => table).map(({ id, table }) => [id, table]));

// By their places, which are in time order.
const COMMITS = new Map(Object.entries(DATA.commits).map(([place, [hash, pr, author, title, isOnMain]]) =>
  [Number(place), { place: Number(place), hash, pr, author, title, isOnMain }]));

const FAILURES = DATA.failures.rows.map(([minute, pr, linkEnd, isFlake, isNotified, suspectRuns, places], row) => {
  const text = (place) => DATA.failures.texts[place] ?? "";
  const [day, week, builder, worker, verdict, reason, kind, test, file, message, failingTarget, incident, outage, linkStart] = places.map(text);
  const [author, title, targets] = DATA.failures.changes[row] ?? DATA.failures.prs[pr] ?? [];
  return {
    minute, pr, isFlake, isNotified, suspectRuns,
    day, week, builder, worker, verdict, reason, kind, test, file, message, failingTarget, incident, outage,
    url: linkStart + linkEnd,
    build: linkEnd,
    author: text(author),
    title: title ?? "",
    targets: targets?.length ? targets : [""],
  };
});

const MERGED = new Set();
DATA.failures.merged_steps.reduce((before, step) => (MERGED.add(before + step), before + step), 0);

// Each field of a view, with its name in a heading and its test. An empty value stands for null.
// A failure that nobody was told of has no PR, and so counts for no author and no backend of one.
const FIELDS = new Map([
  ["incident", ["incident", (failure, value) => failure.incident === value]],
  ["outage", ["outage", (failure, value) => failure.outage === value]],
  ["builder", ["builder", (failure, value) => failure.builder === value]],
  ["worker", ["worker", (failure, value) => failure.worker === value]],
  ["author", ["author", (failure, value) => failure.isNotified && failure.author === value]],
  ["target", [DATA.header.has_other_bots ? "target" : "backend the PR changed", (failure, value) => failure.isNotified && failure.targets.includes(value)]],
  ["failing_target", ["backend that failed", (failure, value) => failure.failingTarget === value]],
  ["test", ["test", (failure, value) => failure.test === value]],
  ["message", ["error", (failure, value) => failure.message === value]],
  ["kind", ["kind of cause", (failure, value) => failure.kind === value]],
  ["day", ["day", (failure, value) => failure.day === value]],
  ["week", ["week", (failure, value) => failure.week === value]],
  ["since", ["since", (failure, value) => failure.day && failure.day >= value]],
  ["until", ["before", (failure, value) => failure.day && failure.day < value]],
  ["verdict", ["verdict", (failure, value) => failure.verdict === value]],
  ["flake", ["flaky", (failure) => failure.isFlake]],
  ["notified", ["notified", (failure) => failure.isNotified]],
]);

function fieldsOf(view) {
  return Object.entries(view).filter(([name]) => FIELDS.has(name));
}

function chosenBy(view) {
  const tests = fieldsOf(view).map(([name, value]) => (failure) => FIELDS.get(name)[1](failure, value));
  return FAILURES.filter((failure) => tests.every((test) => test(failure)));
}

// In main's order. Null where they are unknown.
function suspectsOf(failure) {
  return failure.suspectRuns?.flatMap(([first, length]) => Array.from({ length }, (_, step) => COMMITS.get(first + step))) ?? null;
}
