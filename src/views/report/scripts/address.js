// The view lives in the address, as in #q=123 or #builder=b&verdict=related&page=2.

function currentView() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function addressOf(view) {
  return `#${new URLSearchParams(view)}`;
}

function viewLink(view, attributes, ...children) {
  return element("a", { href: addressOf(view), ...attributes }, ...children);
}
