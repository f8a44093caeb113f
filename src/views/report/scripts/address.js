// The view lives in the address, as in #q=123, #builder=b&page=2 or #state=open&sort.incidents=-failures.

function currentView() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function addressOf(view) {
  return `#${new URLSearchParams(view)}`;
}

function viewLink(view, attributes, ...children) {
  return element("a", { href: addressOf(view), ...attributes }, ...children);
}

// Changes one part of the address without adding to the browser's history. An empty value removes
// it.
function rememberInAddress(name, value) {
  const { [name]: _, ...others } = currentView();
  history.replaceState(history.state, "", addressOf(value ? { ...others, [name]: value } : others));
}
