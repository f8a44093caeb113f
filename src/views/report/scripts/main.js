// Draws the overview once, and then shows whatever the address asks for.

const [searchBox, overview, results] = ["search", "overview", "results"].map((id) => document.getElementById(id));
// Where the reader left the overview, so that Back returns there.
let departure = null;

function drawOverview() {
  for (const { id, table } of DATA.sections) {
    const section = document.getElementById(id);
    if (table) section.append(drawTable(table));
    if (id === "weeks") section.append(...drawWeeks());
    if (id === "targets") section.append(...drawMatrix());
  }
}

function showView() {
  const view = currentView();
  const isOpen = Boolean(view.q?.trim()) || "all" in view || fieldsOf(view).length > 0;
  const isTyping = document.activeElement === searchBox;
  if (isOpen && !overview.hidden) departure = { top: scrollY, focus: document.activeElement };
  if (searchBox.value !== (view.q ?? "")) searchBox.value = view.q ?? "";
  results.replaceChildren(...(isOpen ? drawResults(view) : []));
  [results.hidden, overview.hidden] = [!isOpen, isOpen];
  if (isTyping) return;
  if (isOpen) {
    results.querySelector("#failures h2").focus({ preventScroll: true });
    scrollTo(0, 0);
  } else if (departure) {
    departure.focus.focus({ preventScroll: true });
    scrollTo(0, departure.top);
  }
}

// A search is one step for Back, however many keys it takes.
searchBox.addEventListener("input", () => {
  const address = searchBox.value ? addressOf({ q: searchBox.value }) : "#";
  history[searchBox.value && "q" in currentView() ? "replaceState" : "pushState"](null, "", address);
  showView();
});
searchBox.form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", showView);
history.scrollRestoration = "manual";
drawOverview();
showView();
setTimeout(() => FAILURES.forEach(searchable));
