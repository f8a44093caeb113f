// The search. Every word has to match, and a word that is exactly a name matches only that name.

const valuesOf = (field) => new Set(FAILURES.map((failure) => String(failure[field]).toLowerCase()));
const REPOSITORY = DATA.held.pr_link?.split("/").slice(3, 5).join("/");
const NOTIFIED = new Set(FAILURES.map((failure) => failure.pr));
const BUILD_NUMBERS = valuesOf("build");
const NAMES = ["author", "builder", "verdict"].map((field) => [field, valuesOf(field)]);

function searchable(failure) {
  const { author, builder, test, file, message, title, kind, incident, url } = failure;
  return (failure.searchable ??= [author, builder, test, file, message, title, kind, incident, url].join("\n").toLowerCase());
}

function plainAddress(url) {
  return url.toLowerCase().replace(/^(https?:\/\/)?|\/$/g, "").replace("#/", "#");
}

// Bare digits are a PR or a build only if there is such a one. Otherwise they may be part of a message.
function wordOf(text) {
  const plain = REPOSITORY ? text.replace(new RegExp(`^.*?${REPOSITORY.replace(/\W/g, "\\$&")}(#|/pull/)`), "#") : text;
  const [, mark, digits] = plain.match(/^\(?(#|build:)?(\d+)(?:[/#?].*|\)?[.,]?)$/) ?? [];
  const number = Number(digits);
  const isPr = mark ? mark !== "build:" : NOTIFIED.has(number) || MERGED.has(number);
  if (digits && !isPr && (mark || BUILD_NUMBERS.has(digits))) return { text: digits, field: "build" };
  if (digits && (isPr || digits.length > 4)) return { text: digits, field: "pr" };
  if (/\/builds\/\d+\/?$/.test(text)) return { text: plainAddress(text), field: "url" };
  if (/^@./.test(text)) return { text: text.slice(1), field: "author" };
  return { text, field: NAMES.find(([, values]) => values.has(text))?.[0] };
}

function wordsOf(query) {
  const joined = query.toLowerCase().replace(/\bpr\s*#?(?=\d)/g, "#").replace(/\bbuild\s+#?(?=\d)/g, "build:");
  return joined.split(/\s+/).filter(Boolean).map(wordOf);
}

function failureMatches(failure, { text, field }) {
  if (field === "url") return plainAddress(failure.url) === text;
  return field ? String(failure[field]).toLowerCase() === text : searchable(failure).includes(text);
}

// A row of a table matches by its name, and an incident's by its culprit too.
function rowMatches(row, { text, field }) {
  const names = row.cells.slice(0, row.opens?.incident ? 2 : 1).map(([name]) => name.toLowerCase());
  if (field === "pr") return names.length > 1 && row.cells[1][1] === Number(text);
  return names.some((name) => (field ? name === text || name.endsWith(` by ${text}`) : name.includes(text)));
}
