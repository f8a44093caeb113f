// The search. Every word has to match.

const NOTIFIED = new Set(FAILURES.map((failure) => failure.pr));

function searchable(failure) {
  const { author, builder, test, file, message, title, kind, incident, url } = failure;
  return (failure.searchable ??= [author, builder, test, file, message, title, kind, incident, url].join("\n").toLowerCase());
}

// Bare digits are a PR only if there is such a PR. Otherwise they may be part of a message.
function prIn(word) {
  const [, mark, digits] = word.match(/^(#|llvm\/llvm-project#|.*\/pull\/)?(\d+)(?:[/#?].*)?$/) ?? [];
  const pr = Number(digits);
  return digits && (mark || NOTIFIED.has(pr) || MERGED.has(pr) || digits.length > 4) ? pr : null;
}

function wordsOf(query) {
  return query.toLowerCase().split(/\s+/).filter(Boolean).map((text) => ({
    text: text.replace(/^@(?=.)/, ""),
    pr: prIn(text),
    isLogin: /^@./.test(text),
    isBuild: /\/builds\/\d+\/?$/.test(text),
  }));
}

function failureMatches(failure, { text, pr, isLogin, isBuild }) {
  if (pr !== null) return failure.pr === pr;
  if (isLogin) return failure.author.toLowerCase() === text;
  const plain = (url) => url.toLowerCase().replace(/^https?:|\/$/g, "").replace("#/", "#");
  return isBuild ? plain(failure.url) === plain(text) : searchable(failure).includes(text);
}

// A row of a table matches by its name, and an incident's by its culprit too.
function rowMatches(row, { text, pr, isLogin }) {
  const names = row.cells.slice(0, row.opens?.incident ? 2 : 1).map(([name]) => name.toLowerCase());
  if (pr !== null) return names.length > 1 && row.cells[1][1] === pr;
  return names.some((name) => (isLogin ? name === text || name.endsWith(` by ${text}`) : name.includes(text)));
}
