// The search. Every word has to match, and a word that is exactly a name matches only that name.

const valuesOf = (field) => new Set([...new Set(FAILURES.map((failure) => failure[field]))].map((value) => value.toLowerCase()));
const REPOSITORY = DATA.pr_link?.split("/").slice(3, 5).join("/");
const BUILD_NUMBERS = valuesOf("build");
const NAMES = ["author", "builder", "worker", "verdict"].map((field) => [field, valuesOf(field)]);
const SEARCHED = ["author", "builder", "worker", "test", "file", "message", "title", "kind", "incident", "outage"];

function plainAddress(url) {
  return url.toLowerCase().replace(/^(https?:\/\/)?|\/$/g, "").replace("#/", "#");
}

function isKnownPr(number) {
  return Object.hasOwn(DATA.failures.prs, number) || MERGED.has(number);
}

// Bare digits are a PR, a commit or a build only if there is such a one. Otherwise they may be part of
// a message.
function wordOf(text) {
  const plain = REPOSITORY ? text.replace(new RegExp(`^.*?${REPOSITORY.replace(/\W/g, "\\$&")}(#|/pull/)`), "#") : text;
  const [, mark, digits] = plain.match(/^\(?(#|build:)?(\d+)(?:[/#?].*|\)?[.,]?)$/) ?? [];
  if (mark) return { text: digits, field: mark === "#" ? "pr" : "build" };
  if (digits && isKnownPr(Number(digits))) return { text: digits, field: "pr" };
  if (INCIDENTS.has(text) || OUTAGES.has(text)) return { text, field: INCIDENTS.has(text) ? "incident" : "outage" };
  const [, link, hash] = text.match(/^(.*(?:\/commits?\/|@))?([0-9a-f]{7,64})(?:[./#?].*)?$/) ?? [];
  const commits = hash ? [...COMMITS.values()].filter((commit) => commit.hash.startsWith(hash)) : [];
  if (commits.length || link?.length > 1) return { text: hash, field: "commit", commits };
  if (digits && BUILD_NUMBERS.has(digits)) return { text: digits, field: "build" };
  if (digits?.length > 4) return { text: digits, field: "pr" };
  if (/^\d{4}-\d\d(-\d\d)?$/.test(text)) return { text, field: "day" };
  if (/\/builds\/\d+\/?$/.test(text)) return { text: plainAddress(text), field: "url" };
  const [, login] = text.match(/^@(.+)$/) ?? text.match(/^(?:https?:\/\/)?(?:www\.)?github\.com\/([^/?#]+)\/?(?:[?#].*)?$/) ?? [];
  if (login) return { text: login, field: "author" };
  return { text, field: NAMES.find(([, values]) => values.has(text))?.[0] };
}

function wordsOf(query) {
  const joined = query.toLowerCase()
    .replace(/(^|[\s(])\/?(?:pr|pull request|pull)[\s:#/-]*(?=\d)/g, "$1#")
    .replace(/(^|\s)build[\s:#]+(?=\d)/g, "$1build:")
    .replace(/(^|\s)commit[\s:]+(?=[0-9a-f]{7})/g, "$1");
  return joined.split(/\s+/).filter(Boolean).map(wordOf);
}

// A commit's failures are those that it was told of, caused, or is a suspect of.
function hasCommit(failure, { place, pr }) {
  return (pr !== null && failure.pr === pr)
    || INCIDENTS.get(failure.incident)?.commit === place
    || failure.suspectRuns?.some(([first, length]) => first <= place && place < first + length);
}

// The test of a failure against one word.
function testOf({ text, field, commits }) {
  if (field === "commit") return (failure) => commits.some((commit) => hasCommit(failure, commit));
  if (field === "day") return (failure) => failure.day.startsWith(text);
  if (field === "url") return (failure) => plainAddress(failure.url) === text;
  if (field === "pr") return (failure) => failure.pr === Number(text);
  if (field) return (failure) => failure[field].toLowerCase() === text;
  // Most texts repeat, so each is searched once.
  const known = new Map();
  const holds = (value) => known.get(value) ?? known.set(value, value.toLowerCase().includes(text)).get(value);
  return (failure) => SEARCHED.some((name) => holds(failure[name])) || failure.url.toLowerCase().includes(text);
}

function matching(failures, words) {
  return words.reduce((left, word) => left.filter(testOf(word)), failures);
}

// A row of a table matches by its name. An incident also matches by its culprit and its repair, and an
// outage by its worker.
function rowMatches(row, { text, field, commits }) {
  const { incident, outage } = row.opens ?? {};
  const story = INCIDENTS.get(incident);
  if (field === "pr") return story?.pr === Number(text);
  if (field === "commit") return commits.some(({ place }) => place === story?.commit || place === story?.repair);
  if (field === "incident" || field === "outage") return text === (incident ?? outage);
  if (field === "day") return false;
  const names = [row.cells[0][0], story?.author, OUTAGES.get(outage)?.worker].filter(Boolean).map((name) => name.toLowerCase());
  return names.some((name) => (field ? name === text : name.includes(text)));
}
