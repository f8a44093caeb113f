// Shows whatever the address asks for.

const [searchBox, overview, results] = ["search", "overview", "results"].map((id) => document.getElementById(id));
// What had the focus when the reader left the overview, so that Back returns it there.
let departure = null;
const tables = new Map();

function drawOverview() {
  document.getElementById("lead").append(...drawLead());
  for (const { id, table } of DATA.sections) {
    const section = document.getElementById(id);
    if (table) section.append(tables.set(id, drawTable(table, id)).get(id));
    if (id === "weeks") section.append(...drawWeeks());
    if (id === "timeline") section.append(...drawTimelines());
    if (id === "targets") section.append(...drawMatrix());
  }
}

// The keyboard goes on from the section, as the eye does.
function goToSection(id) {
  const section = DATA.sections.some((own) => own.id === id) && document.getElementById(id);
  if (section) section.querySelector("h2").focus({ preventScroll: true });
  (section || document.body).scrollIntoView();
}

function showView() {
  const view = currentView();
  const isOpen = Boolean(view.q?.trim()) || "all" in view || fieldsOf(view).length > 0;
  const isTyping = document.activeElement === searchBox;
  if (isOpen && !overview.hidden) departure = document.activeElement;
  if (searchBox.value !== (view.q ?? "")) searchBox.value = view.q ?? "";
  results.replaceChildren(...(isOpen ? drawResults(view) : []));
  if (!isOpen) tables.forEach((table) => table.followAddress());
  [results.hidden, overview.hidden] = [!isOpen, isOpen];
  // A timeline opens at its newest day.
  results.querySelectorAll(".timeline").forEach((timeline) => (timeline.scrollLeft = timeline.scrollWidth));
  if (isTyping) return;
  (isOpen ? results.querySelector("#failures h2") : departure)?.focus({ preventScroll: true });
  if (history.state?.top !== undefined) scrollTo(0, history.state.top);
  else if (isOpen) searchBox.scrollIntoView();
  else goToSection(view.section);
}

// Saves the scroll position in the history entry, so that Back restores it.
function keepPlace() {
  history.replaceState({ top: scrollY }, "");
}

// A search narrows the open view. It adds one history entry, however many keys are typed.
searchBox.addEventListener("input", () => {
  const view = currentView();
  const address = addressOf({ ...Object.fromEntries(fieldsOf(view)), ...(searchBox.value && { q: searchBox.value }) });
  keepPlace();
  history[searchBox.value && "q" in view ? "replaceState" : "pushState"](null, "", address);
  showView();
});
searchBox.form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  keepPlace();
  // A link to a section keeps the order and the choice of the rows.
  const section = link.dataset.section;
  if (section) link.href = addressOf({ ...currentView(), section });
  if (section && section === currentView().section) goToSection(section);
});
addEventListener("hashchange", showView);
history.scrollRestoration = "manual";
drawOverview();
showView();
