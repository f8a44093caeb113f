// Builds elements. Strings become text nodes, so text from mail or from the address is never markup.

function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined && value !== false) made.setAttribute(name, value);
  }
  made.append(...children.flat(2).filter((child) => child || child === 0));
  return made;
}

function note(...children) {
  return element("p", { class: "note" }, ...children);
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

// Only an address on the web becomes a link.
function webLink(url, text) {
  return /^https?:\/\//.test(url) ? element("a", { href: url, rel: "noreferrer" }, text) : text;
}
