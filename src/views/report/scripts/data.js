// Unpacks what failures.rs holds, and chooses the failures of a view.

const DATA = JSON.parse(document.getElementById("data").textContent);
const VERDICTS = ["related", "unknown", "unrelated"];

const FAILURES = DATA.held.failures.map(([minute, pr, linkEnd, isFlake, isNotified, ...positions]) => {
  const text = (position) => DATA.held.texts[position] ?? "";
  const [week, builder, verdict, reason, kind, test, file, message, failingTarget, incident, linkStart] = positions.map(text);
  const [author, title, targets] = DATA.held.prs[pr] ?? [];
  return {
    minute, pr, isFlake, isNotified, week, builder, verdict, reason, kind, test, file, message, failingTarget, incident,
    url: linkStart + linkEnd,
    build: linkEnd,
    author: text(author),
    title: title ?? "",
    targets: targets?.length ? targets : [""],
  };
});

const MERGED = new Set();
DATA.held.merged_steps.reduce((before, step) => (MERGED.add(before + step), before + step), 0);

// Each field of a view, with its name in a heading and its test. An empty value stands for null.
// A failure that nobody was told of has no PR, and so counts for no author and no backend of one.
const FIELDS = new Map([
  ["incident", ["incident", (failure, value) => failure.incident === value]],
  ["builder", ["builder", (failure, value) => failure.builder === value]],
  ["author", ["author", (failure, value) => failure.isNotified && failure.author === value]],
  ["target", ["backend the PR changed", (failure, value) => failure.isNotified && failure.targets.includes(value)]],
  ["failing_target", ["backend that failed", (failure, value) => failure.failingTarget === value]],
  ["test", ["test", (failure, value) => failure.test === value]],
  ["message", ["error", (failure, value) => failure.message === value]],
  ["kind", ["kind of cause", (failure, value) => failure.kind === value]],
  ["week", ["week", (failure, value) => failure.week === value]],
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
