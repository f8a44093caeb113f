// The parts of an SVG chart, and its copy as a file. They keep to what slide programs can read.

const SAVED = { margin: 16, scale: 2, lineHeight: 12, lineLength: 88, text: "#1b2028", muted: "#5b6573" };
// About the widest that a letter is on average, at the charts' size.
const LETTER_WIDTH = 6.4;

function shape(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function label(x, y, words, attributes = {}) {
  return shape("text", { x, y, "text-anchor": "middle", ...attributes }, words);
}

// Each item is its words, and perhaps a colour and an opacity.
function drawKey(y, items) {
  let x = 0;
  return items.map(([words, fill, opacity]) => {
    const swatch = fill && shape("rect", { x, y: y - 9, width: 10, height: 10, fill, "fill-opacity": opacity });
    const start = x + (fill ? 14 : 0);
    x = start + LETTER_WIDTH * words.length + 12;
    return [swatch, label(start, y, words, { "text-anchor": "start" })];
  });
}

function wrapped(sentence) {
  return sentence.match(new RegExp(`\\S.{0,${SAVED.lineLength - 1}}(?=\\s|$)|\\S{${SAVED.lineLength}}`, "g"));
}

// A chart that stands alone: on white, with no links, and with its filter and source under it.
function savedChart(chart) {
  const { filters, dates, read } = DATA.header;
  const copy = chart.cloneNode(true);
  copy.querySelectorAll("a").forEach((link) => link.replaceWith(...link.childNodes));
  const lines = [filters && `Filter: ${filters}.`, dates, `Source: buildsift, from ${read}.`].filter(Boolean).flatMap(wrapped);
  const { width, height } = chart.viewBox.baseVal;
  const caption = (line, index) => label(0, height + SAVED.lineHeight * (index + 1), line, { "text-anchor": "start", "font-size": 9, fill: SAVED.muted });
  const [outerWidth, outerHeight] = [width, height + SAVED.lineHeight * lines.length].map((size) => size + 2 * SAVED.margin);
  const size = { width: SAVED.scale * outerWidth, height: SAVED.scale * outerHeight, viewBox: `0 0 ${outerWidth} ${outerHeight}` };
  return shape("svg", { ...size, "font-family": "sans-serif", "font-size": 11 },
    shape("rect", { width: outerWidth, height: outerHeight, fill: "#ffffff" }),
    shape("g", { transform: `translate(${SAVED.margin} ${SAVED.margin})`, fill: SAVED.text }, [...copy.childNodes], lines.map(caption)));
}

function saveLink(chart, title) {
  const file = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(new XMLSerializer().serializeToString(savedChart(chart)))}`;
  return element("a", { class: "legend", href: file, download: `${title}.svg` }, "Save as SVG");
}
