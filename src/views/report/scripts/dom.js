// Builds elements. Strings become text nodes, so text from mail or from the address is never markup.

function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined && value !== false) made.setAttribute(name, value);
  }
  made.append(...children.flat(Infinity).filter((child) => child || child === 0));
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

// A word whose definition opens from it. page.html has the definitions.
function term(name, text = name) {
  return element("button", { class: "term", popovertarget: `term-${name}` }, text);
}

// A list of names, each with its value. A name with no value is left out.
function facts(attributes, ...pairs) {
  const pair = ([name, ...value]) => value.some(Boolean) && [element("dt", {}, name), element("dd", {}, ...value)];
  return element("dl", attributes, pairs.map(pair));
}

// A bar that fills a share of its room.
function meter(share) {
  return element("span", { class: "meter", "aria-hidden": true, style: `--share:${100 * share}%` });
}
